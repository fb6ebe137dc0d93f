"""A platform upgrade: its input for each version, its result, and the runbook for that."""

"""The arguments that commands share, and reading what those name."""

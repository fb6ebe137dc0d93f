"""The types of what a run returns."""

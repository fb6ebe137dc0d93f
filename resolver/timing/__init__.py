"""Sharing the time of one run, so that a slow scope costs only its own answer."""

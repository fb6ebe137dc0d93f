"""Fixes for conflicts: proposed by rules of thumb, and offered only once proven."""

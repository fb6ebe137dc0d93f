"""Fixes: proposed by rules of thumb, and offered only once they are tried."""

"""Fetching the catalogs that a cluster serves or names."""

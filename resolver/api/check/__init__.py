"""``check``: a gate for a catalog, before it ships."""

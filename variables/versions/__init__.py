"""Semantic versions, and the two dialects of ranges."""

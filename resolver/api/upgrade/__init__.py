"""``upgrade``: carrying a plan out on a running cluster, one healthy hop at a time."""

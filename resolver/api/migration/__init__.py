"""``migrate``: which operators can move from OLM v0 to OLM v1, and how."""

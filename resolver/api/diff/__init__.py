"""``diff``: what differs between two catalogs, and between two answers about a cluster."""

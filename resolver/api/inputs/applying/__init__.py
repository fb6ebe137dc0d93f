"""``--apply``: what manifests would make of a cluster."""

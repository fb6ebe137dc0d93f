"""Kubernetes: its objects, the kinds of request, the API server, and the catalogs of a cluster."""

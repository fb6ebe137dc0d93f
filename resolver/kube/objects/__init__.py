"""Kubernetes objects: recognising, reading and editing them, whatever request they serve."""

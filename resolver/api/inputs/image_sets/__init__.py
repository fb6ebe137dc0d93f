"""oc-mirror's ImageSetConfiguration."""

"""Mirrors: the smallest one for a fleet, and what oc-mirror makes of a configuration."""

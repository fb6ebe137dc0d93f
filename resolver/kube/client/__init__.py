"""Talking to an API server. Every module but ``connection`` needs the extra ``cluster``."""

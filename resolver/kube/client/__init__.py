"""Talking to an API server. All but ``connection`` needs the extra ``client``."""

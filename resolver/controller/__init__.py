"""The controller, which keeps the status of requests up to date. It needs the extra ``client``."""

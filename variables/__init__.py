"""The domain: versions, catalogs, requests and installed state, and the rules between them.

Nothing here reads a file or words a message. This package is internal to ``resolver``.
"""

"""From the bytes of files to documents and catalogs."""

"""From files, URLs, images and catalog services to documents and catalogs."""

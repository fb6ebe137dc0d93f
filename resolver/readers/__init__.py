"""From files, archives, URLs and parsed blobs to catalogs and Kubernetes objects."""

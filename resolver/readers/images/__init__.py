"""Container images of catalogs and bundles: from a registry, an OCI layout or an archive."""

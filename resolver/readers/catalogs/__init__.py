"""From documents, bundle directories, templates and a catalog service to a ``Catalog``."""

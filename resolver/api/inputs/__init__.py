"""The one way in: ``load_cluster``, and the readers of catalogs, policies and snapshots."""

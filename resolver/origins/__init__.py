"""Where a run's catalogs come from: a source that is named, a cluster, or a snapshot."""

"""The types of the domain: versions, catalogs, the upgrade graph, requests and facts."""

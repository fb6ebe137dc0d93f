"""The types of the domain: catalogs, the upgrade graph, requests and facts."""

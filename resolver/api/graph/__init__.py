"""``graph``: a package's upgrade graph, condensed so that it can be read."""

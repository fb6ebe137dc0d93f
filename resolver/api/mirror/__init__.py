"""``mirror``: the fewest bundles that keep a fleet installable and upgradable."""

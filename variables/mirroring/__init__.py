"""The fewest bundles with which some plans still get to their ends."""

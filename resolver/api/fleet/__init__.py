"""``status``: the state of every operator of a fleet."""

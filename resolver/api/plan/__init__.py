"""``plan``: the steps to the best state that can be reached."""

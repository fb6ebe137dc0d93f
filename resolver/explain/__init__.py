"""From causes to facts, which are data, and from facts to words."""

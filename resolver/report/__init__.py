"""From solutions and plans to the models of a result."""

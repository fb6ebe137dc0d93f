"""From the solution of one step to the models of a result."""

"""Each function here that is marked ``@detector`` has a condition, its words and its remedy."""

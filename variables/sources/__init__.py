"""One module for each family of rules. Each yields constraints that carry their reason."""

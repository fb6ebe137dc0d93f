"""Problems: what stops an operator in a running cluster, although it is no conflict."""

"""Problems: what stops an operator in a running cluster, although it is no conflict.

Each detector reads a ``Survey`` and gives diagnoses, which are data. ``wording`` words them.
"""

"""``why``: a question about one package, answered with verdicts."""

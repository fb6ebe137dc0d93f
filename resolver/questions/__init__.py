"""``why``: a question about one package is answered with verdicts, which are then worded."""

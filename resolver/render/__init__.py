"""The one way out: a result becomes a ``Page``, which a terminal and Markdown print."""

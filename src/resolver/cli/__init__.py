"""The command line, ``opresolve``."""

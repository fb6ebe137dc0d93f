"""Showing results: to a person in a terminal, and as data or markup for a program."""

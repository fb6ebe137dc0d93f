"""Wording. The narrator turns a cause into statements, which are data, and the rest words data."""

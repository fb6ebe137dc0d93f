"""Solving one scope for one state: the rules together, their solution, and why it is that one."""

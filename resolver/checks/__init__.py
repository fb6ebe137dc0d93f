"""What ``check`` looks for in a catalog."""

"""What is wrong with a catalog as it is written, whatever is installed."""

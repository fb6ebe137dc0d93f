"""The public functions, one in each module. ``resolver`` exports them."""

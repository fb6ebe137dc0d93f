"""The kinds of request. Each module holds all that is known of one, and ``registry`` lists them."""

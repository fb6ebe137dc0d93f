"""The kinds of request. A kind's class holds all that is known of it; ``registry`` lists them."""

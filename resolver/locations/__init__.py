"""Where input comes from. Each kind of place is a ``Location``, and ``locate`` chooses one."""

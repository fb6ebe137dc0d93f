"""Where bytes come from. Each kind of place is a ``Location``, and ``locate`` chooses one."""

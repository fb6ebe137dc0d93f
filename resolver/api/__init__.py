"""The public functions, which ``resolver`` exports. Each command calls one."""

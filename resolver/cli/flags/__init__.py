"""The flags that commands share, and what they stand for in the library."""

"""From a solution to what is wrong, why, and how to fix it."""

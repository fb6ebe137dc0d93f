"""What all reading of input shares: its errors, its limits, and the options of a run."""

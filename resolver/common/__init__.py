"""What every folder shares: errors, options, phrases, time, and the types of a result."""

__version__ = "0.2.0"  # the build reads it from here

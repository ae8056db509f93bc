"""Work on many files or on very large ones, for the commands."""

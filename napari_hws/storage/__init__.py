"""Saved work, recovery copies and the record of a folder."""

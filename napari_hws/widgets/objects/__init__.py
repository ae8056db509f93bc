"""Kept objects: keeping, measuring and exporting them, and saving the work."""

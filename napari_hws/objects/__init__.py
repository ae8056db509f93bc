"""Strokes and kept objects, their history, and the functions that edit, measure and export them."""

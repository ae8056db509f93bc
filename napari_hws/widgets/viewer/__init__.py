"""Layers that show an annotation, and edits sent to it. Every napari workaround is here."""

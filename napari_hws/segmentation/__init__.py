"""From an image, settings and strokes to hierarchies and objects."""

"""The work on one image: strokes, objects, cuts, settings, history and file. No napari, no Qt."""

"""The work on one image, as scripts and docks call it. Nothing here imports napari or Qt."""

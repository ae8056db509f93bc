"""Files as napari layers, and the layers that we add to the viewer."""

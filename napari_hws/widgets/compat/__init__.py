"""Every workaround for napari, and every reliance on its undocumented behaviour."""

"""napari's circle around the brush."""

from typing import Any


def clear_brush_circle(viewer: Any) -> None:
    """napari 0.9 draws a dark square at its centre, and leaves it when the pointer goes."""
    if "_brush_circle" in viewer.canvas.overlays:
        viewer.canvas.overlays["_brush_circle"].box = False

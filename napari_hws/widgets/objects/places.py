"""Where strokes and objects lie, as seen from the picture and from the world."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer

from napari_hws.core.kept import KeptObject, Strokes
from napari_hws.widgets.state.source import Source

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model


def to_world(layer: Layer) -> np.ndarray:
    """The matrix that takes a row of a layer's coordinates, with a 1 appended, to the world."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    steps = [layer.data_to_world(step) - origin for step in np.eye(layer.ndim)]
    return np.vstack([*steps, origin])


def cells_of(points: np.ndarray, source: Source) -> np.ndarray:
    """Rows of full-resolution coordinates, as indices of the source's `canvas`."""
    cells = np.floor((points + 0.5) / source.factors).astype(np.intp)
    return (cells - [part.start for part in source.window])[:, source.canvas.axes]


def on_canvas(points: np.ndarray, source: Source) -> np.ndarray:
    """Which points lie within the crop, in any frame."""
    cells = cells_of(points, source)
    return np.asarray(((cells >= 0) & (cells < source.canvas.shape)).all(axis=1))


def in_picture(points: np.ndarray, source: Source) -> np.ndarray:
    """Which points lie within the crop, in the source's frame."""
    frames = cells_of(points, source)[:, : len(source.frame)]
    return on_canvas(points, source) & (frames == source.frame).all(axis=1)


def is_in_frame(kept: KeptObject, source: Source) -> bool:
    if not source.frame:
        return True
    box = kept.box_on(source.canvas.grid)
    frame = zip(source.axes("time"), source.frame, strict=True)
    return all(box[axis].start <= at < box[axis].stop for axis, at in frame)


def go_to(viewer: Any, source: Source, point: Any, axes: tuple[int, ...]) -> None:
    """Move the sliders of some of the image's axes to a full-resolution point."""
    world, lacking = source.layer.data_to_world(point), viewer.dims.ndim - source.layer.ndim
    axes = tuple(axis for axis in axes if axis + lacking not in viewer.dims.displayed)
    if axes:
        viewer.dims.set_point([axis + lacking for axis in axes], [world[axis] for axis in axes])


def middle_of(kept: KeptObject, source: Source) -> np.ndarray:
    """The middle of an object's box, at full resolution."""
    middle = np.add(kept.corner, np.array(kept.mask.shape) // 2)
    return np.floor((middle + 0.5) * source.full_shape / kept.grid)


def go_to_frame(model: "Model", kept: KeptObject) -> None:
    """Make an object's frame the picture, at once."""
    source = model.source
    if source is not None and not is_in_frame(kept, source):
        go_to(model.viewer, source, middle_of(kept, source), source.axes("time"))
        model.set_source(source)


def go_to_strokes(model: "Model", strokes: Strokes) -> None:
    """Go to a slice that holds some of these strokes."""
    source = model.source
    if source is not None and len(strokes.points):
        go_to(model.viewer, source, strokes.points[len(strokes.points) // 2], source.axes("space"))


def bring_into_sight(viewer: Any, source: Source, kept: KeptObject) -> None:
    """Go to an object's frame and slice, and pan to it if it is off the canvas."""
    middle = middle_of(kept, source)
    go_to(viewer, source, middle, source.axes("time") + source.axes("space"))
    world = np.array(viewer.dims.point)
    world[-len(middle) :] = source.layer.data_to_world(middle)
    shown, camera = world[list(viewer.dims.displayed)], viewer.scene.camera
    away = np.abs(shown - camera.center[-len(shown) :])[-2:] * camera.zoom
    if (away > 0.45 * np.array(viewer.canvas.size)).any():
        camera.center = tuple(shown)

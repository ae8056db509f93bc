"""Read the shapes in a file of any of the formats."""

import json
from pathlib import Path

from napari_hws.core.errors import InputError
from napari_hws.io.faults import reading
from napari_hws.io.outlines.coco import coco_shapes
from napari_hws.io.outlines.geojson import geojson_shapes
from napari_hws.io.outlines.rois import roi_shapes
from napari_hws.io.outlines.shapes import Canvas, Misfit, Shape


def read_shapes(path: Path, canvas: Canvas) -> list[Shape]:
    """The shapes that a file has for an image. One that is broken or does not fit is an error."""
    with reading(path):
        is_imagej = path.suffix.lower() in (".roi", ".zip")
        shapes = roi_shapes(path, canvas) if is_imagej else _json_shapes(path, canvas)
    for shape in shapes:
        if not 0 <= (shape.z or 0) < canvas.n_slices:
            raise Misfit(f"a shape lies in slice {shape.z}, counted from 0", canvas)
        if not 0 <= (shape.frame or 0) < canvas.n_frames:
            raise Misfit(f"a shape lies in frame {shape.frame}, counted from 0", canvas)
    return shapes


def _json_shapes(path: Path, canvas: Canvas) -> list[Shape]:
    contents = json.loads(path.read_bytes())
    if isinstance(contents, dict) and "annotations" in contents:
        return list(coco_shapes(contents, canvas))
    if isinstance(contents, list) or "type" in contents:
        return list(geojson_shapes(contents, canvas))
    kind = "labelme's own format" if "shapes" in contents else "neither COCO nor GeoJSON"
    raise InputError(f"Cannot import {path}: it is {kind}. Convert it to COCO or to a label image.")

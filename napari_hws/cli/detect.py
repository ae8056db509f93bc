"""napari-hws detect"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_hws.annotation.measuring import measure
from napari_hws.annotation.patches import KeptObject
from napari_hws.annotation.raster import Raster
from napari_hws.annotation.source import Source
from napari_hws.annotation.transform import Transform
from napari_hws.cli.options import Options, with_options
from napari_hws.core.boxes import split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.io.stored import Pixels
from napari_hws.io.tables import write_csv
from napari_hws.pipeline.detection import Selection
from napari_hws.pipeline.inputs import InputImage

_NO_BEARING = ("gradient", "sed_model", "sigma", "connectivity", "hierarchy", "min_area")
_FIRST = ("image", "number")


def _detect(
    options: Options,
    splitting: Annotated[
        float, typer.Option(help="From 0, which merges touching objects, to 1, which splits them.")
    ] = Selection.splitting,
    min_size: Annotated[
        int | None, typer.Option(help="Leave out objects of fewer pixels. Default: only specks.")
    ] = None,
    keep_border: Annotated[
        bool, typer.Option(help="Whether objects that touch the image's edge count.")
    ] = True,
    table: Annotated[
        Path | None, typer.Option(help="Also measure the objects of all images, in one .csv file.")
    ] = None,
) -> None:
    """Find all cells, nuclei or particles in each image, and write their labels."""
    if table is not None and table.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {table}: the name must end in .csv.")
    if table is not None and table.exists() and not options.overwrite:
        raise InputError(f"{table} exists. Pass --overwrite to replace it.")
    jobs = options.plan("detect", options.recipe())
    selection, describe = Selection(splitting, min_size, keep_border), _rows if table else None
    jobs = [replace(job, selection=selection, describe=describe) for job in jobs]
    rows: dict[Path, list[dict[str, Any]]] = {}
    try:
        for job, found in options.results(jobs):
            rows[job.output] = [{"image": str(job), **row} for row in found or ()]
    finally:
        if table is not None and rows:
            write_csv(table, [row for job in jobs for row in rows.get(job.output, ())], _FIRST)
            print(table)


detect = with_options(_detect, without=_NO_BEARING)


def _rows(image: InputImage, data: Pixels, labels: Pixels) -> list[dict[str, Any]]:
    """The table of the Paint dock, for the labels of one image, less the objects' names."""
    view, transform = image.view, Transform.of_file(image.stored.axes, image.stored.calibration)
    if image.has_given_size:
        transform = transform.with_sizes(view.axes("space"), image.spacing, image.unit)
    raster = Raster("image", (data,), view.rgb, channel_names=image.stored.channel_names)
    source = Source(raster, view, transform)
    objects, picture = [], whole(view.shape)
    for own in view.each_time_point():
        parts = split_labels(labels[image.in_result(own.time_point, picture)], picture)
        objects += [KeptObject.at(own, box, mask, number, "") for number, box, mask in parts]
    rows = (row.cells for row in measure(source, objects, in_full=True))
    return [{title: cell for title, cell in row.items() if title != "name"} for row in rows]

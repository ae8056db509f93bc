"""The command `segment`, which grows objects from markers."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_hws.cli.options import Options, with_options
from napari_hws.cli.progress import complain
from napari_hws.core.live import METHODS
from napari_hws.core.markers import FIRST_OBJECT


@with_options
def segment(
    options: Options,
    markers: Annotated[
        Path,
        typer.Option(
            help="0 unmarked, 1 background, 2 and up objects. "
            "One file for all images, or a folder of files named as the images."
        ),
    ],
    seeds: Annotated[
        bool,
        typer.Option("--seeds", help="Take every label of the markers as an object, 1 included."),
    ] = False,
    method: Annotated[
        str | None, typer.Option(help=f"{', '.join(METHODS)}. Default: refined.")
    ] = None,
    frame: Annotated[
        Literal["auto", "on", "off"] | None,
        typer.Option(help="Whether the border of the image is background. Default: auto."),
    ] = None,
) -> None:
    """Grow objects from markers, and write their labels."""
    switch = {"on": True, "off": False}.get(frame or "", frame)
    recipe = options.recipe(method=method, frame=switch)
    jobs = options.plan("segment", recipe, markers)
    warned_about = set()
    for job, (n_background, highest) in options.results([replace(j, as_seeds=seeds) for j in jobs]):
        if n_background and highest > FIRST_OBJECT and job.markers not in warned_about:
            warned_about.add(job.markers)
            complain(
                f"Label 1 of {job.markers} ({n_background:,} pixels) was taken as the background. "
                "If it is an object too, pass --seeds."
            )

"""napari-hws segment"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_hws.cli.options import Options, with_options
from napari_hws.core.live import METHODS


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
    options.run("segment", options.recipe(method=method, frame=switch), markers)

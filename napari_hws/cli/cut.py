"""The command `cut`, which writes a horizontal cut of each image's hierarchy."""

from dataclasses import replace
from typing import Annotated

import typer

from napari_hws.cli.options import Options, with_options


@with_options
def cut(
    options: Options,
    regions: Annotated[
        int | None, typer.Option(help="Take the finest cut with at most this many regions.")
    ] = None,
    level: Annotated[
        float | None, typer.Option(help="Instead, join every edge of at most this saliency.")
    ] = None,
) -> None:
    """Cut each image into regions, and write their labels."""
    recipe = options.recipe()
    if regions is not None or level is not None:
        recipe = replace(recipe, regions=regions, level=level)
    options.run("cut", recipe)

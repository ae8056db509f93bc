"""The command `export`, which writes the objects of saved work."""

from pathlib import Path
from typing import Annotated

import typer

from napari_hws.batch.export_many import export_many, work_files
from napari_hws.cli.progress import complain, complain_about
from napari_hws.core.checks import check_name
from napari_hws.objects.exporting import FORMATS, format_of


def export(
    work: Annotated[list[Path], typer.Argument(help="Saved .hws files, or folders of them.")],
    out: Annotated[
        Path,
        typer.Option("--out", "-o", help="A folder, or a file if there is only one to write."),
    ],
    format: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(FORMATS)}. Default: by the name of OUT, or labels."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results.")
    ] = False,
) -> None:
    """Write the objects of saved work as labels, masks, COCO, ROIs, GeoJSON, tracks or a table."""
    check_name("format", format := format or format_of(out), FORMATS)
    failed = False
    for outcome in export_many(work_files(work), out, format, overwrite):
        for path in outcome.value or ():
            print(path)
        for sentence in (outcome.note or "").splitlines():
            complain(sentence)
        if outcome.error is not None:
            complain_about(outcome.item, outcome.error)
            failed = True
    if failed:
        raise typer.Exit(1)

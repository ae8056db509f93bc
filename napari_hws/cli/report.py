"""The command `report`, which joins runs of `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_hws.batch.benchmark.report import write_report


def report(
    runs: Annotated[list[Path], typer.Argument(help="Folders that evaluate has written.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="An HTML file, or a folder for report.html.")
    ] = Path("report.html"),
) -> None:
    """Join several runs of evaluate in one report."""
    path = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    write_report(runs, path)
    print(path)

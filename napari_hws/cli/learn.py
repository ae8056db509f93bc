"""The command `learn`, which makes a model from saved work."""

from pathlib import Path
from typing import Annotated

import typer

from napari_hws.batch.export_many import work_files
from napari_hws.batch.learning import SavedWork, learn_from
from napari_hws.cli.progress import complain, complain_about
from napari_hws.core.errors import InputError
from napari_hws.io.overwriting import check_replaceable, identity
from napari_hws.segmentation.learning.model import read_model


def learn(
    work: Annotated[list[Path], typer.Argument(help="Saved .hws files, or folders of them.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The model's file, by custom NAME.hwsmodel.")
    ],
    set_name: Annotated[
        str | None,
        typer.Option("--set", help="The set of objects. Default: that of the last file."),
    ] = None,
    done: Annotated[
        bool,
        typer.Option("--done", help="Count all the work as done, so that no object is missing."),
    ] = False,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace an earlier model, if the new one is better."),
    ] = False,
) -> None:
    """Learn to find objects like those of saved work. Give the model to detect --model."""
    files = work_files(work)
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name the model's file, such as cells.hwsmodel.")
    check_replaceable(out, set(map(identity, files)), overwrite)
    try:
        earlier = read_model(out) if out.exists() else None
    except InputError as error:
        raise InputError(f"Only a model is replaced. {error}") from error
    saved = SavedWork(files[::-1], all_done=done)
    try:
        model = learn_from(saved, set_name, earlier)
    finally:
        for file, trouble in saved.troubles.items():
            complain_about(file, trouble)
    if model.is_better or earlier is None:
        model.save(out)
    complain(model.report)
    print(out)
    if saved.troubles:
        raise typer.Exit(1)

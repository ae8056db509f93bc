"""The command `detect`, which finds all objects in each image."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from napari_hws.batch.block_run import BlockRun, workers_that_fit
from napari_hws.batch.blocks import BlockStep
from napari_hws.batch.jobs import Job
from napari_hws.batch.planning import with_absolute_paths
from napari_hws.batch.resuming import KeptRows
from napari_hws.batch.tasks import Workers
from napari_hws.cli.options import Options, with_options, without_none
from napari_hws.cli.progress import complain, with_progress
from napari_hws.core.errors import InputError
from napari_hws.io.listing import labels_among
from napari_hws.io.overwriting import check_replaceable, identity
from napari_hws.io.writers.tables import write_csv

_UNUSED_OPTIONS = ("gradient", "sed_model", "sigma", "connectivity", "hierarchy", "min_area")
_FIRST_COLUMNS = ("image", "number")


def _detect(
    options: Options,
    splitting: Annotated[
        float | None,
        typer.Option(
            help="From 0, which merges touching objects, to 1, which splits them. Default: 0.5."
        ),
    ] = None,
    min_size: Annotated[
        int | None, typer.Option(help="Leave out objects of fewer pixels. Default: only specks.")
    ] = None,
    keep_border: Annotated[
        bool | None,
        typer.Option(
            "--keep-border/--no-keep-border",
            help="Keep the objects that touch the image's border. Default: keep them.",
        ),
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="Also measure the objects of all images, in one .csv file.")
    ] = None,
) -> None:
    """Find all cells, nuclei or particles in each image, and write their labels."""
    if table is not None and table.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {table}: the name must end in .csv.")
    recipe = options.recipe()
    if recipe.sets and options.channels:
        raise InputError(f"Each set has its own channels. Change them in {options.settings}.")
    given = without_none({"splitting": splitting, "min_size": min_size, "keep_border": keep_border})
    sets = {k: replace(v, selection=replace(v.selection, **given)) for k, v in recipe.sets.items()}
    recipe = replace(recipe, selection=replace(recipe.selection, **given), sets=sets)
    jobs = _without_labels(options.plan("detect", recipe), options)
    jobs = [replace(job, with_table=table is not None) for job in jobs]
    if table is not None and not options.overwrite:
        if os.path.exists(table):  # noqa: PTH110
            raise InputError(
                f"{table} exists. Delete it, or pass --overwrite to replace it and the labels."
            )
        # The table also needs the images of an earlier run, whose labels may be of other pixels.
        jobs = [job.each(_noting_output) for job in jobs]
    if len(jobs) == 1 and BlockRun.suits(jobs[0]):
        _in_blocks(jobs[0], options, table)
        return
    kept, status = table and KeptRows(table), 0
    rows = {job.image.name: own for job in jobs if kept and (own := kept.of(job)) is not None}
    try:
        for job, found in options.results([job for job in jobs if job.image.name not in rows]):
            rows[job.image.name] = found or []
            if kept and len(rows) < len(jobs):
                kept.add(job, found)
    except typer.Exit as failure:  # an interrupted run writes no table, which would look whole
        status = failure.exit_code
    if table and kept and rows:
        every = (
            {"image": job.image.title} | row for job in jobs for row in rows.get(job.image.name, ())
        )
        write_csv(table, every, ("image", "set", "number") if sets else _FIRST_COLUMNS)
        print(table)
        if len(rows) < len(jobs):
            complain(f"{table} has only {len(rows)} of the {len(jobs)} images.")
        else:
            kept.clear()
    raise typer.Exit(status)


detect = with_options(_detect, without=_UNUSED_OPTIONS)


def _noting_output(job: Job) -> Job:
    return replace(job, output_exists=os.path.exists(job.output))  # noqa: PTH110


def _without_labels(jobs: list[Job], options: Options) -> list[Job]:
    """Leave out a folder's files that are named as the labels of its other images."""
    labels = labels_among([job.image for job in jobs])
    left_out = [j for j in jobs if j.image.name in labels and j.image.path not in options.images]
    if left_out:
        complain(f"Files named as labels are left out: {len(left_out)}, such as {left_out[0]}.")
    outputs = {job.output for job in left_out}
    return [job for job in jobs if job.output not in outputs]


def _in_blocks(job: Job, options: Options, table: Path | None) -> None:
    """Run one large job block by block, and write its labels and its table."""
    check_replaceable(job.output, [identity(job.image.path)], options.overwrite)
    run = BlockRun(with_absolute_paths(job))
    with Workers(options.scheduler, workers_that_fit(options.workers)) as workers:
        for title, steps in run.stages():
            outcomes = with_progress(workers.run(BlockStep.run, steps), len(steps), title=title)
            if sum(one.error is not None for one in outcomes):
                raise InputError("Some blocks failed. Run this again to go on with those.")
    run.write_labels()
    print(job.output)
    if table is not None:
        rows = ({"image": job.image.title} | row for row in run.rows())
        write_csv(table, rows, _FIRST_COLUMNS, are_alike=True)
        print(table)
    run.finish()

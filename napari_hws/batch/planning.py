"""Apply one recipe to many files, without ever overwriting by accident."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from napari_hws.batch.jobs import Job, Product
from napari_hws.batch.tasks import Outcome, run_tasks
from napari_hws.core import memory
from napari_hws.core.errors import InputError
from napari_hws.core.threads import core_count
from napari_hws.io.file_names import SUFFIXES, images_in, is_folder, is_zarr, stem_of
from napari_hws.io.listing import Listed, find_images
from napari_hws.io.naming import repeated_in
from napari_hws.io.overwriting import check_replaceable, identity
from napari_hws.io.writers.labels import is_zarr_name, label_target
from napari_hws.objects.exporting import with_set_names
from napari_hws.segmentation.learning.model import ModelFile
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.set_recipe import seeds_first
from napari_hws.segmentation.stages import check_names


def plan(
    product: Product,
    inputs: Sequence[Path],
    out: Path,
    recipe: Recipe,
    markers: Path | None = None,
    mask: Path | None = None,
    series: int | None = None,
    stack: bool = False,
) -> list[Job]:
    """A job for each image. `inputs`, `markers` and `mask` may be files or folders.

    `out` is the result's name for one input file, if it has a suffix, and otherwise a folder.
    With `stack`, each folder of inputs is one volume.
    """
    check_names(recipe.settings)
    recipe = recipe if product == "detect" else replace(recipe, sets={})
    sets = {name: recipe.with_sets(recipe.sets, name) for name in seeds_first(recipe.sets)}
    models = {name: _model_of(own) for name, own in (sets or {"": recipe}).items()}
    if product == "cut" and recipe.regions is None and recipe.level is None:
        raise InputError("Say where to cut, with --regions or --level.")
    if product == "segment" and markers is None:
        raise InputError("Segmenting needs markers.")
    is_one = len(inputs) == 1 and (stack or not is_folder(inputs[0]))
    if is_one and (out.suffix or is_zarr(out) or is_zarr_name(out)) and not is_folder(out):
        images = [_only_image(inputs[0], series, stack, out)]
        outputs = [out if product == "saliency" else label_target(out, series)]
    elif is_folder(out) and identity(out) in map(identity, inputs):
        raise InputError(
            f"{out} is a folder of inputs, where the next run would take the results for images. "
            "Choose another folder."
        )
    elif out.is_file() or (out.suffix.lower() in SUFFIXES and not is_folder(out)):
        raise InputError(f"Several images need a folder for their results, but {out} names a file.")
    else:
        images = find_images(inputs, series, stack)
        outputs = [out / f"{image.name}.tif" for image in images]
    files = outputs, _companions(markers, images), _companions(mask, images)
    jobs = []
    for image, output, own_markers, own_mask in zip(images, *files, strict=True):
        job = Job(product, image, output, recipe, own_markers, own_mask, model=models.get(""))
        paths = dict(zip(recipe.sets, with_set_names(output, recipe.sets), strict=True))
        parts = (
            replace(job, output=paths[name], recipe=own, model=models[name], set_name=name)
            for name, own in sets.items()
        )
        jobs.append(replace(job, sets=tuple(parts)))
    return jobs


def _model_of(recipe: Recipe) -> ModelFile | None:
    model = recipe.settings.model
    return None if model is None else ModelFile.of(Path(str(model)))


def run_jobs(
    jobs: Sequence[Job],
    overwrite: bool = False,
    protected: Iterable[Path] = (),
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[Outcome[Job, Any]]:
    """Yield each job's outcome. One that would replace an input or a `protected` file fails."""
    inputs = {identity(path) for path in (*protected, *(p for job in jobs for p in job.inputs))}
    ready = []
    for job in jobs:
        try:
            for part in job.parts:
                check_replaceable(part.output, inputs, overwrite or part.output_exists)
        except InputError as error:
            yield Outcome(job, error=str(error))
        else:
            ready.append(job)
    if scheduler is not None:
        ready = [job.each(with_absolute_paths) for job in ready]
    elif len(ready) > 1:
        workers = min(workers or core_count(), _how_many_fit(ready))
    yield from run_tasks(Job.run, ready, scheduler, workers)


def _only_image(path: Path, series: int | None, stack: bool, out: Path) -> Listed:
    """The image of a file whose result is to be the file `out`."""
    every = find_images([path], series, stack)
    if image := next((one for one in every if one.series == series), None):
        return image
    raise InputError(
        f"{path} holds {len(every)} separate images, but {out} names one file. Name a "
        f"folder for their results, or choose one with --series, from 0 to {len(every) - 1}."
    )


def _companions(path: Path | None, images: Sequence[Listed]) -> list[Path | None]:
    """Each image's markers or mask: one file for all, or a folder's file with the image's name."""
    if path is None or not is_folder(path):
        return [path] * len(images)
    files = images_in(path)
    names = [(image.name.casefold(), image.former_name.casefold()) for image in images]
    if twice := repeated_in(map(stem_of, files)) & set(chain(*names)):
        raise InputError(f"{path} holds several files named {min(twice)}. Keep one.")
    by_name = {stem_of(file).casefold(): file for file in files}
    return [
        by_name.get(name) or by_name.get(former_name) or path / f"{image.name}.tif"
        for image, (name, former_name) in zip(images, names, strict=True)
    ]


def with_absolute_paths(job: Job) -> Job:
    """The same job with absolute paths, for a worker that has another working folder."""
    settings = job.recipe.settings
    if settings.sed_model is not None:
        settings = replace(settings, sed_model=str(Path(settings.sed_model).absolute()))
    return replace(
        job,
        image=job.image._replace(path=job.image.path.absolute()),
        output=job.output.absolute(),
        markers=job.markers and job.markers.absolute(),
        mask=job.mask and job.mask.absolute(),
        recipe=replace(job.recipe, settings=settings),
    )


def _how_many_fit(jobs: Sequence[Job]) -> int:
    """How many copies of the largest runnable job fit in memory side by side."""
    free, largest = memory.free_memory(), 1
    for job in jobs:
        with suppress(InputError):  # it is reported when the job runs
            needed = job.memory_needed(job.open("none"))
            largest = max(largest, needed) if needed <= free else largest
    return max(1, free // largest)

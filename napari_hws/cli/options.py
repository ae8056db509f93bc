"""The options that the commands on images share, and what those commands do with them."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from napari_hws.batch.jobs import Job, Product
from napari_hws.batch.planning import plan, run_jobs
from napari_hws.cli.progress import complain, with_progress
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.image.view import ROLE_OF_LETTER
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings

Value = TypeVar("Value")
#: So many images of a run are checked for a guess at their axes before it starts.
_N_GUESSES = 20


def panel(title: str) -> Callable[..., Any]:
    """A function that makes options for one panel of the help, from a text and a value's name."""

    def option(help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
        return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=title, **more)

    return option


_setting, _image, _running = panel("Settings"), panel("The image"), panel("Running")
SchedulerOption = Annotated[
    str | None,
    _running(
        "Work on this dask.distributed cluster, whose workers must see the same files.", "ADDRESS"
    ),
]
WorkersOption = Annotated[
    int | None,
    _running(
        "Images or blocks to work on at once on this machine. By default, one for each core.", min=1
    ),
]


@dataclass(frozen=True)
class Options:
    """Each field is an option. Those named as a field of Settings override the settings file."""

    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")]
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", help="A .tif, .png or .zarr for one image, a folder for several."
        ),
    ]
    settings: Annotated[
        Path | None,
        _setting("A file from Export settings in the window. Other options override it."),
    ] = None
    gradient: Annotated[str | None, _setting(f"{', '.join(GRADIENTS)}. Default: auto.")] = None
    sed_model: Annotated[Path | None, _setting("Your own OpenCV model for sed.")] = None
    model: Annotated[
        Path | None, _setting("A learned model, for finding objects and the cells gradient.")
    ] = None
    diameter: Annotated[
        float | None, _setting("The objects' size for the cells gradient, in the spacing's units.")
    ] = None
    sigma: Annotated[float | None, _setting("Smoothing, in the units of the spacing.")] = None
    connectivity: Annotated[int | None, _setting("1, or more to link diagonal neighbours.")] = None
    hierarchy: Annotated[str | None, _setting(f"{', '.join(HIERARCHIES)}. Default: parents.")] = (
        None
    )
    min_area: Annotated[int | None, _setting("Filter out regions with fewer pixels.")] = None
    axes: Annotated[
        str | None, _image("The axes in order, without RGB, in place of the file's.", "TCZYX")
    ] = None
    series: Annotated[
        int | None, _image("One series or position, counted from 0. Default: each.", "N")
    ] = None
    stack: Annotated[
        bool, _image("Take a folder's files as the slices of one volume.", None, "--stack")
    ] = False
    channels: Annotated[str | None, _image("The channels to use, counted from 0.", "0,2")] = None
    spacing: Annotated[str | None, _image("The pixel size, in place of the file's.", "Z,Y,X")] = (
        None
    )
    unit: Annotated[str | None, _image("The unit of --spacing. Default: the file's.", "um")] = None
    crop: Annotated[str | None, _image("Start:stop on each axis of space.", "0:50,10:90")] = None
    mask: Annotated[
        Path | None, _image("Work only where this image is not 0. Or a folder of masks.", "PATH")
    ] = None
    overwrite: Annotated[bool, _running("Replace earlier results.", None, "--overwrite")] = False
    workers: WorkersOption = None
    scheduler: SchedulerOption = None

    def recipe(self, **settings: Any) -> Recipe:
        """The settings file's recipe, overridden by these options and by further `settings`."""
        recipe = Recipe() if self.settings is None else Recipe.load(self.settings)
        settings = {
            field.name: getattr(self, field.name, None) for field in fields(Settings)
        } | settings
        letters = self.axes and ",".join(self.axes.upper())
        view = {
            "roles": _parse("--axes", letters, ROLE_OF_LETTER.__getitem__),
            "channels": _parse("--channels", self.channels, int),
            "crop": _parse("--crop", self.crop, lambda span: tuple(map(int, span.split(":")))),
        }
        own = without_none({"diameter": self.diameter, "model": self.model})
        return replace(
            recipe,
            sets={name: replace(one, **own) for name, one in recipe.sets.items()},
            settings=replace(recipe.settings, **without_none(settings)),
            view={**recipe.view, **without_none(view)},
            spacing=_parse("--spacing", self.spacing, float) or recipe.spacing,
            unit=self.unit or recipe.unit,
        )

    def run(self, product: Product, recipe: Recipe) -> None:
        """Make a product of every image."""
        list(self.results(self.plan(product, recipe)))

    def plan(self, product: Product, recipe: Recipe, markers: Path | None = None) -> list[Job]:
        """A job for each image."""
        if self.model and product != "detect":
            recipe.settings.check_model_serves()
        jobs = plan(
            product, self.images, self.out, recipe, markers, self.mask, self.series, self.stack
        )
        _say_guess(jobs, recipe)
        return jobs

    def results(self, jobs: list[Job]) -> Iterator[tuple[Job, Any]]:
        """Run the jobs, print each result's path, and yield each job with what it returned.

        If any job failed, the command then exits with the status 1.
        """
        protected = [] if self.settings is None else [self.settings]
        outcomes = run_jobs(jobs, self.overwrite, protected, self.scheduler, self.workers)
        failed = False
        for outcome in with_progress(outcomes, len(jobs)):
            if outcome.error is None:
                print(*(part.output for part in outcome.item.parts), sep="\n")
                yield outcome.item, outcome.value
            failed |= outcome.error is not None
        if failed:
            raise typer.Exit(1)


def _say_guess(jobs: list[Job], recipe: Recipe) -> None:
    """Name the first image whose file does not say that it has slices, or how far apart."""
    options = {"channel": "--axes CYX for stains", "time": "--axes TYX for a movie"}
    for job in jobs[:_N_GUESSES]:
        with suppress(InputError):  # the job will report it
            source = job.open("none")
            if (roles := source.other_roles) and "roles" not in recipe.view:
                complain(
                    f"{job} does not say what its {source.view.full_shape[0]} planes are, so they "
                    f"are taken for a volume. Pass {' or '.join(map(options.__getitem__, roles))}."
                )
                return
            if source.has_guessed_depth and recipe.spacing is None:
                complain(
                    f"{job} does not say how far apart its slices are, so a pixel's width is "
                    "taken. Sizes depend on that: pass --spacing Z,Y,X."
                )
                return


def with_options(
    command: Callable[..., None], without: Collection[str] = ()
) -> Callable[..., None]:
    """Adapt to typer a command whose first parameter is an Options.

    Typer sees each field of Options as a parameter of its own, except those named in `without`.
    """
    shared = {
        k: one for k, one in inspect.signature(Options).parameters.items() if k not in without
    }
    _, *own = inspect.signature(command).parameters.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]

    @functools.wraps(command)
    def flat(**values: Any) -> None:
        command(Options(**{name: values.pop(name) for name in shared}), **values)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat


def _parse(
    option: str, text: str | None, convert: Callable[[str], Value]
) -> tuple[Value, ...] | None:
    try:
        return None if text is None else tuple(map(convert, text.split(",")))
    except (KeyError, ValueError) as error:
        raise InputError(f"{option} cannot take that value ({error}). See --help.") from error


def without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}

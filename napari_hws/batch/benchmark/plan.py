"""What a run compares, and on which files."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_hws.batch.benchmark.functions import UserFunction
from napari_hws.core.arrays import whole_number
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.core.hierarchies.combine import COMBINATIONS
from napari_hws.evaluation.clicks import sample_images
from napari_hws.io import datasets
from napari_hws.io.bsds import has_scale
from napari_hws.io.datasets import Case, Dataset
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import check_names

MEASURE_GROUPS = ("boundaries", "regions", "objects", "clicks")
BOUNDARIES, REGIONS, OBJECTS, CLICKS = MEASURE_GROUPS
THRESHOLDS = OFFICIAL, LOG = ("official", "log")

_SHARES = {"%": 0.01, "‰": 0.001}


@dataclass(frozen=True)
class Request:
    """A run as the user asks for it. The fields are the options of `napari-hws evaluate`."""

    dataset: Path
    pooled_with: Sequence[Path] = ()
    hierarchies: Sequence[str] = ()
    gradients: Sequence[str] = ()
    contours: Path | None = None
    ucm: Path | None = None
    measures: Sequence[str] = ()
    split: str = "test"
    limit: int | None = None
    min_areas: Sequence[str] = ()
    connectivities: Sequence[int] = ()
    combinations: Sequence[str] = ()
    scribbles: Sequence[Path] = ()
    methods: Sequence[str] = ()
    ignore: int | None = None
    thresholds: str | None = None
    settings: Settings = field(default_factory=lambda: Settings(method="algorithm1", frame=False))


@dataclass(frozen=True)
class Variant:
    """The settings behind one line of the results.

    `parts` take the place of `settings.hierarchy`. There is one, none for a ucm2 file, or several
    that are joined by the `combination`. `area_share` is the area filter as a share of the image,
    in place of `settings.min_area`. `official` picks the Berkeley benchmark's thresholds.
    """

    settings: Settings
    parts: tuple[str | UserFunction, ...]
    combination: str | None
    area_share: float | None
    official: bool

    @property
    def is_users_own(self) -> bool:
        return len(self.parts) == 1 and isinstance(self.parts[0], UserFunction)


@dataclass(frozen=True)
class ImageFiles:
    """The files of one image. `contours` and `ucm` are None where the run does not use them.

    `n_clicked` is the number of its objects that the simulated user tries.
    """

    case: Case
    layout: str
    ignore: int | None
    contours: tuple[Path, ...] | None
    ucm: tuple[Path, ...] | None
    scribbles: dict[str, tuple[Path, ...]]
    model: Path | None
    n_clicked: int = 0


@dataclass(frozen=True)
class Plan:
    """A checked request: the data sets and the variants by name, the measures, and the images.

    Where data sets are pooled, an image's name starts with that of its set.
    """

    request: Request
    datasets: dict[str, Dataset]
    variants: dict[str, Variant]
    measures: list[str]
    images: dict[str, list[ImageFiles]]  # by data set
    notes: list[str]


def make_plan(request: Request) -> Plan:
    """Find the files, and refuse what cannot work before any of the work is done."""
    _check_sources(request)
    request = _with_defaults(request)
    folders = _named([request.dataset, *request.pooled_with])
    sets = {k: datasets.find_dataset(one.absolute(), request.split) for k, one in folders.items()}
    notes: list[str] = []
    images = {name: _inputs(request, name, sets, notes) for name in sets}
    if request.thresholds is None:
        ucms = [path for some in images.values() for one in some for path in one.ucm or ()]
        is_foreign = request.ucm and not any(map(has_scale, ucms))
        request = replace(request, thresholds=OFFICIAL if is_foreign else LOG)
    check_name("kind of thresholds", request.thresholds or "", THRESHOLDS)
    measures = _measures(request, list(sets.values()))
    return Plan(request, sets, _variants(request), measures, images, notes)


def _inputs(
    request: Request, name: str, sets: dict[str, Dataset], notes: list[str]
) -> list[ImageFiles]:
    """The images of one of the data sets. A note is added for whatever is left out."""
    dataset, prefix = sets[name], f"{name}/" if len(sets) > 1 else ""
    elsewhere = {case.name for other in sets.keys() - {name} for case in sets[other].cases}
    notes += [f"{one} has no partner, and is left out." for one in dataset.unpaired]

    def files(folder: Path | None, *suffixes: Sequence[str]) -> datasets.Files | None:
        if folder is None:
            return None
        has_own = prefix and (folder / name).is_dir()
        own = folder / name if has_own else folder
        found = datasets.companions(own.absolute(), dataset.cases, dataset.split, *suffixes)
        if not has_own and (shared := found.keys() & elsewhere):
            raise InputError(
                f"Several data sets have an image {min(shared)}. Put the files for each set in a "
                f"folder with its name, such as {folder / name}."
            )
        return found

    contours, ucm = files(request.contours), files(request.ucm, [".mat"])
    strokes = {key: files(folder) or {} for key, folder in _named(request.scribbles).items()}
    cases = [c for c in dataset.cases if all(c.name in found for found in strokes.values())]
    where = f" in {name}" if prefix else ""
    if not cases:
        raise InputError(f"No image{where} has scribbles in every one of these folders.")
    if len(cases) < (n_all := len(dataset.cases)):
        notes.append(f"Only the {len(cases)} of {n_all} images{where} with scribbles are scored.")
    if request.limit is not None:
        cases = cases[: whole_number("The limit", request.limit, 1)]
    n_clicked = 0
    if CLICKS in request.measures:
        used, n_clicked = sample_images(cases)
        if len(used) < len(cases):
            notes.append(f"Clicks are tried on {len(used)} of the {len(cases)} images{where}.")
        cases = list(used)
    ignore, model = request.ignore, request.settings.sed_model
    if ignore is None and dataset.layout == datasets.GRABCUT:
        ignore = datasets.UNDECIDED
    return [
        ImageFiles(
            replace(case, name=prefix + case.name),
            dataset.layout,
            ignore,
            None if contours is None else tuple(contours.get(case.name, ())),
            None if ucm is None else tuple(ucm.get(case.name, ())),
            {key: tuple(found[case.name]) for key, found in strokes.items()},
            None if model is None else Path(model),
            n_clicked,
        )
        for case in cases
    ]


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    """Each folder once, under its name. If two share a name, all go by their paths."""
    unique = {folder.resolve(): folder for folder in folders}
    short = {path.name: folder for path, folder in unique.items()}
    return short if len(short) == len(unique) else {str(one): one for one in unique.values()}


def _measures(request: Request, sets: Sequence[Dataset]) -> list[str]:
    layouts = {dataset.layout for dataset in sets}
    for name in request.measures:
        check_name("measure", name, MEASURE_GROUPS)
    for_objects = request.scribbles or request.methods
    if request.measures:
        chosen = [name for name in MEASURE_GROUPS if name in request.measures]
    elif for_objects or layouts & {datasets.GRABCUT, datasets.WEIZMANN}:
        chosen = [OBJECTS]
    else:
        chosen = [REGIONS] if any(map(datasets.holds_volumes, sets)) else [BOUNDARIES, REGIONS]
    if CLICKS in chosen and (len(chosen) > 1 or request.scribbles):
        raise InputError("--measure clicks makes its own strokes, and needs a run of its own.")
    if for_objects and not {OBJECTS, CLICKS} & set(chosen):
        raise InputError("--scribbles and --method are for objects. Add --measure objects.")
    if {OBJECTS, CLICKS} & set(chosen) and datasets.BSDS in layouts:
        raise InputError(
            "BSDS500 has no object masks. Score objects on GrabCut, Weizmann or your own masks."
        )
    return chosen


def _with_defaults(request: Request) -> Request:
    usual: Sequence[str] = PAPER_HIERARCHIES
    if CLICKS in request.measures:  # it measures what a user of the window gets
        settings = replace(request.settings, method=Settings.method, frame=Settings.frame)
        request, usual = replace(request, settings=settings), [Settings.hierarchy]
    if request.ucm:
        return request
    return replace(
        request,
        hierarchies=list(dict.fromkeys(request.hierarchies or usual)),
        min_areas=request.min_areas or ["auto"],
        connectivities=request.connectivities or [request.settings.connectivity],
    )


def _variants(request: Request) -> dict[str, Variant]:
    """Every mix of the settings, named by the hierarchy and by those settings that vary."""
    base = request.settings
    parts = {name: UserFunction.find(name) if ":" in name else name for name in request.hierarchies}
    kinds: dict[str, Any] = {name: ((part,), None) for name, part in parts.items()}
    for name in (one for one in parts if ":" not in one):
        check_name("hierarchy", name, HIERARCHIES)
    for how in request.combinations:
        check_name("combination", how, COMBINATIONS)
        if len(parts) < 2:
            raise InputError("--combine needs at least two hierarchies.")
        kinds[f"combined-{how}"] = tuple(parts.values()), how
    if request.ucm:
        kinds = {"ucm": ((), None)}
    axes: list[list[Any]] = [
        list(dict.fromkeys(values))
        for values in (
            request.gradients or [base.gradient],
            request.min_areas or ["auto"],
            request.connectivities or [base.connectivity],
            request.methods or [base.method],
        )
    ]
    variants, official = {}, request.thresholds == OFFICIAL
    for kind, gradient, area, connectivity, method in itertools.product(kinds, *axes):
        words = gradient, area, f"connectivity-{connectivity}", method
        varying = [word for word, values in zip(words, axes, strict=True) if len(values) > 1]
        pixels, share = _area(area)
        settings = replace(
            base, gradient=gradient, min_area=pixels, connectivity=connectivity, method=method
        )
        check_names(settings)
        its_parts, combination = kinds[kind]
        name = "/".join([kind, *varying])
        variants[name] = Variant(settings, its_parts, combination, share, official)
    return variants


def _check_sources(request: Request) -> None:
    if sum(map(bool, (request.gradients, request.contours, request.ucm))) > 1:
        raise InputError("Give only one of --gradient, --contours and --ucm.")
    building = {
        "--hierarchy": request.hierarchies,
        "--min-area": request.min_areas,
        "--connectivity": request.connectivities,
        "--combine": request.combinations,
        "--sigma": request.settings.sigma,
    }
    if request.ucm and (given := [option for option, value in building.items() if value]):
        raise InputError(f"--ucm gives ready-made hierarchies, so {given[0]} does not apply.")


def _area(text: str) -> tuple[int | None, float | None]:
    """An area filter, as pixels or as a share of the image."""
    if text == "auto":
        return None, None
    try:
        if text[-1:] not in _SHARES:
            return int(text), None
        share = float(text[:-1]) * _SHARES[text[-1]]
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise InputError(
            f"--min-area takes whole pixels (124), a share (0.08%) or auto, not {text!r}."
        )
    return None, share

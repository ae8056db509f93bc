"""A finished run, as its folder describes it: the results, and what each score was made from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from napari_hws.batch.benchmark.functions import UserFunction
from napari_hws.batch.benchmark.plan import ImageFiles, Variant
from napari_hws.batch.benchmark.store import digest, inputs_digest
from napari_hws.core.errors import InputError
from napari_hws.io.datasets import Dataset, find_dataset
from napari_hws.segmentation.settings import Settings

SUMMARY, CURVES = "summary.json", "curves.json"


@dataclass(frozen=True)
class SavedImage:
    """An image of a run. `name` is its name within the `split` of the data set in `folder`.

    `files` has the fields of its `ImageFiles` that the data set does not give, and `digest` is the
    hash of all its files. `scores` are by variant, and empty if the image failed.
    """

    folder: str
    split: str | None
    name: str
    digest: str
    files: dict[str, Any]
    scores: dict[str, dict[str, float]]


@dataclass(frozen=True)
class SavedRun:
    """A run, as read from its folder. Those of 0.2.0 and earlier list no `variants` or `images`."""

    name: str
    summary: dict[str, Any]
    curves: dict[str, Any]
    variants: dict[str, dict[str, Any]]
    images: dict[str, SavedImage]

    @property
    def title(self) -> str:
        """The names of the data sets, and the split."""
        summary, settings = self.summary, self.summary["settings"]
        names = summary.get("by_dataset") or [Path(settings["dataset"]).name or summary["layout"]]
        split = settings["split"] if isinstance(settings["split"], str) else ""
        return f"{' + '.join(names)} {split}".strip()

    def functions_of(self, variant: str) -> list[str]:
        """The user's own functions in a variant, each as file.py:name."""
        return [part for part in self.variants[variant]["parts"] if ":" in part]

    def variant(self, key: str) -> Variant:
        """The settings behind a line of the results. This imports the files of `functions_of`."""
        saved = self.variants[key]
        parts = tuple(UserFunction.find(one) if ":" in one else one for one in saved["parts"])
        settings = Settings.from_dict(saved["settings"])
        return replace(Variant(**saved), settings=settings, parts=parts)

    def find(self, name: str, elsewhere: Path | None = None) -> tuple[Dataset, ImageFiles]:
        """An image's data set and files, which must hold what they held during the run.

        They are looked for where they were, and then in the data set that lies `elsewhere`.
        """
        image = self.images[name]
        if not Path(image.folder).is_dir():
            trouble = f"The data set of this run is no longer at {image.folder}."
        else:
            trouble = f"The files of {image.name} in {image.folder} are not those that were scored."
        for folder in filter(None, dict.fromkeys((Path(image.folder), elsewhere))):
            if found := self._find_in(folder, image):
                return found
        raise InputError(
            f"{trouble} Open an unchanged copy of the data set and click again, or repeat the run."
        )

    def _find_in(self, folder: Path, image: SavedImage) -> tuple[Dataset, ImageFiles] | None:
        try:
            dataset = find_dataset(folder, image.split)
        except InputError:
            return None

        def moved(paths: list[str] | None) -> Any:
            """Files within the data set have moved with it."""
            if paths is None:
                return None
            return tuple(
                folder / one.relative_to(image.folder) if one.is_relative_to(image.folder) else one
                for one in map(Path, paths)
            )

        case, saved = (
            next((one for one in dataset.cases if one.name == image.name), None),
            image.files,
        )
        if case is None:
            return None
        files = replace(
            ImageFiles(case, dataset.layout, **saved),
            contours=moved(saved["contours"]),
            ucm=moved(saved["ucm"]),
            scribbles={name: moved(paths) for name, paths in saved["scribbles"].items()},
            model=saved["model"] and Path(saved["model"]),
        )
        is_same = inputs_digest(files, self.summary["version"]) == image.digest
        return (dataset, files) if is_same else None


def read_run(folder: Path, name: str = "") -> SavedRun:
    """The run in a folder. By default it goes by the folder's name."""
    try:
        summary, details = (json.loads((folder / file).read_bytes()) for file in (SUMMARY, CURVES))
        images = {key: SavedImage(**one) for key, one in details.get("images", {}).items()}
        is_whole = {"version", "layout", "settings", "notes", "failed", "images"} <= summary.keys()
        is_whole &= details.pop("digest", None) in (None, digest(details))
        if is_whole and details["results"] == digest(summary["results"]):
            curves = {key: details["curves"][key] for key in summary["results"]}
            variants = details.get("variants", {})
            return SavedRun(name or folder.name, summary, curves, variants, images)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(
        f"{folder} does not hold the {SUMMARY} and {CURVES} of one finished run. "
        "Give the folder that followed -o in napari-hws evaluate, or run that again."
    )


def describe_variant(variant: Variant) -> dict[str, Any]:
    """The values that `SavedRun.variant` reads."""
    parts = [
        part if isinstance(part, str) else f"{part.module.path}:{part.name}"
        for part in variant.parts
    ]
    return vars(variant) | {"settings": variant.settings.to_dict(), "parts": parts}


def describe_image(
    files: ImageFiles, dataset: Dataset, contents: str, scores: Mapping[str, dict[str, float]]
) -> dict[str, Any]:
    """The fields of a `SavedImage`. `contents` is the digest of the files."""
    name = files.case.name.rpartition("/")[2]  # a pooled run puts the data set's name in front
    others = {key: value for key, value in vars(files).items() if key not in ("case", "layout")}
    folder = str(dataset.folder)
    return vars(SavedImage(folder, dataset.split, name, contents, others, dict(scores)))

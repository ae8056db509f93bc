"""Score one image. This is the task that runs on each core, or on a cluster."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from napari_hws.batch.benchmark.functions import UserFunction
from napari_hws.batch.benchmark.plan import BOUNDARIES, CLICKS, REGIONS, ImageFiles, Variant
from napari_hws.batch.benchmark.store import inputs_digest
from napari_hws.core.arrays import Bools, numeric
from napari_hws.core.boxes import shape_of
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.combine import combine
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.refinement.prompts import Prompt
from napari_hws.evaluation import clicks, records
from napari_hws.evaluation.markers import all_truth_markers
from napari_hws.evaluation.records import Record
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.io.bsds import read_ucm
from napari_hws.io.datasets import only_file
from napari_hws.io.readers.markers import read_markers
from napari_hws.io.stored import Pixels
from napari_hws.io.truths import read_case_truths
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages, start_live


@dataclass(frozen=True)
class ImageTask:
    """The records that one image still lacks.

    `wanted` holds a variant and a group of measures under each record's key. `digest` is the hash
    of the inputs from which the keys were made.
    """

    inputs: ImageFiles
    wanted: dict[str, tuple[Variant, str]]
    digest: str

    def __str__(self) -> str:
        return self.inputs.case.name

    def run(self) -> dict[str, Record]:
        """Compute the wanted records, and return them by key."""

        def weights_of(key: str) -> tuple[str, int]:
            settings = self.wanted[key][0].settings
            return settings.gradient, settings.connectivity

        image, done = ScoredImage(self.inputs), dict[str, Record]()
        # Variants that share their weights come together, so that each is computed once.
        for _, keys in groupby(sorted(self.wanted, key=weights_of), weights_of):
            image.trees.clear()
            done |= {key: image.record(*self.wanted[key]) for key in keys}
        if inputs_digest(self.inputs) != self.digest:
            raise InputError(
                "Its files changed during the run, or the worker has other files or another "
                "version of napari-hws."
            )
        return done


class ScoredImage:
    """One image with its ground truth. Each of its files is read once.

    A caller that has read the image already gives its `stages`.
    """

    def __init__(self, inputs: ImageFiles, stages: Stages | None = None) -> None:
        self.inputs, case = inputs, inputs.case
        self._stages = stages or Stages(_read_picture(only_file(case.images, "image"), case.series))
        self.picture = self._stages.picture
        self._labels = truths = read_case_truths(case, inputs.layout)
        self.truth = GroundTruth(truths, self.picture.shape, inputs.ignore, self.picture.mask)
        if inputs.contours is not None:
            boundaries = self._read_contours(inputs.contours)
            self._stages = Stages(replace(self.picture, boundaries=boundaries))
        self.trees: dict[tuple[Settings, str | UserFunction] | Variant, Hierarchy] = {}

    def record(self, variant: Variant, measures: str) -> Record:
        is_ucm = self.inputs.ucm is not None
        tree = self.tree(variant)
        truth = self.truth.within(tree.mask)
        if measures == BOUNDARIES:
            values = records.boundary_record(tree, truth, variant.official)
        elif measures == REGIONS:
            values = records.region_record(tree, truth, variant.official)
        elif measures == CLICKS:
            values = {"ious": self._clicked(start_live(tree, self.picture, variant.settings))}
        else:
            found = {
                name: self._segment(tree, variant.settings, markers)
                for name, markers in self.markers.items()
            }
            values = records.object_record(found, self.object_truth.within(tree.mask))
        return {"values": values, "used": {} if is_ucm else self._used(variant)}

    @cached_property
    def _ucm(self) -> Hierarchy:
        path = only_file(self.inputs.ucm or (), "ucm2 file")
        tree = read_ucm(path)
        numeric(tree.leaves, f"hierarchy in {path}", self.picture.shape)
        return tree

    def _read_contours(self, paths: tuple[Path, ...]) -> Picture:
        path = only_file(paths, "contour map")
        picture = _read_picture(path)
        values = numeric(picture.channels[..., 0], f"contour map {path}", self.picture.shape)
        if picture.channels.shape[-1] > 1:
            raise InputError(f"{path} has several channels, but a contour map is grey.")
        if np.quantile(values, 0.25) > (float(values.min()) + float(values.max())) / 2:
            raise InputError(f"{path} is mostly bright. Contours must be bright on dark.")
        return replace(picture, mask=self.picture.mask if picture.mask is None else picture.mask)

    def resolved(self, variant: Variant, part: str | UserFunction) -> Settings:
        """A variant's settings for this image. The default area filter ignores given contours."""
        hierarchy = part if isinstance(part, str) else Settings.hierarchy
        settings = replace(variant.settings, hierarchy=hierarchy)
        if variant.area_share is not None:
            settings = replace(settings, min_area=round(variant.area_share * self.picture.n_pixels))
        if self.inputs.contours is not None:
            settings = replace(settings, gradient="boundary")
        return replace(self._stages.resolve(settings), method=Settings.method)

    def _used(self, variant: Variant) -> Record:
        """What `auto` stood for on this image."""
        settings = self.resolved(variant, variant.parts[0])
        gradient = settings.gradient if self.inputs.contours is None else "contours"
        area = {} if variant.combination else {"min_area": settings.min_area}
        return {"gradient": gradient} | area

    def tree(self, variant: Variant) -> Hierarchy:
        """The hierarchy that is scored for a variant."""
        if self.inputs.ucm is not None:
            return self._ucm
        parts = [self._built(self.resolved(variant, part), part) for part in variant.parts]
        if variant.combination is None:
            return parts[0]
        if variant not in self.trees:
            self.trees[variant] = combine(parts, variant.combination)
        return self.trees[variant]

    def _built(self, settings: Settings, part: str | UserFunction) -> Hierarchy:
        if (settings, part) not in self.trees:
            builder, area = self._stages.builder(settings), settings.min_area or 0
            tree = builder.build(part, area) if isinstance(part, str) else part.build(builder, area)
            self.trees[settings, part] = tree
        return self.trees[settings, part]

    @cached_property
    def object_truth(self) -> GroundTruth:
        """The ground truth for objects, in which every label but the lowest is object."""
        if min(self.truth.counts) < 2:
            raise InputError("Its truth has one label, so no object and background.")
        masks = [np.minimum(regions, 2) for regions in self.truth.regions]
        return GroundTruth(masks, self.picture.shape, ignore=0)

    @cached_property
    def markers(self) -> dict[str, Pixels]:
        """The scribbles, or else the paper's markers for the object that most annotators mark."""
        scribbles = {}
        for name, paths in self.inputs.scribbles.items():
            path = only_file(paths, "file of scribbles")
            scribbles[name] = numeric(read_markers(path), f"markers in {path}", self.picture.shape)
        if scribbles:
            return scribbles
        masks = np.array(self.object_truth.regions)
        return all_truth_markers((masks == 2).mean(axis=0) > 0.5, counted=masks.all(axis=0))

    def _clicked(self, live: LiveSegmentation) -> list[list[float]]:
        """The IoU after each click, for some of the first annotator's objects."""
        labels, markers = self._labels[0], np.zeros(self.picture.shape, np.uint8)
        counted = (live.tree.leaves > 0) & (labels != self.inputs.ignore)

        def respond(made: list[clicks.Click]) -> Bools:
            dabs = [(box, FIRST_OBJECT if on_object else BACKGROUND) for box, on_object in made]
            if live.refinement is None:
                markers[...] = 0
                for box, marker in dabs:
                    markers[box] = marker
                live.update(markers)
            else:
                prompts = [Prompt(n, box, np.ones(shape_of(box), bool)) for box, n in dabs]
                live.refinement.set_prompts(prompts)
                live.refinement.advance()
            return live.labels == FIRST_OBJECT

        numbers = clicks.sample_objects(labels * counted, self.inputs.n_clicked)
        if not numbers:
            raise InputError(f"Its truth has no object of {clicks.SMALLEST} pixels or more.")
        return [clicks.play(respond, (labels == n) & counted, counted) for n in numbers]

    def _segment(self, tree: Hierarchy, settings: Settings, markers: Pixels) -> Pixels:
        live = start_live(tree, self.picture, settings)
        live.update(markers)
        return live.labels


def _read_picture(path: Path, series: int | None = None) -> Picture:
    source = Source.of_file(path, series)
    if source.view.time_point:
        raise InputError(f"{path} is a movie. Save each time point as an image of its own.")
    source.check_fits()
    return source.read()[0]

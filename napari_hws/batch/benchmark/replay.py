"""Make again what gave one score of a run, as work that the window can show."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.builds import ReadPicture, read_picture
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.jobs import Jobs
from napari_hws.batch.benchmark.plan import ImageFiles, Variant
from napari_hws.batch.benchmark.scoring import ScoredImage
from napari_hws.core.boxes import whole
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.measures import MEASURES, score
from napari_hws.evaluation.objects import object_scores
from napari_hws.evaluation.records import FINEST_BOUNDARIES, FINEST_REGIONS, sweep_for
from napari_hws.image.source import Source
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.storage.work import Work

#: How far a score that is made again may lie from the run's, which has six decimals. A run matches
#: each cut's boundaries from the matching of the cut before, so FB may lie further off.
TOLERANCE, FB_TOLERANCE = 1e-5, 0.01


class Replay(NamedTuple):
    """Work with a run's hierarchy and settings, and its `picture`, which has been read.

    If the score is that of a cut, the work's `cut_at` gives it. If it is that of an object, the
    work's strokes are the markers. `score` is measured on that cut or object. It is None for a mean
    over many cuts or objects, which no one picture shows.
    """

    work: Work
    picture: ReadPicture
    score: float | None = None


def replay(
    source: Source,
    files: ImageFiles,
    variant: Variant,
    title: str,
    measure: str,
    scores: dict[str, float],
) -> Replay:
    """Make again one `measure` among the `scores` that a variant had on the image of `source`.

    A hierarchy that no settings of the window describe is imported under the `title`.
    """
    picture = read_picture(source)
    image, settings, imported = ScoredImage(files, picture.stages), variant.settings, None
    if len(variant.parts) == 1 and not variant.is_users_own and files.contours is None:
        resolved = image.resolved(variant, variant.parts[0])
        # An automatic area filter stays so, since the image's other hierarchies have their own.
        min_area = settings.min_area if variant.area_share is None else resolved.min_area
        settings = replace(resolved, method=settings.method, min_area=min_area)
        tree = picture.stages.hierarchy(settings)
    else:
        tree, settings = image.tree(variant), replace(settings, min_area=None)
        imported = ImportedHierarchy(title, tree, source.view, 0, variant.official)
    work = Work(source, settings.to_dict(), Contents(), imported=imported)
    if measure in MEASURES:
        threshold = scores.get(f"{measure}_threshold", np.inf)  # JSON cannot hold infinity
        level = _level_at(threshold, tree, image, variant, measure)
        value = score(tree.cut(level=level), image.truth, measure, mask=tree.mask)
        return Replay(replace(work, cut_at={"level": level}), picture, value)
    if measure.startswith("f/"):
        markers, view = image.markers[measure.removeprefix("f/")], source.view
        contents = edits.paint(work.contents, view, whole(view.shape), markers > 0, markers)
        work = replace(work, contents=contents)
        editor = Editor(
            source, settings, Jobs()
        )  # so that the object is the one that a window gets
        editor.builds.prepared = source, picture
        editor.load(work)
        value = object_scores(Annotation.of(editor).result, image.object_truth, mask=tree.mask).f
        return Replay(work, picture, value)
    return Replay(work, picture)


def is_same_score(measure: str, saved: float, again: float) -> bool:
    """Whether a score that `replay` has measured is the one that the run saved."""
    return abs(saved - again) <= (FB_TOLERANCE if measure == "fb" else TOLERANCE)


def _level_at(
    threshold: float, tree: Hierarchy, image: ScoredImage, variant: Variant, measure: str
) -> float:
    """The level of the cut that a run scores at a threshold."""
    finest = FINEST_BOUNDARIES if measure == "fb" else FINEST_REGIONS
    sweep = sweep_for(tree, image.truth.within(tree.mask), finest, variant.official)
    [regions] = replace(sweep, thresholds=np.array([threshold], np.float32)).n_regions
    return tree.level_for(int(regions))

"""The measures that a run has for each image, and the plot that goes with each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_hws.batch.benchmark.entries import Entry
from napari_hws.batch.benchmark.saved import SavedRun
from napari_hws.batch.benchmark.tables import HEADLINES
from napari_hws.evaluation.fragmentation import FRAGMENTATIONS
from napari_hws.evaluation.markers import MARKER_PAIRS
from napari_hws.evaluation.measures import MEASURES
from napari_hws.evaluation.sweep import SWEPT_MEASURES
from napari_hws.widgets.figures.line_plot import Axes, Curve


class Line(NamedTuple):
    """One variant of a run, under its `key` in the results."""

    key: str
    entry: Entry
    colour: str


class RunMeasure(NamedTuple):
    """A score of each image. `totals` name the whole run's scores, by their keys in the results."""

    title: str
    summary: str
    totals: dict[str, str]
    higher_is_better: bool = True


def measures_of(run: SavedRun) -> dict[str, RunMeasure]:
    """The measures that a run has scored, by their keys among an image's scores."""
    found = {}
    for name in ("fb", *SWEPT_MEASURES):
        measure, start = MEASURES[name], "" if name == "fb" else f"{name}_"
        summary = f"The score of each image's best horizontal cut. {measure.summary}"
        totals = {f"{start}ods": "ODS", f"{start}ois": "OIS"}
        found[name] = RunMeasure(measure.title, summary, totals, measure.higher_is_better)
    for name in "auc_foc", "auc_fhc", "iou_1", "iou_3", "iou_5":
        title, summary = HEADLINES[name]
        title = f"IoU after {title}" if name.startswith("iou_") else title
        found[name] = RunMeasure(title, summary, {name: "Mean"})
    keys = dict.fromkeys(key for scores in run.summary["results"].values() for key in scores)
    for name in (key.removeprefix("f_median/") for key in keys if key.startswith("f_median/")):
        totals = {f"f_median/{name}": "Median", f"f_mean/{name}": "Mean"}
        summary = f"The F-measure of the object from these markers. {MARKER_PAIRS.get(name, '')}"
        found[f"f/{name}"] = RunMeasure(f"Object F, {name}", summary.strip(), totals)
    return {name: one for name, one in found.items() if one.totals.keys() <= keys.keys()}


def plot_of(
    run: SavedRun, lines: Sequence[Line], name: str, measure: RunMeasure
) -> tuple[list[Curve], Axes]:
    """The run's curves for a measure. If it has none, they are its images' scores, worst first.

    Such a curve's key is its line's, with the image at each of its points.
    """
    curves = []
    for key, (title, _, scores, stored), colour in lines:
        if name == "fb":
            x, y = np.array(stored["recall"]), np.array(stored["precision"])
            best = scores["ods_recall"], scores["ods_precision"]
            curves.append(Curve(None, title, x, y, colour, best=best))
            annotators = stored.get("annotators")
            axes = Axes("Recall", "Precision", False, True, annotators and tuple(annotators))
        elif name.startswith("auc_"):
            y = np.array(stored[name.removeprefix("auc_")])
            curves.append(Curve(None, title, FRAGMENTATIONS, y, colour))
            axes = Axes("Regions per true region", f"BCE ({name.removeprefix('auc_').upper()})")
        elif name.startswith("iou_"):
            y = np.array(stored["click_ious"])
            curves.append(Curve(None, title, np.arange(len(y)) + 1, y, colour))
            axes = Axes("Clicks", "Mean IoU")
        else:
            scored = {
                image: one.scores[key][name] for image, one in run.images.items() if one.scores
            }
            images = sorted(scored, key=scored.__getitem__, reverse=not measure.higher_is_better)
            x, y = np.arange(len(images)) + 1, np.array([scored[image] for image in images])
            curves += [Curve((key, images), title, x, y, colour)] if images else []
            axes = Axes("Images, worst first", measure.title)
    return curves, axes

"""The default result on four microscopy sets, beside scikit-image's recipes from the same seeds.

    python benchmarks/microscopy.py DATA

Each object gets one seed, at its innermost pixel. Where the set has background, it gets seeds on
a coarse grid. The score is the mean, over the seeded objects, of the intersection over union.

Half of the labels in `em` are crumbs of a few voxels, so there are two tables: one that seeds
every label, and one that leaves out those under 0.01% of the image.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import filters, segmentation

import napari_hws as hws
from napari_hws.core.live import METHODS
from napari_hws.image.picture import Picture
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages

#: The smoothing of scikit-image's `gaussian` by default, and the others that it is tried with.
USUAL_SIGMA, SIGMAS = 1, (0, 0.5, 1, 2, 3, 4)
#: Background seeds lie this many pixels apart, and this far from any object.
GRID, CLEARANCE = 32, 4
#: Labels that cover less than this share of the image are crumbs.
CRUMB = 1e-4
#: In a volume, one click is tried on each object of at least this many voxels.
CLICKED = 500


@dataclass
class Case:
    """An image with its truth. `kind` tells the recipe what a user would know about it."""

    image: np.ndarray
    channel_axis: int | None
    spacing: tuple[float, ...]
    truth: np.ndarray
    kind: str

    @classmethod
    def read(cls, image: Path, labels: Path, kind: str) -> "Case":
        file = hws.read_image(image)
        return cls(file.data, file.channel_axis, file.spacing, hws.read_image(labels).data, kind)


def data_sets(folder: Path) -> Iterator[tuple[str, list[Case]]]:
    images = sorted((folder / "nuclei-2d/images").glob("*.png"))
    labels = folder / "nuclei-2d/labels"
    yield "nuclei-2d", [Case.read(path, labels / path.name, "nuclei") for path in images]
    for name, image, kind in (
        ("nuclei-3d", "image", "nuclei"),
        ("ovule", "image", "bright walls"),
        ("em", "image", "dark walls"),
        ("em", "membrane", "bright walls"),
    ):
        case = Case.read(folder / name / f"{image}.tif", folder / name / "labels.tif", kind)
        yield f"{name}/{image}", [case]


def seeds(case: Case, smallest: float = 0) -> np.ndarray:
    """Object i is marked i + 1 if it covers the share `smallest`, and the background 1."""
    markers = np.zeros(case.truth.shape, np.int32)
    for number, box in enumerate(ndimage.find_objects(case.truth), 1):
        if box is not None and np.sum(case.truth[box] == number) >= smallest * markers.size:
            padded = np.pad(case.truth[box] == number, 1)
            depth = ndimage.distance_transform_edt(padded, case.spacing)
            markers[box][tuple(np.subtract(np.unravel_index(depth.argmax(), depth.shape), 1))] = (
                number + 1
            )
    if case.kind == "nuclei":
        grid = (slice(GRID // 2, None, GRID),) * markers.ndim
        markers[grid][ndimage.distance_transform_edt(case.truth == 0)[grid] > CLEARANCE] = 1
    return markers


def mean_iou(case: Case, markers: np.ndarray, result: np.ndarray) -> float:
    """Where the set has no background, unlabelled pixels count nowhere."""
    counted = (case.truth > 0) | (case.kind == "nuclei")
    truth, found = case.truth[counted].astype(int) + 1, result[counted]
    seeded = np.unique(markers[markers > 1])
    true, own, both = (
        np.bincount(labels, minlength=seeded[-1] + 1)[seeded]
        for labels in (truth, found, truth[truth == found])
    )
    return float(np.mean(both / (true + own - both)))


def recipe(case: Case, markers: np.ndarray, sigma: float) -> np.ndarray:
    """Nuclei: Otsu's threshold, then a watershed of the distance. Walls: a watershed of them."""
    grey = case.image.astype(float) if case.channel_axis is None else case.image.mean(axis=-1)
    grey = filters.gaussian(grey, sigma * min(case.spacing) / np.array(case.spacing))
    if case.kind != "nuclei":
        return segmentation.watershed(grey if case.kind == "bright walls" else -grey, markers)
    if grey[markers > 1].mean() < grey[markers == 1].mean():
        grey = -grey
    inside = grey > filters.threshold_otsu(grey)
    depth = ndimage.distance_transform_edt(inside, case.spacing)
    return segmentation.watershed(-depth, markers * (markers > 1), mask=inside)


def ours(case: Case, markers: np.ndarray, **settings: str) -> np.ndarray:
    return hws.segment(case.image, markers, case.channel_axis, spacing=case.spacing, **settings)


def chosen_gradient(case: Case) -> str:
    picture = Picture.from_array(case.image, case.channel_axis, case.spacing)
    return Stages(picture).resolve(Settings()).gradient


def row(name: str, cases: list[Case], smallest: float) -> list[str]:
    seeded = [(case, seeds(case, smallest)) for case in cases]

    def score(method: Callable[[Case, np.ndarray], np.ndarray]) -> float:
        return float(np.mean([mean_iou(case, at, method(case, at)) for case, at in seeded]))

    theirs = {sigma: score(partial(recipe, sigma=sigma)) for sigma in SIGMAS}
    scores = [score(partial(ours, method=method)) for method in METHODS]
    scores += [theirs[USUAL_SIGMA], max(theirs.values())]
    picks = ", ".join(sorted({chosen_gradient(case) for case in cases}))
    return [name, picks, *(f"{value:.3f}" for value in scores)]


def one_click(case: Case) -> float:
    """The mean IoU of one dab, at the innermost voxel of each object that is large enough."""
    work, markers = hws.Annotation(case.image, spacing=case.spacing), seeds(case)
    areas, scores = np.bincount(case.truth.ravel()), []
    for point in np.argwhere(markers > 1):
        if areas[number := markers[tuple(point)] - 1] >= CLICKED:
            work.paint(tuple(slice(max(at - 1, 0), at + 2) for at in point), 2)
            scores.append(hws.object_scores(work.result, case.truth == number).iou)
            work.undo()
    return float(np.mean(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    sets = list(data_sets(parser.parse_args().data / "microscopy"))
    titles = [kind.title for kind in METHODS.values()]
    header = ["Set", "`auto` picks", *titles, "scikit-image", "At its best sigma"]
    for caption, smallest in ("Without crumbs", CRUMB), ("Every label", 0):
        print(f"\n{caption}\n")
        for cells in header, ["---"] * len(header), *(row(*each, smallest) for each in sets):
            print("|", " | ".join(cells), "|")
    print("\nOne click:", *(f"{name} {one_click(cases[0]):.3f}" for name, cases in sets[1:]))


if __name__ == "__main__":
    main()

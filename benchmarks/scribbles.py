"""Objects from people's scribbles, beside OpenCV's grabCut, and neurites beside scikit-image.

    python benchmarks/scribbles.py DATA

DATA holds grabcut/ and microscopy/em/. F is the mean over the photographs, and leaves out their
undecided band. An update is timed from no markers to all of a photograph's strokes.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from microscopy import Case, recipe, seeds

import napari_hws as hws
from napari_hws.core.live import METHODS
from napari_hws.evaluation.markers import truth_markers
from napari_hws.image.picture import Picture
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages, start_live

#: The two sets of scribbles, and the markers made for the photographs that have none.
COLUMNS = ("sparse", "dense", "skeletons")
OBJECT, UNDECIDED = 255, 128
GRABCUT_ROUNDS = 5


def photographs(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]]:
    """Each photograph, with its truth and its markers by column."""
    for path in sorted((folder / "data_GT").iterdir()):
        truth = cv2.imread(str(folder / f"boundary_GT/{path.stem}.bmp"), cv2.IMREAD_GRAYSCALE)
        files = {name: folder / f"scribbles-{name}/{path.stem}.png" for name in COLUMNS}
        markers = {name: hws.read_markers(file) for name, file in files.items() if file.exists()}
        if not markers:
            markers["skeletons"] = truth_markers(truth == OBJECT, "Sk-Sk", truth != UNDECIDED)
        yield hws.read_image(path).data, truth, markers


def grab_cut(image: np.ndarray, markers: np.ndarray) -> np.ndarray:
    mask = np.array([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD], np.uint8)[markers]
    cv2.setRNGSeed(0)
    cv2.grabCut(image.copy(), mask, None, None, None, GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    return np.isin(mask, (cv2.GC_FGD, cv2.GC_PR_FGD))


def rivals(stages: Stages, with_opencv: bool) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """For each method, a function from markers to the object, with its set-up done."""

    def start(method: str) -> Callable[[np.ndarray], np.ndarray]:
        live = start_live(stages.hierarchy(Settings()), stages.picture, Settings(method=method))

        def update(markers: np.ndarray) -> np.ndarray:
            live.update(markers)
            return live.labels

        return update

    found = {kind.title: start(name) for name, kind in METHODS.items()}
    if with_opencv:
        found[f"OpenCV {cv2.__version__} `grabCut`"] = lambda m: grab_cut(stages.picture.data, m)
    return found


def print_photographs(folder: Path, with_opencv: bool) -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    times: dict[str, list[float]] = defaultdict(list)
    for image, truth, marker_sets in photographs(folder):
        stages = Stages(Picture.from_array(image, -1))
        for column, markers in marker_sets.items():
            for name, segment in rivals(stages, with_opencv).items():
                start = time.perf_counter()
                result = segment(markers)
                times[name].append(1000 * (time.perf_counter() - start))
                score = hws.object_scores(result > 0, truth == OBJECT, mask=truth != UNDECIDED)
                scores[name][column].append(score.f)
    print("| Method | F, sparse | F, dense | F, skeletons | Median update | Slowest |")
    print("|---|---|---|---|---|---|")
    for name, by_column in scores.items():
        means = " | ".join(f"{np.mean(by_column[column]):.3f}" for column in COLUMNS)
        print(f"| {name} | {means} | {np.median(times[name]):.0f} ms | {max(times[name]):.0f} ms |")


def print_neurites(folder: Path) -> None:
    """Voxels right, from one seed at the innermost voxel of each neurite."""
    print("\n| Input | Refined | Algorithm 1 | `watershed` | With sigma 1 | With sigma 2 |")
    print("|---|---|---|---|---|---|")
    for name, kind in (("image", "dark walls"), ("membrane", "bright walls")):
        case = Case.read(folder / f"{name}.tif", folder / "labels.tif", kind)
        markers, counted = seeds(case), case.truth > 0
        results = [hws.segment(case.image, markers, method=method) for method in METHODS]
        results += [recipe(case, markers, sigma) for sigma in (0, 1, 2)]
        shares = (np.mean(result[counted] == case.truth[counted] + 1) for result in results)
        print(f"| {name} | {' | '.join(f'{share:.4f}' for share in shares)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-opencv", action="store_true", help="leave out the slow grabCut")
    arguments = parser.parse_args()
    print_photographs(arguments.data / "grabcut", not arguments.no_opencv)
    print_neurites(arguments.data / "microscopy/em")


if __name__ == "__main__":
    main()

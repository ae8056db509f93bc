"""Score the package's gradient `cells` on held-out images, beside those that are not learned.

    python -m training.cells.score CELLS

Each object gets one seed and the background a grid of them, as in benchmarks/microscopy.py. The
score is the mean intersection over union that Algorithm 1 reaches. This needs no torch.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.microscopy import CRUMB, Case, mean_iou, ours, seeds
from napari_hws.image.picture import Picture
from training.cells.drawn import KINDS, draw
from training.cells.fields import Random
from training.cells.samples import Sample, image_files, read

CLASSIC = "blobs", "dark-blobs", "boundary", "dark-boundary", "step"
#: So many images of each kind are drawn, from a seed that training never reaches.
DRAWN, SEED = 8, 10**9


def held_out(cells: Path) -> dict[str, list[Case]]:
    """The real images that training leaves out, and new drawn ones, by kind."""
    pairs = [(path.parents[1].name, *read(path)) for path in image_files(cells, held_out=True)]
    rng = Random(SEED)
    for name in [name for name in KINDS if name not in ("empty", "glass")] * DRAWN:
        sample = draw(rng, name)
        pairs.append((f"drawn {name}", sample.image, sample.labels))
    sets = defaultdict(list)
    for name, image, labels in pairs:
        sets[name].append(Case(image, -1 if image.ndim == 3 else None, (1, 1), labels, "nuclei"))
    return sets


def measure(case: Case) -> list[float]:
    """The found diameter over the true one, then the scores of `cells` and of each of CLASSIC."""
    markers = seeds(case, CRUMB)
    found = Picture.from_array(case.image, case.channel_axis).diameter
    scores = [
        mean_iou(case, markers, ours(case, markers, gradient=g, method="algorithm1"))
        for g in ("cells", *CLASSIC)
    ]
    return [found / Sample.of(case.image, case.truth, case.kind).diameter, *scores]


def main() -> None:
    """Print a table with a row for each kind of image."""
    parser = argparse.ArgumentParser(description="Score the gradient cells on held-out images.")
    parser.add_argument("cells", type=Path, help="the folder that holds train")
    print(
        "| Held out | Images | `cells` | The best other gradient | Diameter within a factor of 2 |"
    )
    print("|---|---|---|---|---|")
    for name, cases in held_out(parser.parse_args().cells).items():
        rows = np.array([measure(case) for case in cases])
        own, *others = rows[:, 1:].mean(axis=0)
        best = f"{max(others):.2f} (`{CLASSIC[np.argmax(others)]}`)"
        near = np.count_nonzero(np.abs(np.log2(rows[:, 0])) < 1)
        print(f"| {name} | {len(cases)} | {own:.2f} | {best} | {near} |", flush=True)


if __name__ == "__main__":
    main()

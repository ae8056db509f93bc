"""Time the attributes of nodes against Higra's, on a mosaic of BSDS500 photographs.

python benchmarks/nodes.py DATA [SIDE]
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import higra as hg
import numpy as np
from inputs import mosaic

import napari_hws as hws


def least_time(work: Callable[[Any], object], fresh: Callable[[], Any]) -> float:
    """The least CPU time of three runs, each on a new object that has nothing cached."""
    times = []
    for _ in range(3):
        subject, start = fresh(), time.process_time()
        work(subject)
        times.append(time.process_time() - start)
    return min(times)


def attributes(image: np.ndarray) -> dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]]:
    """Our way and Higra's to each attribute."""
    grey, kinds = image.mean(axis=-1), hg.Accumulators
    colours = image.reshape(-1, 3).astype(float)
    coordinates = np.indices(grey.shape).reshape(2, -1).T.copy()

    def fold(values: np.ndarray, *hows: Any) -> Callable[[hg.Tree], Any]:
        return lambda tree: [hg.accumulate_sequential(tree, values, how) for how in hows]

    return {
        "Area": (lambda nodes: nodes.area, hg.attribute_area),
        "Mean colour": (
            lambda nodes: nodes.mean(image),
            lambda tree: hg.attribute_mean_vertex_weights(tree, colours),
        ),
        "Box": (lambda nodes: nodes.box, fold(coordinates, kinds.min, kinds.max)),
        "Depth": (lambda nodes: nodes.depth, hg.attribute_depth),
        "Sum": (lambda nodes: nodes.sum(grey), fold(grey.ravel(), kinds.sum)),
        "Least": (lambda nodes: nodes.min(grey), fold(grey.ravel(), kinds.min)),
        "Greatest": (lambda nodes: nodes.max(grey), fold(grey.ravel(), kinds.max)),
    }


def compare(tree: hws.Hierarchy, image: np.ndarray) -> list[str]:
    """Higra's time over ours for each attribute, then for all with `nodes()`, then our time."""
    nodes, ways = tree.nodes(), attributes(image).values()
    parents = nodes.on_pixels().parents

    def ratio(ours: Callable[[Any], Any], theirs: Callable[[Any], Any]) -> tuple[float, float]:
        own = least_time(ours, lambda: replace(nodes))
        return least_time(theirs, lambda: hg.Tree(parents)) / own, own

    together, seconds = ratio(
        lambda _: [ours(made) for made in [tree.nodes()] for ours, _ in ways],
        lambda peer: [theirs(peer) for _, theirs in ways],
    )
    return [
        *(f"{ratio(*pair)[0]:.1f}" for pair in ways),
        f"{together:.1f}",
        f"{1000 * seconds:.0f}",
    ]


def main(data: Path, side: int) -> None:
    image = mosaic(data, side)
    columns = ["Hierarchy", "Nodes", *attributes(image), "All, with `nodes()`", "Ours, ms"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for gradient in "learned", "lab":
        weights = hws.edge_weights(image, gradient, channel_axis=-1)
        for name, tree in hws.build_hierarchies(weights, ["parents", "qfz"]).items():
            cells = [f"{name}, {gradient}", f"{len(tree.nodes()):,}", *compare(tree, image)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1920)

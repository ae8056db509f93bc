"""Time optimal cuts against Higra's, on a BSDS500 image with 100 regions.

python benchmarks/optimal_cuts.py DATA
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import higra as hg
import numpy as np

import napari_hws as hws
from napari_hws.io.bsds import read_ground_truths

REGIONS = 100
MEASURES = {"bce": "BCE", "hamming": "DHamming", "cut_covering": "DCovering"}


def fastest(work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """The least CPU time of five runs, and the result."""
    times = []
    for _ in range(5):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def compare(tree: hws.Hierarchy, truth: np.ndarray, measure: str) -> str:
    """Higra on the tree of pixels that it builds itself, then on our smaller tree of leaves."""
    kind, regions = getattr(hg.OptimalCutMeasure, MEASURES[measure]), truth.astype(int) - 1

    def higra(peer: hg.Tree, leaves: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        assess = hg.assess_fragmentation_optimal_cut
        return fastest(lambda: assess(peer, regions.ravel(), kind, REGIONS, leaves).scores())

    graph, saliency = hg.khalimsky_2_graph_4_adjacency(tree.saliency().to_image())
    own, _ = higra(hg.bpt_canonical(graph, saliency)[0])
    parents = np.full(2 * tree.n_leaves - 1, 2 * tree.n_leaves - 2)
    parents[tree.binary_tree.children] = tree.n_leaves + np.arange(tree.n_leaves - 1)[:, None]
    helped, expected = higra(hg.Tree(parents), tree.leaves.ravel() - 1)
    # A copy of the tree has none of the tables that an earlier call left on it.
    ours, found = fastest(lambda: hws.optimal_cuts(replace(tree), truth, measure, REGIONS).scores)
    np.testing.assert_allclose(found, expected * tree.n_leaves / truth.size)  # Higra's divisor
    return f"{1000 * ours:.1f} | {own / ours:.0f} | {helped / ours:.0f}"


def main(folder: Path) -> None:
    weights = hws.edge_weights(
        hws.read_image(folder / "data/images/test/3063.jpg").data, "lab", channel_axis=-1
    )
    truth = read_ground_truths(folder / "data/groundTruth/test/3063.mat")[0]
    print("| Hierarchy | Measure | Ours, ms | Higra / ours | Higra on our leaves / ours |")
    print("|---|---|---|---|---|")
    for name in ("parents", "area", "dynamics", "qfz"):
        tree = hws.build_hierarchy(weights, name)
        for measure in MEASURES:
            print(f"| {name} | {measure} | {compare(tree, truth, measure)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1], "BSDS500"))

"""Time and peak memory, of any work and of our builds beside Higra's."""

import io
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import napari_hws as hws
from napari_hws import cli

HIGRA = {
    "qfz": "quasi_flat_zone_hierarchy",
    "dynamics": "watershed_hierarchy_by_dynamics",
    "area": "watershed_hierarchy_by_area",
    "volume": "watershed_hierarchy_by_volume",
    "parents": "watershed_hierarchy_by_number_of_parents",
}


class Cost(NamedTuple):
    """Seconds to build, seconds for the saliency map, and peak extra bytes a pixel to build."""

    build: float
    saliency: float
    memory: float


def cpu_time() -> float:
    """That of this process and of those that it has waited for."""
    return time.process_time() + sum(os.times()[2:4])


#: `--cpu` replaces it.
clock: Callable[[], float] = time.perf_counter


def fastest(work: Callable[[], object], repeats: int = 3, patience: float = np.inf) -> float:
    """The least time of several runs. None starts after `patience` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def command(*words: object) -> None:
    """Run a command of napari-hws within this process."""
    try:
        with redirect_stdout(io.StringIO()):
            cli.main([str(word) for word in words])
    except SystemExit as end:
        if end.code:
            raise RuntimeError(f"napari-hws {words[0]} failed.") from end


def build_and_cut(weights: hws.EdgeWeights, name: str) -> hws.Hierarchy:
    """What our build time covers: the hierarchy and its first cut."""
    tree = hws.build_hierarchy(weights, name)
    tree.cut(regions=100)
    return tree


def resident(field: str) -> int:
    """This process's memory in bytes: "VmRSS" now, or "VmHWM" at its peak. Linux only."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_by_clock, clock, function, *arguments).result()


def _by_clock(chosen: Callable[[], float], function: Callable[..., Any], *arguments: object) -> Any:
    global clock
    clock = chosen
    return function(*arguments)


def costs(weights: hws.EdgeWeights, saliency: bool = True) -> dict[str, tuple[Cost, Cost]]:
    """Our cost and Higra's for each hierarchy of 2D weights. Higra's saliency is slow."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "weights.npy"
        np.save(path, weights.values)
        return {
            name: (apart(_ours, path, name), apart(_higra, path, name, saliency)) for name in HIGRA
        }


def _ours(path: Path, name: str) -> Cost:
    weights = hws.EdgeWeights.adopt(np.load(path), ((1, 0), (0, 1)))
    before = resident("VmRSS")
    tree = build_and_cut(weights, name)
    memory = (resident("VmHWM") - before) / tree.leaves.size
    return Cost(fastest(lambda: build_and_cut(weights, name)), fastest(tree.saliency), memory)


def _higra(path: Path, name: str, saliency: bool) -> Cost:
    """Making Higra's graph is not counted. A run that takes seconds is not repeated."""
    import higra as hg

    down, right = np.load(path)
    edges = np.stack([right, down], axis=-1).ravel()
    graph, edges = hg.get_4_adjacency_graph(down.shape), edges[edges < np.inf]
    before, built = resident("VmRSS"), []
    first = fastest(lambda: built.extend(getattr(hg, HIGRA[name])(graph, edges)), 1)
    memory = (resident("VmHWM") - before) / down.size
    again = fastest(lambda: getattr(hg, HIGRA[name])(graph, edges), 2) if first < 3 else first
    drawing = fastest(partial(hg.saliency, *built), 1) if saliency else np.nan
    return Cost(min(first, again), drawing, memory)

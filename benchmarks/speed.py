"""Speed and memory beside Higra and scikit-image, in one run.

python benchmarks/speed.py DATA [PART...]

DATA holds BSDS500 and microscopy. The parts are builds, traps, strokes and volume; `quick`
measures only the builds at 1 MP. The whole run takes ten minutes and needs 12 GB.
"""

import os
import platform
import sys
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import inputs
import numpy as np
from matplotlib.figure import Figure
from measure import HIGRA, Cost, apart, build_and_cut, costs, fastest, resident
from skimage.filters import sobel
from skimage.segmentation import watershed
from strokes import stroke_times

import napari_hws as hws

Row = tuple[str, str, str]
Costs = dict[str, tuple[Cost, Cost]]

SMALL, MEDIUM, LARGE = 1265, 1924, 4000  # the sides of 1.6, 3.7 and 16 MP
PLOT = Path("out/time-against-size.png")


def each(values: dict[str, float], form: str) -> str:
    """A figure for each name."""
    return ", ".join(f"{name} {value:{form}}" for name, value in values.items())


def against_higra(side: int, found: Costs) -> Iterator[Row]:
    """The rows for one size of mosaic."""
    size = f"{side**2 / 1e6:.1f} MP"
    for label, field, target in [("Build", 0, "80; QFZ 20"), ("Saliency", 1, "30")]:
        ratios = {name: theirs[field] / ours[field] for name, (ours, theirs) in found.items()}
        target = target if side >= MEDIUM else "" if field else "10; QFZ 5"
        yield f"{label}, times Higra, {size}", each(ratios, ".0f"), target
    for who, label in enumerate(["ours", "Higra"]):
        seconds = {name: pair[who].build for name, pair in found.items()}
        yield f"Build, seconds, {size}, {label}", each(seconds, ".3g"), ""
        memory = {name: pair[who].memory for name, pair in found.items()}
        target = "30" if side >= MEDIUM and not who else ""
        yield f"Peak extra bytes a pixel, {size}, {label}", each(memory, ".0f"), target


def quick(data: Path) -> Iterator[Row]:
    """The builds at 1 MP."""
    yield from against_higra(1000, costs(inputs.lab_weights(inputs.mosaic(data, 1000))))


def builds(data: Path) -> Iterator[Row]:
    """The builds at each size, together and on one thread, and the way to a first object."""
    found = {}
    for side in (400, 1000, SMALL, MEDIUM, LARGE):
        image = inputs.mosaic(data, side)
        weights = inputs.lab_weights(image)
        found[side] = costs(weights)
        if side in (1000, MEDIUM, LARGE):
            yield from against_higra(side, found[side])
        if side >= MEDIUM:
            yield from _sharing(weights, f"{side**2 / 1e6:.1f} MP")
        if side == MEDIUM:
            yield _first_object(image)
    growth = {name: found[LARGE][name][0].build / found[SMALL][name][0].build for name in HIGRA}
    per_pixel = {name: ratio * (SMALL / LARGE) ** 2 for name, ratio in growth.items()}
    yield "Time a pixel, 16 MP against 1.6 MP", each(per_pixel, ".2f"), "at most 1.4"
    _plot(found)


def _sharing(weights: hws.EdgeWeights, size: str) -> Iterator[Row]:
    times = {}
    for threads in (1, 2):
        with hws.using_threads(threads):
            times[threads] = {n: fastest(partial(build_and_cut, weights, n)) for n in HIGRA}
    gains = {name: times[1][name] / times[2][name] for name in HIGRA}
    yield f"Two threads against one, {size}", each(gains, ".2f"), "1.5"
    five = fastest(lambda: [t.cut(regions=100) for t in hws.build_hierarchies(weights).values()])
    one = fastest(partial(build_and_cut, weights, "parents"))
    yield f"All five against WS-Parents alone, {size}", f"{five / one:.2f}", "at most 2.5"


def _first_object(image: np.ndarray) -> Row:
    markers = np.zeros(image.shape[:2], np.uint8)
    markers[150:170, 200:300], markers[10:30, 10:110] = 2, 1
    gradient = sobel(image.mean(axis=-1, dtype=np.float32))
    ours = fastest(lambda: hws.segment(image, markers, -1, "algorithm1", gradient="lab"))
    theirs = fastest(lambda: watershed(gradient, markers))
    return "Image to first object, 3.7 MP", f"{ours:.2f} s", f"scikit-image: {theirs:.2f} s"


def _plot(found: dict[int, Costs]) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    sizes = [side**2 / 1e6 for side in found]
    for number, name in enumerate(HIGRA):
        for who, style in enumerate(["o-", "s--"]):
            seconds = [at_size[name][who].build for at_size in found.values()]
            axes.loglog(sizes, seconds, style, color=f"C{number}", label=None if who else name)
    axes.set(xlabel="Megapixels", ylabel="Seconds", title="Build: Higra (dashed) and napari-hws")
    axes.legend()
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=110)


def traps(data: Path) -> Iterator[Row]:
    """The slowest of the five hierarchies on each trap, against the same on a photograph."""
    image = inputs.mosaic(data, MEDIUM)

    def times(weights: hws.EdgeWeights) -> np.ndarray:
        return np.array([fastest(partial(build_and_cut, weights, name), 2) for name in HIGRA])

    usual = times(inputs.lab_weights(image))
    ratios = {name: (times(trap) / usual).max() for name, trap in inputs.traps(image).items()}
    yield "Traps against a photograph, 3.7 MP", each(ratios, ".1f"), "at most 3"


def strokes(data: Path) -> Iterator[Row]:
    """Updates at 16 MP."""
    trees = hws.build_hierarchies(inputs.lab_weights(inputs.mosaic(data, LARGE)))
    slow = {name: 1000 * np.percentile(stroke_times(tree), 95) for name, tree in trees.items()}
    yield "Update, ms, 95th percentile, 16 MP", each(slow, ".1f"), "at most 8"


def volume(data: Path) -> Iterator[Row]:
    """Build and paint on a cube of 512."""
    yield "512^3 volume", apart(_paint_volume, data), "within 10 GB"


def _paint_volume(data: Path) -> str:
    image, trees = inputs.volume(data, 512), []
    seconds = fastest(
        lambda: trees.append(hws.build_hierarchy(hws.edge_weights(image, "dark-boundary"))), 1
    )
    update = 1000 * np.median(stroke_times(trees[0], 10))
    peak = resident("VmHWM") / 1e9
    return f"built in {seconds:.0f} s; median update {update:.0f} ms; {peak:.1f} GB in all"


def main(data: Path, names: list[str]) -> None:
    """Print the table, row by row."""
    parts = {part.__name__: part for part in (builds, traps, strokes, volume, quick)}
    packages = ("napari-hws", "higra", "scikit-image", "numpy")
    print(", ".join(f"{name} {version(name)}" for name in packages), end=", ")
    print(f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores\n")
    print("| What | Measured | Target |\n|---|---|---|")
    for name in names or list(parts)[:-1]:
        for row in parts[name](data):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

"""Speed and memory beside Higra and scikit-image, in one run.

    python benchmarks/speed.py DATA [ROW...]

DATA holds BSDS500 and microscopy. The whole run takes ten minutes and needs 12 GB.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs
import numpy as np
from matplotlib.figure import Figure
from measure import HIGRA, Cost, apart, build_and_cut, costs, fastest, resident
from strokes import stroke_times
from tables import RESULTS, Row, Table, each

import napari_hws as hws

Costs = dict[str, tuple[Cost, Cost]]

SMALL, MEDIUM, LARGE = 1265, 1924, 4000  # the sides of 1.6, 3.7 and 16 MP
PLOT = RESULTS / "time-against-size.png"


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


def builds(data: Path) -> Iterator[Row]:
    """The builds at each size, together and on one thread."""
    found = {}
    for side in (400, 1000, SMALL, MEDIUM, LARGE):
        weights = inputs.lab_weights(inputs.mosaic(data, side))
        found[side] = costs(weights)
        if side in (1000, MEDIUM, LARGE):
            yield from against_higra(side, found[side])
        if side >= MEDIUM:
            yield from _sharing(weights, f"{side**2 / 1e6:.1f} MP")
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (builds, traps, strokes, volume)}
    Table("speed", __doc__).run(("What", "Measured", "Target"), parts)

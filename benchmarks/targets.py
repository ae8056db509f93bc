"""The targets for speed, each beside its peer in the same run.

    xvfb-run -a python benchmarks/targets.py DATA [ROW...]

All settings are the defaults, but that hierarchies are built on Lab weights.
"""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask.array
import inputs
import numpy as np
from measure import apart, command, costs, fastest, resident
from scipy import ndimage
from skimage import color, filters, segmentation, util
from starts import stages
from tables import Row, Table, each

import napari_hws as hws

PIXELS = {"photographs": 16e6, "nuclei": 15e6, "volume": 18e6}
#: The side of a tile, of the lazy image that repeats it, and of the crop.
LAZY = {"nuclei": (1000, 100_000, 2048), "volume": (128, 2048, 192)}
SIDE = 1924  # of 3.7 MP
#: A run is repeated only until this many seconds are spent.
PATIENCE = 2

best = partial(fastest, patience=PATIENCE)


@cache
def large(data: Path, kind: str) -> inputs.Sample:
    """An input of the size in PIXELS."""
    return inputs.SAMPLES[kind](data, PIXELS[kind])


@cache
def lab_weights(data: Path, side: int) -> hws.EdgeWeights:
    """Those of a mosaic."""
    return inputs.lab_weights(inputs.mosaic(data, side))


def named(kind: str) -> str:
    """An input with its size."""
    return f"{kind}, {PIXELS[kind] / 1e6:.0f} million pixels"


def click(image: Any, pixel: tuple[int, ...], **options: Any) -> int:
    """Make the first object, and count its pixels near the click."""
    work = hws.Annotation(image, **options)
    work.paint(pixel, 2)
    return np.count_nonzero(work.result[tuple(slice(max(at - 64, 0), at + 64) for at in pixel)])


def warm_up(data: Path, kind: str) -> None:
    """Load the libraries and networks that a click needs."""
    small = inputs.SAMPLES[kind](data, 2e5)
    click(small.image, next(small.clicks()), **small.options)


@cache
def opened_once(data: Path) -> Path:
    """A small photograph. Opening it caches the bytecode, which an ordinary install has."""
    path = min((data / "BSDS500/data/images/test").glob("*.jpg"))
    stages("command", path, (100, 100))
    return path


def first_object(kind: str, data: Path) -> Iterator[Row]:
    """From pixels in memory. The peer also gets the border as background."""
    sample = large(data, kind)
    pixel, markers = next(sample.clicks()), sample.markers()
    seeds = markers + inputs.border(markers)

    def peer() -> None:
        grey = util.img_as_float32(sample.image)
        grey = color.rgb2gray(grey) if grey.ndim > seeds.ndim else grey
        segmentation.watershed(filters.sobel(filters.gaussian(grey)), seeds)

    warm_up(data, kind)
    theirs = fastest(peer, 1)
    for name, work in {
        "`Annotation` and a click": partial(click, sample.image, pixel, **sample.options),
        "`segment`": partial(hws.segment, sample.image, markers, **sample.options),
    }.items():
        ours = best(work)
        yield (
            f"Pixels to first object by {name}: {named(kind)}",
            f"{theirs / ours:.1f} times scikit-image: {ours:.2f} s against {theirs:.1f}",
            "10 times",
        )


def from_file(kind: str, data: Path) -> Iterator[Row]:
    """From the start of a process, with the drawing of the window."""
    opened_once(data)
    sample, suffix = large(data, kind), ".jpg" if kind == "photographs" else ".tif"
    with TemporaryDirectory() as folder:
        path, pixel = sample.write(Path(folder, f"image{suffix}")), next(sample.clicks())
        script, window, bare = (stages(name, path, pixel) for name in ("script", "command", "bare"))
    yield (
        f"File to first object: {named(kind)}, {suffix}",
        f"Script: {script['object'].wall:.1f} s, of which {script['imported'].wall:.1f} to start "
        f"and import. Window: {window['object'].wall:.1f} s, shown at {window['shown'].wall:.1f}. "
        f"Bare napari: {bare['bare'].wall:.1f} s",
        "Within 1.5 s of bare napari",
    )


def lazy(kind: str, data: Path) -> Iterator[Row]:
    """A lazy image, against the part around the click alone and in memory."""
    _, side, part = LAZY[kind]
    (whole, peak, found), (alone, _, expected) = (apart(_lazy, data, kind, c) for c in (0, part))
    yield (
        f"First object on lazy {kind} of side {side:,}, against a crop of side {part}",
        f"{whole / alone:.2f} times: {whole:.2f} s against {alone:.2f}; {peak / 1e9:.2f} GB; "
        f"objects of {found:,} and {expected:,} pixels",
        "At most twice; 2 GB",
    )


def _lazy(data: Path, kind: str, crop: int) -> tuple[float, int, int]:
    (tile, side, _), ndim = LAZY[kind], 3 if kind == "volume" else 2
    sample, count = inputs.SAMPLES[kind](data, tile**ndim), side // tile
    chunks, meta = ((tile,) * count,) * ndim, sample.image[(slice(0),) * ndim]
    image = dask.array.map_blocks(lambda: sample.image.copy(), chunks=chunks, meta=meta)
    pixel = tuple(at + count // 2 * tile for at in next(sample.clicks()))
    if crop:
        image = np.asarray(image[tuple(slice(at - crop // 2, at + crop // 2) for at in pixel)])
        pixel = (crop // 2,) * ndim
    warm_up(data, kind)
    sizes: list[int] = []
    seconds = best(lambda: sizes.append(click(image, pixel, **sample.options)))
    return seconds, resident("VmHWM"), sizes[0]


def higra(data: Path) -> Iterator[Row]:
    """Time to build at the papers' size and above, and memory at the largest."""
    for side, target in (393, "40; QFZ 8"), (1000, "80; QFZ 20"), (SIDE, "110; QFZ 25"):
        found = costs(lab_weights(data, side), saliency=False)
        ratios = {name: theirs.build / ours.build for name, (ours, theirs) in found.items()}
        yield f"Builds, times Higra, {side**2 / 1e6:.2g} MP", each(ratios, ".1f"), target
    memory = {name: ours.memory for name, (ours, _) in found.items()}
    yield "Memory to build, bytes a pixel", each(memory, ".0f"), "30"


def ground(data: Path) -> Iterator[Row]:
    """A click far from any nucleus, which finds no outline."""
    sample = large(data, "nuclei")
    depth = ndimage.distance_transform_edt(sample.truth[1500:2500, 1500:2500] == 0)
    pixel = tuple(1500 + int(at) for at in np.unravel_index(depth.argmax(), depth.shape))
    warm_up(data, "nuclei")
    seconds = best(partial(click, sample.image, pixel, **sample.options))
    yield f"A click on the background: {named('nuclei')}", f"{seconds:.1f} s", "1 s"


def mean(data: Path) -> Iterator[Row]:
    """The `mean` hierarchy against the default."""
    build = partial(hws.build_hierarchy, lab_weights(data, SIDE))
    ours, parents = best(partial(build, "mean")), best(partial(build, "parents"))
    measured = f"{ours / parents:.1f} times: {ours:.2f} s against {parents:.2f}"
    yield "`mean` against WS-Parents, 3.7 MP", measured, "At most 4 times"


def scaling(name: str, data: Path) -> Iterator[Row]:
    """Ten times the pixels."""

    def seconds(side: int) -> float:
        weights = lab_weights(data, side)
        if name == "combine":
            trees = [hws.build_hierarchy(weights, one) for one in ("area", "dynamics")]
            return best(partial(hws.combine, trees, "mean"))
        more = {"image": inputs.mosaic(data, side)} if name == "bpt" else {}
        return best(partial(hws.build_hierarchy, weights, name, **more))

    few, many = seconds(round(SIDE / 10**0.5)), seconds(SIDE)
    measured = f"{many / few:.1f} times: {many:.2f} s against {few:.3f}"
    yield f"`{name}` on 3.7 MP against 0.37", measured, "At most 12 times"


def evaluate(data: Path) -> Iterator[Row]:
    """The command, on a photograph whose true regions are the cells around random points."""
    sample = inputs.photographs(data, 1e6)

    def seconds(regions: int, runs: int) -> float:
        points, rng = np.zeros_like(sample.truth), np.random.default_rng(0)
        points.flat[rng.choice(points.size, regions, replace=False)] = np.arange(regions) + 1
        nearest = ndimage.distance_transform_edt(points == 0, return_indices=True)[1]
        with TemporaryDirectory() as name:
            folder = sample._replace(truth=points[tuple(nearest)]).write_dataset(Path(name, "set"))
            outs = (Path(name, str(run)) for run in range(runs))
            return fastest(lambda: command("evaluate", folder, "-o", next(outs)), runs)

    few, many = seconds(100, 2), seconds(10_000, 1)  # the first run loads libraries
    measured = f"{many / few:.1f} times: {many:.1f} s against {few:.1f}"
    yield "`evaluate` on 1 MP with 10,000 true regions against 100", measured, "At most 3 times"


def write_ucm(data: Path) -> Iterator[Row]:
    """WS-Parents."""
    tree = hws.build_hierarchy(lab_weights(data, SIDE))
    with TemporaryDirectory() as folder:
        seconds = best(partial(hws.write_ucm, Path(folder, "tree.mat"), tree))
    yield "`write_ucm`, 3.7 MP", f"{seconds / SIDE**2 * 1e9:.0f} ns a pixel", "250"


def to_image(data: Path) -> Iterator[Row]:
    """The weights of a volume."""
    seconds = best(hws.edge_weights(inputs.volume(data, 160), "dark-boundary").to_image)
    yield "`to_image`, 160^3", f"{seconds / 160**3 * 1e9:.0f} ns a voxel", "26"


def mouse(kind: str, _data: Path) -> Iterator[Row]:
    """The default method."""
    import window  # only these rows load napari here

    image, target = (window.volume(256), 33) if kind == "volume" else (window.mosaic(4000), 16)
    with window.painting(image) as (dock, canvas):
        dock.workspace.jobs.wait()
        measured = window.time_strokes(dock, canvas)
    shape = " x ".join(map(str, image.shape))
    yield f"Mouse move, not drawn, {shape}", measured, f"95th percentile {target} ms"


def opening(data: Path) -> Iterator[Row]:
    """The window on a small photograph, beyond bare napari on the same."""
    path = opened_once(data)
    menu, own, labels = (stages(name, path) for name in ("menu", "command", "labels"))
    bare = menu["bare"].cpu
    for name, marks in {"`napari-hws IMAGE`": own, "Paint from napari's menu": menu}.items():
        shown, ready = (marks[stage].cpu - bare for stage in ("shown", "ready"))
        measured = f"{shown:.1f} s until shown, {ready:.1f} with the hierarchy"
        yield f"{name}, CPU time beyond bare napari's {bare:.1f} s", measured, "1 s"
    layers = {f"{count}:": labels[count].cpu - labels["bare"].cpu for count in "1234"}
    yield "Of that, napari's own CPU seconds for Labels layers", each(layers, ".1f"), ""


PARTS = {
    **{f"first object, {kind}": partial(first_object, kind) for kind in PIXELS},
    **{f"lazy {kind}": partial(lazy, kind) for kind in LAZY},
    **{part.__name__: part for part in (higra, ground, mean, evaluate)},
    **{part.__name__: part for part in (write_ucm, to_image, opening)},
    **{f"scaling of {name}": partial(scaling, name) for name in ("combine", "mean", "bpt")},
    **{f"from file, {kind}": partial(from_file, kind) for kind in PIXELS},
    **{f"mouse, {kind}": partial(mouse, kind) for kind in ("photographs", "volume")},
}

if __name__ == "__main__":
    Table("targets", __doc__).run(("What", "Measured", "Target"), PARTS)

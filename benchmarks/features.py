"""Every feature of the library, the commands and the docks, on a small and a large input.

    xvfb-run -a python benchmarks/features.py DATA [ROW...]

The large input has ten times the pixels, so a ratio of 10 is linear. Times are in milliseconds,
and each is the best of up to three runs. The commands run within this process, so Python's start is
left out, and so is drawing in the docks. A feature that refuses a kind of input has a dash.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import inputs
import measure
import numpy as np
from tables import Table

import napari_hws as hws
from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.core.live import METHODS
from napari_hws.evaluation.measures import MEASURES
from napari_hws.objects.exporting import FORMATS
from napari_hws.segmentation.gradients import GRADIENTS

#: A first round on so few loads the libraries and networks.
WARM_UP_PIXELS = 3e4

Action = Callable[[], object]
#: Prepares a case, which is not timed, and returns what is.
Feature = Callable[["Case"], Action]


class Case:
    """One input, with what the features start from, each made when it is first needed."""

    def __init__(self, sample: inputs.Sample, folder: Path) -> None:
        self.sample, self.image, self.truth = sample, sample.image, sample.truth
        self.options = sample.options
        self._folder, self._numbers, self._clicks = folder, count(), sample.clicks()
        self.file = cache(lambda suffix=".tif": sample.write(self.path(suffix)))

    def path(self, suffix: str = ".tif") -> Path:
        """A name that is free."""
        return self._folder / f"{next(self._numbers)}{suffix}"

    def click(self) -> tuple[int, ...]:
        """A pixel in another object each time, so that no earlier result can be reused."""
        return next(self._clicks)

    @cached_property
    def weights(self) -> hws.EdgeWeights:
        """By the default gradient."""
        return hws.edge_weights(self.image, **self.options)

    def tree(self, name: str = "parents") -> hws.Hierarchy:
        """A new one, since a hierarchy remembers what was asked of it."""
        return hws.build_hierarchy(self.weights, name)

    @cached_property
    def cut(self) -> np.ndarray:
        """As many regions as the truth has."""
        return self.tree().cut(regions=int(self.truth.max()))

    @cached_property
    def markers(self) -> np.ndarray:
        """One click."""
        return self.sample.markers()

    @cached_property
    def _work(self) -> hws.Annotation:
        return hws.Annotation.open(self.file())

    def work(self, method: str = "refined") -> hws.Annotation:
        """An annotation with nothing on it."""
        self._work.change(method=method)
        return cleared(self._work)

    def painted(self, method: str = "refined") -> hws.Annotation:
        """An annotation with one click."""
        (work := self.work(method)).paint(self.click(), 2)
        return work

    def filled(self) -> hws.Annotation:
        """An annotation with all true objects."""
        if len(self._work.kept) != self.truth.max():
            self.work().import_labels(self.truth)
        return self._work

    def written(self, write: Callable[[Path], object], suffix: str = ".tif") -> Path:
        """A new file."""
        write(path := self.path(suffix))
        return path

    def dock(self, name: str) -> Any:
        """A dock in front, on this image, with nothing painted."""
        if self.file().stem not in viewer().layers:
            window_with(None)
            window_with(self.file())
        dock = open_dock(name)
        cleared(dock.work)
        dock.workspace.jobs.wait()
        return dock


def cleared(work: hws.Annotation) -> hws.Annotation:
    """Undo everything."""
    while work.editor.contents:
        work.undo()
    return work


def library() -> Iterator[tuple[str, Feature]]:
    """Arrays in, arrays out."""
    for suffix in (".tif", ".png", ".zarr"):
        yield f"read_image {suffix}", lambda c, s=suffix: partial(hws.read_image, c.file(s))
        yield (
            f"write_labels {suffix}",
            lambda c, s=suffix: partial(hws.write_labels, c.path(s), c.truth),
        )
    for name in GRADIENTS:
        yield (
            f"edge_weights {name}",
            lambda c, name=name: partial(hws.edge_weights, c.image, name, **c.options),
        )
    for name in (name for name in HIERARCHIES if name != "mcg"):
        yield f"build_hierarchy {name}", partial(_build, name)
    for build in hws.owt_ucm, hws.mcg:
        yield build.__name__, lambda c, build=build: partial(build, c.image, **c.options)
    yield "build_hierarchy by a function", partial(_build, lambda nodes: nodes.area)
    yield "build_hierarchies", lambda c: partial(hws.build_hierarchies, c.weights)
    yield "combine", lambda c: partial(hws.combine, [c.tree("area"), c.tree("dynamics")], "mean")
    yield "cut", lambda c: partial(c.tree().cut, regions=100)
    yield "saliency", lambda c: c.tree().saliency
    yield "to_image", lambda c: c.weights.to_image
    yield "nodes", lambda c: c.tree().nodes
    yield "nodes.mean", lambda c: partial(c.tree().nodes().mean, c.image)
    yield "extract", lambda c: partial(c.tree().extract, c.markers == 2, inputs.border(c.truth))
    yield "write_ucm", lambda c: partial(hws.write_ucm, c.path(".mat"), c.tree())
    yield (
        "read_ucm",
        lambda c: partial(hws.read_ucm, c.written(lambda p: hws.write_ucm(p, c.tree()), ".mat")),
    )
    yield "segment", lambda c: partial(hws.segment, c.image, c.markers, **c.options)
    yield "detect_objects", lambda c: partial(hws.detect_objects, c.image, **c.options)
    yield (
        "detect_objects around seeds",
        lambda c: partial(hws.detect_objects, c.image, seeds=c.truth, **c.options),
    )
    yield "learn_model", lambda c: partial(hws.learn_model, [c.image], [c.truth], **c.options)
    yield "track_objects, 5 frames", lambda c: partial(hws.track_objects, np.stack([c.truth] * 5))
    for name in MEASURES:
        yield f"score {name}", lambda c, name=name: partial(hws.score, c.cut, c.truth, name)
    yield "object_scores", lambda c: partial(hws.object_scores, c.cut, c.truth)
    yield "instance_scores", lambda c: partial(hws.instance_scores, c.cut, c.truth)
    yield "optimal_cuts", lambda c: partial(hws.optimal_cuts, c.tree(), c.truth, max_regions=100)
    yield "fragmentation", lambda c: partial(hws.fragmentation, c.tree(), c.truth)


def _build(kind: Any, case: Case) -> Action:
    more = {"image": case.image} if kind == "bpt" else {}
    return partial(hws.build_hierarchy, case.weights, kind, **more)


def annotation() -> Iterator[tuple[str, Feature]]:
    """`hws.Annotation`."""
    yield "open an image, and click", lambda c: partial(_open_and_click, c.file(), c.click())
    for method in METHODS:
        yield f"paint, {method}", lambda c, m=method: partial(c.painted(m).paint, c.click(), 3)
    yield "undo a click", lambda c: c.painted().undo
    yield "keep", lambda c: c.painted().keep
    yield "detect", lambda c: hws.Annotation.open(c.file()).detect
    yield "import_labels", lambda c: partial(c.work().import_labels, c.truth)
    yield "table", lambda c: c.filled().table
    for name in FORMATS:
        yield f"export {name}", partial(_export, name)
    for name in "coco", "rois", "geojson":
        yield f"import {name}", partial(_import, name)
    yield "save", lambda c: partial(c.filled().save, c.path(".hws"))
    yield "open saved work", lambda c: partial(hws.Annotation.open, _saved(c))
    yield "undo an import", lambda c: c.filled().undo


def _open_and_click(path: Path, pixel: tuple[int, ...]) -> None:
    hws.Annotation.open(path).paint(pixel, 2)


def _export(name: str, case: Case) -> Action:
    suffixes = FORMATS[name].suffixes
    return partial(
        case.filled().export, case.path(".tif" if ".tif" in suffixes else suffixes[0]), name
    )


def _import(name: str, case: Case) -> Action:
    path = case.written(lambda p: case.filled().export(p, name), FORMATS[name].suffixes[0])
    return partial(case.work().import_labels, path)


def _saved(case: Case) -> Path:
    return case.written(case.filled().save, ".hws")


def commands() -> Iterator[tuple[str, Feature]]:
    """From files to files."""

    def on_image(case: Case, name: str, *options: object) -> Action:
        return partial(measure.command, name, case.file(), "-o", case.path(), *options)

    def markers(case: Case) -> Path:
        return case.written(lambda path: hws.write_labels(path, case.markers))

    def evaluate(case: Case, out: Path) -> Action:
        dataset = case.sample.write_dataset(case.path(""))
        return partial(measure.command, "evaluate", dataset, "-o", out, "--hierarchy=parents")

    def report(case: Case) -> Action:
        run = case.written(lambda out: evaluate(case, out)(), "")
        return partial(measure.command, "report", run, "-o", case.path(".html"))

    yield "segment", lambda c: on_image(c, "segment", "--markers", markers(c))
    yield "detect", lambda c: on_image(c, "detect")
    yield "cut", lambda c: on_image(c, "cut", "--regions=100")
    yield "saliency", lambda c: on_image(c, "saliency")
    yield "export", lambda c: partial(measure.command, "export", _saved(c), "-o", c.path())
    yield (
        "learn",
        lambda c: partial(measure.command, "learn", _saved(c), "--done", "-o", c.path(".hwsmodel")),
    )
    yield "evaluate", lambda c: evaluate(c, c.path(""))
    yield "report", report


@cache
def viewer() -> Any:
    """The one window of all cases."""
    from window import quiet_viewer  # only these rows need a display

    return quiet_viewer()


def open_dock(name: str) -> Any:
    """Show a dock, and wait for its work."""
    _, dock = viewer().window.add_plugin_dock_widget("napari-hws", name)
    dock.bar.show_dock(name)
    dock.workspace.jobs.wait()
    return dock


def window_with(path: Path | None) -> None:
    """Open an image in the Paint dock, or close all."""
    dock = open_dock("Paint")
    if path is not None:
        dock.open_image(path)
    else:
        if dock.workspace.annotation is not None:
            cleared(dock.work)
        for layer in dock.workspace.user_layers():
            viewer().layers.remove(layer)
        for name, other in list(viewer().window.dock_widgets.items()):
            if name.endswith("(napari-hws)") and other is not dock:
                viewer().window.remove_dock_widget(other)  # or it would work on the next image
    dock.workspace.jobs.wait()


def settled(dock: Any, action: Action) -> Action:
    """An action in a dock, until all that follows from it is shown."""

    def act() -> None:
        dock.workspace.status.say("")
        action()
        dock.workspace.jobs.wait()
        if dock.workspace.status.is_problem:
            raise hws.InputError(dock.workspace.status.text)

    return act


def docks() -> Iterator[tuple[str, Feature]]:
    """A real window."""

    def open_image(case: Case) -> Action:
        window_with(None)
        return partial(window_with, case.file())

    def click(case: Case, name: str = "Paint") -> Action:
        dock, pixel = case.dock(name), case.click()
        layer = dock.workspace.labels.markers.layer
        viewer().dims.point = layer.data_to_world(pixel)
        return settled(dock, partial(layer.paint, pixel, 2))

    def keep(case: Case) -> Action:
        click(case)()
        return settled(dock := open_dock("Paint"), dock.brushes.keep.click)

    def find(case: Case) -> Action:
        return settled(dock := case.dock("Objects"), dock.finder.button.click)

    def import_labels(case: Case) -> Action:
        return settled(dock := case.dock("Objects"), partial(dock.work.import_labels, case.truth))

    def compare(case: Case) -> Action:
        return settled(dock := case.dock("Compare"), dock.toggle.click)

    def slide(case: Case) -> Action:
        slider = (dock := case.dock("Cuts")).slider.slider
        half = slider.maximum() // 2
        return settled(dock, partial(slider.setValue, half + half // 10 * (slider.value() <= half)))

    def score(case: Case, tab: int) -> Action:
        dock, layers = case.dock("Scores"), viewer().layers
        if "truth" not in layers:
            image = dock.workspace.image
            viewer().add_labels(case.truth, name="truth", scale=image.scale, units=image.units)
        settled(dock, partial(dock.truth.tick, []))()

        def tick() -> None:
            dock.truth.tick([layers["truth"]])
            dock.tabs.setCurrentIndex(tab)

        return settled(dock, tick)

    yield "Paint: open an image", open_image
    yield "Paint: click", click
    yield "Paint: keep", keep
    yield "Tree: click", partial(click, name="Tree")
    yield "Objects: find all objects", find
    yield "Objects: import labels", import_labels
    yield "Compare: show five hierarchies", compare
    yield "Cuts: move the slider", slide
    yield "Scores: the cut", partial(score, tab=0)
    yield "Scores: the curves", partial(score, tab=1)


FEATURES: dict[str, Feature] = {
    f"{prefix}{name}": feature
    for prefix, group in {
        "": library,
        "Annotation: ": annotation,
        "napari-hws ": commands,
        "Dock ": docks,
    }.items()
    for name, feature in group()
}


def milliseconds(name: str, case: Case) -> float:
    """The best of three runs if they are quick. NaN if the input is refused."""
    times, began = [], measure.clock()
    runs = 1 if name.startswith("Dock") else 3  # a dock would reuse its results
    try:
        while (len(times) < runs and measure.clock() - began < 0.1) or not times:
            times.append(measure.fastest(FEATURES[name](case), 1))
    except hws.InputError as error:
        print(f"  refused: {error}", file=sys.stderr)
        return np.nan
    return 1e3 * min(times)


def cells(small: float | None, large: float | None) -> tuple[str, str]:
    """Both times, and their ratio."""
    if small is None or large is None:
        return "failed", ""
    if np.isnan(small + large):
        return "-", ""
    times = (f"{time:,.0f}" if time >= 10 else f"{time:.1f}" for time in (small, large))
    return " / ".join(times), f"{large / small:.1f}"


def time_all(table: Table, kind: str, pixels: float) -> dict[str, float | None]:
    """The milliseconds of the chosen features on one input."""
    times, names = {}, table.chosen(FEATURES)
    with TemporaryDirectory() as folder:
        case = Case(inputs.SAMPLES[kind](table.options.data, pixels), Path(folder))
        for name in names:
            print(what := f"{kind}, {pixels / 1e6:g} MP: {name}", file=sys.stderr, flush=True)
            times[name] = table.attempt(what, partial(milliseconds, name, case))
        if viewer.cache_info().currsize:
            table.attempt("closing the image", partial(window_with, None))
    return times


def main() -> None:
    """Go through the inputs one at a time, since the window shows one."""
    table = Table(
        "features",
        __doc__,
        input={"action": "append", "choices": inputs.SAMPLES, "help": "only this kind of input"},
        pixels={"type": float, "default": 2e6, "help": "those of the large inputs"},
    )
    pixels, kinds = table.options.pixels, table.options.input or list(inputs.SAMPLES)
    titles = (f"Milliseconds for {pixels / 1e7:g} / {pixels / 1e6:g} million pixels",)
    rows = {name: (name,) for name in time_all(table, kinds[0], WARM_UP_PIXELS)}
    for kind in kinds:
        small, large = (time_all(table, kind, size) for size in (pixels / 10, pixels))
        titles += (kind.capitalize(), "Ratio")
        rows = {name: (*row, *cells(small[name], large[name])) for name, row in rows.items()}
        table.write(titles, rows.values())
    print(table.path.read_text())
    if viewer.cache_info().currsize:
        viewer().close()
    table.end()


if __name__ == "__main__":
    main()

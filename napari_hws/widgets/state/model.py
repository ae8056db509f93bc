"""The state behind the docks: one model for each viewer, free of Qt."""

import weakref
from dataclasses import replace
from time import perf_counter
from typing import Any

from napari.layers import Image, Layer
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.pipeline import GRADIENTS, Picture, Settings, Stages, memory
from napari_hws.widgets.layers.placement import face_space, is_ours
from napari_hws.widgets.objects.keeping import Objects
from napari_hws.widgets.objects.reopening import Reopening
from napari_hws.widgets.objects.saving import Saving
from napari_hws.widgets.state.cutting import Cutting
from napari_hws.widgets.state.jobs import Jobs
from napari_hws.widgets.state.outside import Outside
from napari_hws.widgets.state.painting import Painting
from napari_hws.widgets.state.source import Source
from napari_hws.widgets.state.status import Status
from napari_hws.widgets.state.tracking import Tracking

NO_IMAGE = "Open an image, or try a sample."

_models: dict[int, "Model"] = {}


def model_of(viewer: Any) -> "Model":
    """The model of a viewer, or of the proxy that napari gives to a dock."""
    viewer = getattr(viewer, "__wrapped__", viewer)
    if id(viewer) not in _models:
        _models[id(viewer)] = Model(viewer)
        weakref.finalize(viewer, _models.pop, id(viewer))
    return _models[id(viewer)]


class Model:
    """Leads from a `source` to its `picture` and `stages`, and on to the working `hierarchy`.

    Each is None until it is ready, and again as soon as it is out of date. The model follows
    its viewer only while a dock is attached. Use it on the main thread alone.
    """

    layers_changed = Signal()  # a layer of the user's came, went or was renamed
    source_changed = Signal()  # the picture is out of date, and all that was made from it
    picture_ready = Signal()
    settings_changed = Signal()
    hierarchy_outdated = Signal()
    hierarchy_ready = Signal()
    cut_changed = Signal()

    def __init__(self, viewer: Any) -> None:
        self._viewer = weakref.ref(viewer)
        self.status = Status()
        self.jobs = Jobs(self.status)
        self.source: Source | None = None
        self.refusal: str | None = None  # why the source is too large to read
        self.picture: Picture | None = None
        self.stages: Stages | None = None  # of the boundary map, if the source has one
        self.gradients = tuple(GRADIENTS)  # those that apply to the last picture read
        self.settings = Settings()
        self.resolved: Settings | None = None  # what "auto" and None stood for in the last build
        self.hierarchy: Hierarchy | None = None
        self.outside_name: str | None = None  # set while the hierarchy is not one that we built
        self.cut: Cut | None = None
        self.painting = Painting(self)
        self.objects = Objects(self)
        self.saving = Saving(self)
        self.reopening = Reopening(self)
        self.cutting = Cutting(self)
        self.outside = Outside(self)
        self._tracking = Tracking(self)
        self._n_docks = 0

    @property
    def viewer(self) -> Any:
        return self._viewer()

    def attach(self) -> None:
        """Count one more open dock."""
        self._n_docks += 1
        if self._n_docks == 1:
            self._tracking.start()
            self.painting.resume()
            self.resume()

    def detach(self) -> None:
        """Count one dock less. Strokes and hierarchies are kept for the next one."""
        self._n_docks -= 1
        if self._n_docks == 0:
            self.jobs.cancel_all()
            self._tracking.stop()
            self.painting.pause()

    def user_layers(self, kind: Any = Layer) -> list[Any]:
        """The viewer's layers of a class (or a union of classes), less our own."""
        return [one for one in self.viewer.layers if isinstance(one, kind) and not is_ours(one)]

    def choose_image(self, layer: Image | None) -> None:
        """Work on a layer, in the way that it was last worked on."""
        self.set_source(None if layer is None else self._tracking.source_for(layer))
        if self.source is not None:
            face_space(self.viewer, self.source)

    def change_source(self, **changes: Any) -> None:
        """Change fields of the `Source`. Raises InputError if they make no picture."""
        if self.source is not None and replace(self.source, **changes) != self.source:
            self.set_source(replace(self.source, **changes))

    def set_source(self, source: Source | None) -> None:
        """Drop the picture, and start to read `source`."""
        if source is not None:
            source = source.at(self.viewer.dims.point)
            source.check()
        self.jobs.cancel_all()
        before, self.source = self.source, source
        self.picture = self.stages = self.outside_name = None
        self._outdate()
        self.refusal = _refusal(source)
        has_map = source is not None and source.boundaries is not None
        if has_map != (before is not None and before.boundaries is not None):
            self._set_gradient("boundary" if has_map else "auto")
        self._tracking.watch(source)
        self.painting.follow_source()
        self.source_changed.emit()
        self.resume()

    def change_settings(self, **changes: Any) -> None:
        """Change fields of the `Settings`, and rebuild what depends on them."""
        before, self.settings = self.settings, replace(self.settings, **changes)
        if self.settings == before:
            return
        for_tree = replace(self.settings, method=before.method, frame=before.frame)
        if for_tree != before:
            if replace(for_tree, min_area=before.min_area) != before:
                self.outside_name = None
            self._outdate()
            self._build()
        self.settings_changed.emit()

    def use_hierarchy(self, tree: Hierarchy | None, name: str = "", *, fit: bool = False) -> None:
        """Work with a hierarchy made elsewhere, until the picture or a setting of ours changes.

        None goes back to the hierarchy that the settings describe. With `fit`, the hierarchy is
        of the whole image, and gets the crop, the mask and the area filter first.
        """
        if self.source is None:
            raise InputError("Open the image that this hierarchy belongs to first.")
        if tree is not None and not fit and tree.shape != self.source.shape:
            raise InputError(
                f"The hierarchy has shape {tree.shape}, but the image has {self.source.shape}."
            )
        self._outdate()
        self.outside_name = None if tree is None else name or "imported"
        self.outside.tree = tree
        if tree is None or fit:
            self._build()
        else:
            self._take_outside(tree)

    def set_cut(self, cut: Cut | None) -> None:
        """Make a cut, of any hierarchy of this picture, the one that all docks show."""
        self.cut = cut
        self.cut_changed.emit()

    @property
    def stalled(self) -> bool:
        """Whether a cancel or an error stopped the work, so that `resume` has something to do."""
        unfinished = self.picture is None or self.hierarchy is None or self.painting.stalled
        running = any(map(self.jobs.is_running, ("picture", "hierarchy", "live", "frames")))
        return self.source is not None and not self.refusal and unfinished and not running

    def resume(self) -> None:
        """Start the first step that is not done."""
        source = self.source
        if source is None:
            self.status.say(NO_IMAGE)
        elif self.refusal:
            self.status.warn(self.refusal)
        elif self.picture is None:
            self.jobs.run("picture", lambda: _read(source), self._take_picture, "Reading the image")
        elif self.hierarchy is None:
            self._build()
        elif self.painting.stalled:
            self.painting.prepare()

    def cancel(self) -> None:
        self.jobs.cancel_all()
        self.status.say("Cancelled.")

    def _outdate(self) -> None:
        self.jobs.cancel("hierarchy")
        self.hierarchy = self.resolved = None
        if self.cut is not None:
            self.set_cut(None)
        self.hierarchy_outdated.emit()

    def _set_gradient(self, name: str) -> None:
        self.settings = replace(self.settings, gradient=name)
        self.settings_changed.emit()

    def _take_picture(self, read: tuple[Picture, Stages, tuple[str, ...]]) -> None:
        self.picture, self.stages, self.gradients = read
        if self.settings.gradient not in self.gradients:
            self._set_gradient("auto")
        self.picture_ready.emit()
        self.resume()

    def _take_outside(self, tree: Hierarchy) -> None:
        self.hierarchy = tree
        self.status.say(f"Working with the hierarchy {self.outside_name}.")
        self.hierarchy_ready.emit()

    def _build(self) -> None:
        stages, settings, start = self.stages, self.settings, perf_counter()
        if stages is None:
            if not self.jobs.is_running("picture"):
                self.resume()
            return
        if self.outside_name is not None:
            self.jobs.run("hierarchy", self.outside.fitter(), self._take_outside, "Getting ready")
            return

        def take(built: tuple[Hierarchy, Settings]) -> None:
            self.hierarchy, self.resolved = built
            self.status.say(f"Hierarchy built in {perf_counter() - start:.2f} s.")
            self.hierarchy_ready.emit()

        self.jobs.run(
            "hierarchy",
            lambda: (stages.hierarchy(settings), stages.resolve(settings)),
            take,
            "Building the hierarchy",
        )


def _read(source: Source) -> tuple[Picture, Stages, tuple[str, ...]]:
    picture = source.read()
    stages = Stages(source.read_boundaries() or picture)
    gradients = tuple(name for name, kind in GRADIENTS.items() if kind.applies(stages.picture))
    return picture, stages, gradients


def _refusal(source: Source | None) -> str | None:
    """Why a source cannot be worked on, judged by its shape alone."""
    try:
        if source is not None:
            memory.check_fits(source.shape, bytes_to_read=source.n_bytes)
    except InputError as error:
        return str(error)
    return None

"""The annotation of each image in a viewer, and the one that is in sight."""

import weakref
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from napari.layers import Image, Labels, Layer
from psygnal import Signal

from napari_hws.annotation.annotation import Annotation
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.events import Events
from napari_hws.annotation.jobs import Jobs
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.picture import Picture
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.image.view import View
from napari_hws.segmentation.detection import Selection
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.compat import rasters
from napari_hws.widgets.compat.camera import (
    fit_sliders,
    fit_view,
    follow_canvas_size,
    refit_view,
    show_whole,
    slice_again,
    staying_put,
)
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.placement import Placement, is_ours
from napari_hws.widgets.compat.rasters import owner_of, parts_of
from napari_hws.widgets.compat.refilling import refill
from napari_hws.widgets.compat.shared_units import SharedUnits
from napari_hws.widgets.scene.calibration import calibrate
from napari_hws.widgets.scene.camera_follower import CameraFollower
from napari_hws.widgets.scene.image_layers import image_layers
from napari_hws.widgets.scene.sliders import Sliders
from napari_hws.widgets.scene.source_watcher import SourceWatcher
from napari_hws.widgets.scene.stacking import bring_to_front, image_in_sight, user_images

NO_IMAGE = "Open an image, or try a sample."


class Scene:
    """Keeps the annotation in step with the layers and sliders, between `start` and `stop`.

    `events` repeats the signals of whichever annotation is in sight.
    """

    layers_changed = Signal()  # a layer of the user's came, went or was renamed
    view_turned = Signal()  # other axes are displayed, or three in place of two

    def __init__(self, viewer: Any) -> None:
        self._viewer = weakref.ref(viewer)
        self.jobs, self.events = Jobs(in_background=True), Events()
        self.status = self.jobs.status
        self.image: Image | None = None
        self.annotation: Annotation | None = None
        self.left_behind: str | None = None  # the name of the image whose work was last covered
        self.is_replacement = False  # whether `replace_image` closed another image for this one
        #: The region that Tree shows under the pointer. Take keeps it, and not the cut's.
        self.pointed: tuple[Hierarchy, Region] | None = None
        self.first_settings = Settings()  # the settings of a new annotation
        self.first_selection = Selection()  # and which objects Find all objects keeps there
        # These two are keyed by `owner_of`, which is the same for all layers of a composite.
        self._annotations: WeakKeyDictionary[Any, Annotation] = WeakKeyDictionary()
        self._rasters: WeakKeyDictionary[Any, Raster] = WeakKeyDictionary()
        self._units, self.sliders = SharedUnits(), Sliders(self)
        self._reviewed: WeakSet[Layer] = WeakSet()  # the layers that `review_layers` has met
        self._viewer_links, self._image_links, self._annotation_links = Links(), Links(), Links()
        self._source_watcher = SourceWatcher(self)
        self.is_on = False  # whether it is between `start` and `stop`
        self.camera_follower = CameraFollower(self)

    @property
    def viewer(self) -> Any:
        return self._viewer()

    @property
    def work(self) -> Annotation:
        """The annotation in sight. Raises InputError if there is no image."""
        if self.annotation is None:
            raise InputError("Open an image first.")
        return self.annotation

    @property
    def editor(self) -> Editor:
        """The editor of the annotation in sight."""
        return self.work.editor

    @property
    def placement(self) -> Placement:
        """Where the picture, or the part of it that is shown, lies in the viewer."""
        return Placement.on(self.image, self.editor.shown)

    @property
    def settings(self) -> Settings:
        return self.first_settings if self.annotation is None else self.annotation.settings

    @property
    def resolved(self) -> Settings | None:
        return None if self.annotation is None else self.annotation.editor.builds.resolved

    @property
    def picture(self) -> Picture | None:
        return None if self.annotation is None else self.annotation.editor.builds.picture

    @property
    def hierarchy(self) -> Hierarchy | None:
        return None if self.annotation is None else self.annotation.editor.builds.hierarchy

    @property
    def cut(self) -> Cut | None:
        return None if self.annotation is None else self.annotation.cut

    @property
    def image_name(self) -> str:
        return rasters.name_of(self.placement.image)

    def start(self) -> None:
        self.is_on, events = True, self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed, events.reordered):
            self._viewer_links.connect(event, self._on_layers)
        self.sliders.start(self._viewer_links)
        for event in (self.viewer.dims.events.order, self.viewer.dims.events.ndisplay):
            self._viewer_links.connect(event, self._on_turned)
        self._viewer_links.connect(self.viewer.events.reset_view, self._on_camera_fitted)
        self._canvas_size = self.viewer.canvas.size
        self._viewer_links.connect(self.viewer.canvas.events.size, self._on_canvas_resized)
        self.camera_follower.start(self._viewer_links)
        earlier = self.annotation
        with self.status.reporting():
            self.review_layers()
            if earlier is not None and self.annotation is earlier:
                self._catch_up()
        if self.annotation is None and not self.status.is_problem:
            self.status.say(NO_IMAGE)

    def stop(self) -> None:
        """Stop watching the viewer. Strokes and hierarchies are kept for the next `start`."""
        self.is_on = False
        self.jobs.cancel_all()
        if self.annotation is not None:
            self.annotation.editor.pause()
        self._viewer_links.clear()
        self._image_links.clear()
        self._source_watcher.stop()

    def restore_units(self) -> None:
        """Give the layers their own units back. Call it after `stop`, while the window is open."""
        if not self.is_on and (layers := list(getattr(self.viewer, "layers", ()))):
            units = self.viewer.dims.units
            self._units.give_back(layers)
            fit_sliders(self.viewer)
            if units != self.viewer.dims.units:
                slice_again(self.viewer)

    def lend_units(self, new: list[Layer]) -> None:
        """Put layers in the image's units before they are added, or napari would warn of them."""
        self.share_units(self.image, *new)

    def user_layers(self, kind: Any = Layer) -> list[Any]:
        """The viewer's layers of a class (or a union of classes), less our own.

        The first layer of a composite stands for all.
        """
        images, layers = user_images(self.viewer), self.viewer.layers
        fitting = (one for one in layers if isinstance(one, kind) and not is_ours(one))
        return [one for one in fitting if one in images or not isinstance(one, Image)]

    def raster_of(self, layer: Layer) -> Raster:
        owner = owner_of(layer)
        self._rasters[owner] = rasters.raster_of(layer, self._rasters.get(owner))
        return self._rasters[owner]

    def last_raster_of(self, layer: Layer) -> Raster | None:
        """What `raster_of` last gave for a layer, even if it has other data by now."""
        return self._rasters.get(owner_of(layer))

    def layer_of(self, raster: Raster | None) -> Any:
        """The open layer that shows a raster, or None."""
        layers = self.user_layers() if raster is not None else []
        return next((layer for layer in layers if self.last_raster_of(layer) is raster), None)

    def add_raster(self, raster: Raster, data: list[rasters.LayerData]) -> Any:
        """Add the layers of a raster as they are, and return the first. It is not chosen."""
        layers = [Layer.create(*one) for one in data]
        self._rasters[owner_of(layers[0])] = raster
        self._reviewed.update(layers)
        self.lend_units(layers)
        for layer in layers:
            self.viewer.add_layer(layer)
        return layers[0]

    def choose_image(self, layer: Image, *, is_replacement: bool = False) -> None:
        """Bring an image into sight, and work on it."""
        self._reviewed.add(layer)
        bring_to_front(self.viewer, layer)
        self._show(layer, is_replacement=is_replacement)
        self.jobs.later(self.review_layers)

    def replace_image(
        self, old: Image | None, raster: Raster, data: list[rasters.LayerData]
    ) -> None:
        """Close an image and work on another. Its layers are reused, since adding one is slow."""
        layers = self.viewer.layers
        parts = [] if old is None else parts_of(old, layers)
        if old is not None and (known := self._annotations.pop(owner_of(old), None)):
            known.recovery.leave()
        self._source_watcher.stop()
        if is_refilled := refill(parts, data):
            self._rasters[owner_of(parts[0])] = raster
        new = parts[0] if is_refilled else self.add_raster(raster, data)
        self.choose_image(new, is_replacement=old is not None)
        for part in [] if is_refilled else parts:
            layers.remove(part)
        show_whole(self.viewer, new)

    def place_image(self, transform: Transform) -> None:
        """Give the image in sight another transform. Layers that lay on it go along."""
        image = self.placement.image
        before, shape = rasters.own_transform(image), rasters.own_shape(image)
        along = [
            one
            for one in self.user_layers(Image | Labels)
            if one is not image
            and (rasters.own_transform(one), rasters.own_shape(one)) == (before, shape)
            and (isinstance(one, Labels) or self._source_watcher.is_in_use(one))
        ]
        self._units.give_back(along)
        self._source_watcher.stop()
        rasters.set_transform(image, transform)
        for layer in along:
            rasters.set_transform(layer, rasters.own_transform(image))
        self._source_watcher.start()
        self._source_watcher.move_along(image)
        self.share_units(image)

    def fit_layers_to(self, view: View) -> None:
        """Join a composite's layers into one, if the view's channels are not its stains."""
        old, axis = self.image, self.image and rasters.stain_axis(self.image)
        if old is None or axis is None or view.roles[axis] == "channel":
            return
        work, parts = self.work, parts_of(old, self.viewer.layers)
        whole = Source(work.editor.source.image, view, rasters.transform_of(old))
        self.image = self.add_raster(whole.image, image_layers(whole, is_whole=True))
        self._annotations[self.image] = work
        for part in parts:
            self.viewer.layers.remove(part)

    def undo(self) -> None:
        with self.status.reporting():
            self.work.undo()

    def redo(self) -> None:
        with self.status.reporting():
            self.work.redo()

    def is_in_step(self) -> bool:
        """Whether the image is open, with the shape that its annotation knows."""
        is_open = self.annotation is not None and self.image in self.viewer.layers
        return is_open and rasters.shape_of(self.image) == self.work.view.full_shape

    def has_unreviewed_image(self) -> bool:
        """Whether an image was added since the layers were last reviewed."""
        return any(one not in self._reviewed for one in user_images(self.viewer))

    def review_time_point(self) -> None:
        """Work on the time point that the sliders show. If it cannot be read, they go back."""
        if self.is_in_step() and (shown := self.placement.time_point_in(self.viewer.dims)):
            view, image = self.work.view, self.editor.source.image
            try:
                if image.is_lazy and shown != view.time_point:
                    image.check_unchanged(thorough=False)
            except InputError:  # napari has failed too, and still shows the earlier time point
                first_pixel = view.to_full((*view.time_point, *[0] * len(view.shape)))
                with suppress(InputError):
                    self.placement.go_to(self.viewer, first_pixel, "time")
                raise
            self.work.change(time_point=shown)

    def go_to_time_of(self, point: Any) -> None:
        """Move the sliders to the time of a full-resolution point, and work there at once."""
        self.placement.go_to(self.viewer, point, "time")
        self.review_time_point()

    def _show(
        self, layer: Image | None, *, is_unasked: bool = False, is_replacement: bool = False
    ) -> None:
        """Make an image the one in sight. `is_unasked` says that the user did not choose it."""
        known = self._annotations.get(owner_of(layer)) if layer is not None else None
        if known is not None and known.editor.source.image is not self.raster_of(layer):
            known.recovery.leave()  # data of another shape are another image
            known = None
        if layer is self.image and known is self.annotation:
            return
        self.left_behind, before = None, None if self.annotation is None else self.work.view
        if self.annotation is not None:
            self.annotation.editor.pause(release=True)
            if is_unasked and self.editor.contents and self.image in self.viewer.layers:
                is_same = layer is self.image or known is self.annotation
                self.left_behind = None if is_same else self.image_name
        self._annotation_links.clear()
        self._source_watcher.stop()
        covered, self.image, self.annotation = self.image, None, None
        self.is_replacement = is_replacement
        try:
            if layer is not None:
                # Numbers in other units, such as pixels beside µm, would leave the image a speck.
                if self.share_units(layer) or (is_unasked and self._units.is_lent(covered)):
                    show_whole(self.viewer, layer)
                fit_sliders(self.viewer, layer)
                with self.jobs.changed.blocked():  # docks still show the last image's state
                    self.image, self.annotation = layer, known or self._new_annotation(layer)
                self.sliders.go_to_image(before)
                self.camera_follower.follow()
                self._annotation_links.connect(self.editor.events, self._relay)
                self._annotation_links.connect(
                    self.editor.events.source_changed, self._source_watcher.start
                )
        finally:
            with staying_put(self.viewer.dims):
                self.events.announce()
        if layer is None:
            self.status.say(NO_IMAGE)
        else:
            if known is None and self.editor.is_huge:
                self.status.say("")  # no build of a huge image would replace the last message
            self._catch_up()

    def _relay(self, emission: Any) -> None:
        if emission.signal.name == "source_changed":
            self.fit_layers_to(self.work.view)
        self.events[emission.signal.name].emit(*emission.args)

    def _new_annotation(self, layer: Image) -> Annotation:
        image = self.raster_of(layer)
        view = View.of(image.shapes, rasters.axis_labels_of(layer), image.rgb)
        source = Source(image, view, rasters.transform_of(layer))
        made = Annotation.of(Editor(source, self.first_settings, self.jobs))
        made.editor.remember(selection=self.first_selection)
        self._annotations[owner_of(layer)] = made
        made.recovery.start(
            partial(_is_open, self._viewer, weakref.ref(self._annotations), weakref.ref(made))
        )
        return made

    def share_units(self, image: Image | None, *new: Layer) -> bool:
        """Put all layers in the image's units. Returns whether its own scale has changed."""
        layers = [one for one in self.viewer.layers if not is_ours(one)]
        parts = [] if image is None else parts_of(image, layers)
        has_changed = self._units.give_back(parts)
        ours = [one for one in self.viewer.layers if is_ours(one)]
        self._units.share(parts, [one for one in (*layers, *new) if one not in parts], ours)
        return has_changed

    def _catch_up(self) -> None:
        """Take in what happened to the layers while the annotation was paused, and resume it."""
        self._source_watcher.update_source()
        self._source_watcher.start()
        self.review_time_point()
        self.camera_follower.follow()
        self.editor.resume()
        self._source_watcher.check_pixels()

    def _on_layers(self, event: Any) -> None:
        # Adding or removing layers inside napari's own event would upset its loop over them.
        if event.type not in ("inserted", "removed") or not is_ours(event.value):
            self.jobs.later(self.review_layers)
            if event.type == "inserted":  # before napari next draws
                self.share_units(self.image)

    def review_layers(self) -> None:
        """Calibrate any new layers, and work on the image that is in sight now."""
        if not self.is_on:
            return
        layers, images = self.user_layers(), self.user_layers(Image)
        added = [one for one in layers if one not in self._reviewed]
        self._reviewed = WeakSet(layers)
        if added:
            self._units.give_back(self.viewer.layers)
            if calibrate(added, layers):
                self.viewer.reset_view()
            self.share_units(self.image)
        self._image_links.clear()
        for image in (part for one in images for part in parts_of(one, self.viewer.layers)):
            for event in (image.events.visible, image.events.opacity, image.events.blending):
                self._image_links.connect(event, self._on_layers)
        used = self.editor.source.rasters if self.annotation else [None]
        own, *others = map(self.layer_of, used)
        current, new = own or self.image, [one for one in added if one in images]
        try:
            image = image_in_sight(self.viewer, current, others, new)
            if image is not None and current is not None and current not in self.viewer.layers:
                self._uncover(image, current)
            self._show(image, is_unasked=True)
            self._source_watcher.update_source()
            self.sliders.review()
        finally:
            self.layers_changed.emit()

    def _uncover(self, image: Image, deleted: Image) -> None:
        """Show the image that takes the place of a deleted one, which may have hidden it."""
        bring_to_front(self.viewer, image)
        if rasters.own_shape(image)[-2:] != rasters.own_shape(deleted)[-2:]:
            fit_view(self.viewer, image)

    def _on_turned(self, _event: Any) -> None:
        self.jobs.later(self.view_turned.emit)

    def _on_canvas_resized(self, _event: Any) -> None:
        """A dock or a plot has taken room or given it back. The grid of Compare fits itself."""
        viewer = self.viewer
        before, self._canvas_size = self._canvas_size, viewer.canvas.size
        is_plain = viewer.dims.ndisplay == 2 and not viewer.canvas.grid.enabled
        if is_plain and self.is_in_step() and not self.editor.is_huge:
            follow_canvas_size(viewer, self.placement.image, before)

    def _on_camera_fitted(self, _event: Any) -> None:
        """napari fits the camera to all layers, even hidden ones and those in other units."""
        others = [one for one in user_images(self.viewer) if one is not self.image]
        is_alone = not any(one.visible and not self._units.is_lent(one) for one in others)
        if others and is_alone and self.image in self.viewer.layers:
            refit_view(self.viewer, self.image)


def _is_open(viewer: Any, annotations: Any, annotation: Any) -> bool:
    """Whether a layer still has this annotation. All three are weak references."""
    layers, known = list(getattr(viewer(), "layers", ())), annotations() or {}
    return any(known.get(owner_of(layer), False) is annotation() for layer in layers)

"""Open saved work: find its image, or say what has become of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from psygnal import Signal

from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.storage.autosave import UnsavedWork
from napari_hws.storage.folder_record import with_folder_facts
from napari_hws.storage.work import Work
from napari_hws.storage.work_file import read_with_digest
from napari_hws.widgets.compat.camera import face_space, show_whole
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.compat.rasters import LayerData, shape_of
from napari_hws.widgets.layers.label_layers import LabelLayers
from napari_hws.widgets.scene.image_layers import axis_labels, image_layers, placing
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.truth import TruthList

_JOB = "open work"
_FROM_THE_FOLDER = "This work has taken its folder's classes. To change them, open the folder."


@dataclass
class WaitingWork:
    """Saved work whose image is being looked for. `trouble` says why it was not found."""

    path: Path
    work: Work
    digest: str
    trouble: str = ""


class Reopening:
    """Looks for a work's image among the open layers, then on disk, and then asks the user.

    Work is never put on another image than its own unless the user says so.
    """

    changed = Signal()  # `waiting` or `news` has changed

    def __init__(self, scene: Scene, labels: LabelLayers, truths: TruthList) -> None:
        self._scene, self._labels, self._truths = scene, labels, truths
        self.waiting: WaitingWork | None = None
        self.news = ""  # what the user should know of the work that was opened
        #: Gives work the classes, sets and pixel size of the open folder, if its image is in one.
        self.fit_to_folder: Callable[[Work], Work] = lambda work: work
        scene.layers_changed.connect(self._on_layers)

    def open(self, path: Path) -> None:
        self._run(partial(read_with_digest, path), lambda read: self.take(path, *read))

    def take(self, path: Path, work: Work, digest: str) -> None:
        """Go on with work that has been read from `path`."""
        self.dismiss()
        waiting = self.waiting = WaitingWork(path.absolute(), work, digest)
        self._among_layers(waiting, partial(self.look_in, ()))

    def look_in(self, paths: tuple[Path, ...]) -> None:
        """Look for the waiting work's image in these files, or else where the work says."""
        waiting = self.waiting
        assert waiting is not None

        def find() -> tuple[Source | None, str, list[LayerData]]:
            source, trouble = waiting.work.find_image(waiting.path, paths)
            return source, trouble, image_layers(source) if source else []

        def take(found: tuple[Source | None, str, list[LayerData]]) -> None:
            source, waiting.trouble, layers = found
            if source is not None:
                self._scene.choose_image(self._scene.add_raster(source.image, layers))
            if not waiting.trouble:
                self.use_image_in_sight()
            self.changed.emit()

        self._run(find, take)

    def use_image_in_sight(self) -> None:
        """Put the waiting work on the image in sight, whether or not it was made on that."""
        waiting, scene = self.waiting, self._scene
        assert waiting is not None

        def load(work: Work) -> None:
            scene.editor.load(work, (str(waiting.path.resolve()), waiting.digest))
            before, now = waiting.work.source.image.former_path, work.source.image.path
            if before and now and now.resolve() != before.resolve():
                self.news = f"The image has moved from {before} to {now}. {self.news}"
            if work.contents.classes != waiting.work.contents.classes:
                self.news = f"{self.news} {_FROM_THE_FOLDER}".strip()
            scene.status.say(f"Opened {waiting.path.name}: {work.contents.summary}.")

        self._put_on_image_in_sight(waiting.work, load, waiting.path)

    def restore(self, copy: UnsavedWork) -> None:
        """Go on with unsaved work that was found for the image in sight."""

        def load(work: Work) -> None:
            self._scene.work.recovery.restore(copy, work)
            self._scene.status.say(f"Restored {work.contents.summary}.")

        self._put_on_image_in_sight(copy.work, load)

    def dismiss(self) -> None:
        self._scene.jobs.cancel(_JOB)
        self.waiting, self.news = None, ""
        self.changed.emit()

    def _run(self, work: Callable[[], Any], on_result: Callable[[Any], object]) -> None:
        self._scene.jobs.run(_JOB, work, on_result, "Opening the work", lasting=True)

    def _on_layers(self) -> None:
        waiting = self.waiting
        if waiting is not None and waiting.trouble and not self._scene.jobs.is_running(_JOB):
            self._among_layers(waiting, self.changed.emit)

    def _among_layers(self, waiting: WaitingWork, otherwise: Callable[[], object]) -> None:
        """Open the work on the layer that shows its image, or call `otherwise` if none does."""
        scene, work = self._scene, waiting.work
        shape = work.source.view.full_shape
        layers = [one for one in scene.user_layers(Image) if shape_of(one) == shape]
        layers.sort(key=lambda one: one is not scene.image)
        rasters = {layer: scene.raster_of(layer) for layer in layers}

        def take(found: list[Image]) -> None:
            found = [layer for layer in found if layer in scene.viewer.layers]
            if len(found) > 1 and not all(rasters[layer].fingerprint.pixels for layer in found):
                waiting.trouble = (
                    f"{waiting.path.name} may belong to any of {len(found)} open images. "
                    "Choose its own in the list of images."
                )
                self.changed.emit()
            elif found:
                scene.choose_image(found[0])
                self.use_image_in_sight()
            else:
                otherwise()

        self._run(lambda: [layer for layer in layers if work.is_made_on(rasters[layer])], take)

    def ask(self, path: Path, work: Work, digest: str) -> None:
        """Ask what to do with work that has the image's name but was made on other pixels."""
        trouble = f"{path.name} was made on another image of this name."
        self.waiting = WaitingWork(path.absolute(), work, digest, trouble)
        self.changed.emit()

    def put_on_image(self, work: Work, missing: list[str], load: Callable[[Work], None]) -> None:
        """Fit the layers, camera and sliders to work on the image in sight, and call `load`.

        `work` and `missing` are what `Work.on` gave for that image.
        """
        scene, view = self._scene, work.source.view
        has_moved = scene.editor.source.transform != work.source.transform
        scene.fit_layers_to(view)
        scene.place_image(work.source.transform)
        if has_moved:
            show_whole(scene.viewer, scene.image)
        place, truths = Placement.on(scene.image, view), work.truths or ()
        held = [one.raster for one in self._truths.held]
        for raster in dict.fromkeys((*work.source.rasters[1:], *truths)):
            if scene.layer_of(raster) is None and raster not in held:
                self._add_layer(raster, work.source, raster in (work.source.mask, *truths))
        face_space(scene.viewer, place)
        if work.objects:
            place.go_to(scene.viewer, work.objects[-1].middle(view.full_shape), "space")
        first = view.to_full(view.time_point + (0,) * len(view.shape))
        place.go_to(scene.viewer, first, "time")
        self.waiting, self.news = None, ""
        if missing:
            self.news = f"It also used {' and '.join(missing)}: open and choose that again."
        load(work)
        self._labels.show()
        self.changed.emit()

    def _put_on_image_in_sight(
        self, saved: Work, load: Callable[[Work], None], path: Path | None = None
    ) -> None:
        scene, image, source = self._scene, self._scene.placement.image, self._scene.editor.source
        others = [scene.raster_of(one) for one in scene.user_layers(Image | Labels) if one != image]
        others += [one.raster for one in self._truths.held]

        def fit() -> tuple[Work, list[str]]:
            work, missing = saved.on(source.image, others)
            return with_folder_facts(work, path) if path else work, missing

        def take(found: tuple[Work, list[str]]) -> None:
            scene.choose_image(image)
            self.put_on_image(self.fit_to_folder(found[0]), found[1], load)

        self._run(fit, take)

    def _add_layer(self, raster: Raster, source: Source, is_labels: bool) -> None:
        """Add a hidden layer for a mask, channel, map or truth that came with the work."""
        own, data = raster.under(source.view)
        view = source.view if own.crop is None else source.view.uncropped
        whole = source.transform
        first = view.to_full((0,) * len(view.axes("time", "space")))
        place = replace(
            whole,
            scale=tuple(whole.scale * view.factors),
            translate=tuple(replace(whole, affine=None).to_world(first)),
        )
        for axis in reversed(range(len(view.roles))):
            place = place if view.roles[axis] in own.roles else place.without_axis(axis)
        is_labels &= not raster.rgb and np.dtype(data.dtype).kind != "f"
        options = placing(axis_labels(own), place) | {"name": raster.name, "visible": False}
        options |= {} if is_labels else {"rgb": raster.rgb}
        raster.levels = (data,)
        self._scene.add_raster(raster, [(data, options, "labels" if is_labels else "image")])

"""The choice of image at the top of a dock."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.io.work import SUFFIX
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import LayerChoice, button, form, row
from napari_hws.widgets.layers import mat_files, opening
from napari_hws.widgets.layers.sight import add_in_sight, show_alone

#: In the metadata of the sample that the `napari-hws` command opens for want of an image.
STAND_IN = "napari-hws stand-in"

_OPEN_TIP = (
    "Open a PNG, JPEG, BMP or TIFF file, with its channels, axes and pixel size, or saved work."
)


class ImageChooser(QWidget):
    """A list of the viewer's images or, while there are none, buttons that open one."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._model = dock, dock.model
        self.choice = LayerChoice("Image", "The image to work on. Each one keeps its strokes.")
        self.choice.changed.connect(dock.guarded(self._choose))
        self._form = form(self.choice)
        self.openers = [
            button("Open an image...", _OPEN_TIP, dock.guarded(self._ask_for_file)),
            *(
                button(text, tip, dock.guarded(partial(self._open, sample)))
                for text, tip, sample in (
                    ("Try a photograph", "A cup of coffee.", opening.photograph),
                    ("Try a microscopy image", "Stained glands of the colon.", opening.microscopy),
                )
            ),
        ]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        more = button("Open...", _OPEN_TIP, dock.guarded(self._ask_for_file))
        more.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._list = row(self._form.native, more)
        for widget in (self._list, *self.openers):
            layout.addWidget(widget)
        dock.listen(self._model.layers_changed, self._refresh)
        dock.listen(self._model.source_changed, self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        images, source = self._model.user_layers(Image), self._model.source
        self.choice.offer_layers(images, source and source.layer, None if source else "Choose one")
        self._list.setVisible(bool(images))
        for opener in self.openers:
            opener.setVisible(not images)

    def _choose(self) -> None:
        """Switch image and bring it into sight. An image of the same shape inherits the strokes."""
        viewer, painting, before = self._dock.viewer, self._model.painting, self._model.source
        layer = self.choice.layer(viewer)
        if layer is None:
            return
        if before is not None:
            painting.pass_strokes(before.layer, layer)
        top = max(map(viewer.layers.index, self._model.user_layers(Image)))
        if viewer.layers.index(layer) < top:
            viewer.layers.move(viewer.layers.index(layer), top + 1)
        show_alone(viewer, layer)
        try:
            self._model.choose_image(layer)
        finally:
            self._refresh()

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open an image")
        if path.lower().endswith(SUFFIX):
            if self._dock.title != "Paint":  # where the work shows, and any question about it
                self._dock.switcher.go_to("Paint")
            self._model.reopening.open(Path(path))
        elif path.lower().endswith(".mat"):
            self._open(partial(mat_files.read_layers, path))
        elif path:
            read = partial(opening.image_file, path)
            self._dock.run("open", read, self._take_file, "Opening the image")

    def _take_file(self, images: list[opening.LayerData]) -> None:
        """A user's image replaces the sample that the window began with, unless they used it."""
        model, source = self._model, self._model.source
        if source is not None and source.layer.metadata.get(STAND_IN):
            is_painted = len(model.painting.strokes(source.layer).values)
            if not (is_painted or model.objects.kept or model.cutting.can_undo):
                self._dock.viewer.layers.remove(source.layer)
                model.choose_image(None)
        add_in_sight(self._dock.viewer, images)

    def _open(self, read: Callable[[], list[opening.LayerData]]) -> None:
        add = partial(add_in_sight, self._dock.viewer)
        self._dock.run("open", read, add, "Opening the image")

"""The choice of image at the top of a dock."""

from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.annotation.work import SUFFIX
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import LayerChoice, button, form, row
from napari_hws.widgets.viewer import mat_files, opening

#: In the metadata of the sample that the `napari-hws` command opens for want of an image.
STAND_IN = "napari-hws stand-in"

_OPEN_TIP = (
    "Open a PNG, JPEG, BMP or TIFF file, with its channels, axes and pixel size, or saved work."
)


class ImageChooser(QWidget):
    """A list of the viewer's images or, while there are none, buttons that open one."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.choice = LayerChoice(
            "Image", "The image to work on. Each one has its own work and settings."
        )
        self.choice.changed.connect(dock.guarded(self._choose))
        self._form = form(self.choice)
        self.openers = [
            button("Open an image...", _OPEN_TIP, dock.guarded(self._ask_for_file)),
            *(
                button(text, tip, dock.guarded(partial(dock.open_layers, sample)))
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
        dock.listen(self._workspace.layers_changed, self._refresh)
        dock.listen(self._workspace.events.source_changed, self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        images, image = self._workspace.user_layers(Image), self._workspace.image
        self.choice.offer_layers(images, image, None if image else "Choose one")
        self._list.setVisible(bool(images))
        for opener in self.openers:
            opener.setVisible(not images)

    def _choose(self) -> None:
        try:
            if layer := self.choice.layer(self._dock.viewer):
                self._workspace.choose_image(layer)
        finally:
            self._refresh()

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open an image")
        if path.lower().endswith(SUFFIX):
            if self._dock.title != "Paint":  # where the work shows, and any question about it
                self._dock.switcher.go_to("Paint")
            self._workspace.reopening.open(Path(path))
        elif path.lower().endswith(".mat"):
            self._dock.open_layers(partial(mat_files.read_layers, path))
        elif path:
            self._dock.open_layers(partial(opening.image_file, path), self._drop_sample)

    def _drop_sample(self) -> None:
        """A user's image replaces the sample that the window began with, unless they used it."""
        image = self._workspace.image
        if image is not None and image.metadata.get(STAND_IN) and not self._dock.work.contents:
            self._dock.viewer.layers.remove(image)

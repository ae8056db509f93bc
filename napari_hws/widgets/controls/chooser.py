"""The choice of image at the top of a dock."""

from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QMenu, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.io.file_names import is_folder
from napari_hws.storage.work import SUFFIX
from napari_hws.widgets.controls.buttons import menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, LayerChoice, form, lay_out, row
from napari_hws.widgets.scene import mat_files, opening

_OPEN_TIP = "Open an image file with its channels, axes and pixel size, or saved work."
_FOLDER_TIP = "Work through a folder of images, or open a folder that is one image."


class ImageChooser(QWidget):
    """A list of the viewer's images or, while there are none, buttons that open one."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.choice = LayerChoice(
            "Image", "The image to work on. Each one has its own work and settings."
        )
        self.choice.native.setMinimumWidth(60)  # leaves a narrow dock room for its scroll bar
        self.choice.changed.connect(dock.guarded(self._choose))
        self.series = Choice("Series", "The file holds several images. Each has its own work.")
        self.series.changed.connect(dock.guarded(self._choose_series))
        self._form = form(self.choice, lined_up=False)
        self._series_form = form(self.series, lined_up=False)
        self.openers = [
            dock.button("Open an image...", _OPEN_TIP, self._ask_for_file),
            menu_button("Open a folder", _FOLDER_TIP, self._offer_folders),
            *(
                dock.button(text, tip, partial(dock.open_layers, sample))
                for text, tip, sample in (
                    ("Try a photograph", "A cup of coffee.", opening.photograph),
                    ("Try a microscopy image", "Fluorescent nuclei, drawn.", opening.microscopy),
                )
            ),
        ]
        more = (
            dock.button("Open...", _OPEN_TIP, self._ask_for_file),
            menu_button("Folder", _FOLDER_TIP, self._offer_folders),
        )
        for one in more:
            one.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._list = row(self._form.native, *more)
        lay_out(QVBoxLayout(self), self._list, self._series_form.native, *self.openers)
        workspace = self._workspace
        dock.keep_current(self._refresh, workspace.layers_changed, workspace.events.source_changed)

    def _refresh(self) -> None:
        images, image = self._workspace.user_layers(Image), self._workspace.image
        self.choice.offer_layers(images, image, None if image else "Choose one")
        self._list.setVisible(bool(images))
        raster = self._workspace.annotation and self._dock.editor.source.image
        titles = dict(raster.series_titles) if raster else {}
        # magicgui takes None for no choice.
        self.series.offer(
            {str(n): title for n, title in titles.items()}, str(raster and raster.series)
        )
        self._series_form.native.setVisible(len(titles) > 1)
        for opener in self.openers:
            opener.setVisible(not images)

    def _choose(self) -> None:
        try:
            if layer := self.choice.layer(self._dock.viewer):
                self._workspace.choose_image(layer)
        finally:
            self._refresh()

    def _choose_series(self) -> None:
        workspace, own = self._workspace, self._dock.editor.source.image
        wanted = next(n for n in own.series_titles if str(n) == self.series.value)
        self._refresh()
        for layer in workspace.user_layers(Image):
            if (raster := workspace.raster_of(layer)).path == own.path and raster.series == wanted:
                workspace.choose_image(layer)
                return
        assert own.path is not None
        self._dock.open_image(own.path, wanted)

    def _offer_folders(self, menu: QMenu) -> None:
        for text, is_one_image in (
            ("Work through its images...", False),
            ("Open slices or OME-Zarr as one image...", True),
        ):
            ask = partial(self._ask_for_folder, is_one_image=is_one_image)
            menu.addAction(text, self._dock.guarded(ask))

    def _ask_for_folder(self, *, is_one_image: bool) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder"):
            is_one_image |= not is_folder(Path(name))
            (self._dock.open_image if is_one_image else self._dock.open_folder)(Path(name))

    def _ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open an image")
        if path.lower().endswith(SUFFIX):
            if self._dock.title != "Paint":  # where the work shows, and any question about it
                self._dock.switcher.go_to("Paint")
            self._workspace.reopening.open(Path(path))
        elif path.lower().endswith(".mat"):
            self._dock.open_layers(partial(mat_files.read_layers, path))
        elif path:
            self._dock.open_image(Path(path))

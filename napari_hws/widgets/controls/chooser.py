"""The part of the bar that opens an image, and chooses the one to work on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QMenu, QWidget

from napari_hws.io.file_names import is_folder
from napari_hws.storage.work import SUFFIX
from napari_hws.widgets.controls.buttons import menu_button
from napari_hws.widgets.controls.forms import Choice, LayerChoice, lay_out
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget
from napari_hws.widgets.scene import mat_files, opening

_LIST_WIDTH = 130


class ImageChooser(QWidget):
    """The Open menu, a list of the viewer's images, and a list of the images in one file."""

    def __init__(self, bar: WorkspaceWidget) -> None:
        super().__init__()
        self._bar, self._workspace = bar, bar.workspace
        self.choice = LayerChoice(
            "Image", "The image to work on. Each one has its own work and settings."
        )
        self.choice.changed.connect(bar.guarded(self._choose))
        self.series = Choice("Series", "The file holds several images. Each has its own work.")
        self.series.changed.connect(bar.guarded(self._choose_series))
        for choice in self.choice, self.series:
            choice.native.setFixedWidth(_LIST_WIDTH)
        menu = menu_button("Open", "Open an image, saved work, a folder or a sample.", self._offer)
        lay_out(QHBoxLayout(self), menu, self.choice.native, self.series.native)
        workspace = self._workspace
        bar.keep_current(self._refresh, workspace.layers_changed, workspace.events.source_changed)

    def ask_for_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open an image")
        if path.lower().endswith(SUFFIX):
            self._workspace.reopening.open(Path(path))
        elif path.lower().endswith(".mat"):
            self._bar.open_layers(partial(mat_files.read_layers, path))
        elif path:
            self._bar.open_image(Path(path))

    @property
    def first_steps(self) -> dict[str, Callable[[], object]]:
        """What an empty window offers."""
        return {
            "Open an image...": self.ask_for_file,
            "Open a folder...": partial(self._ask_for_folder, is_one_image=False),
            "Try a photograph": partial(self._bar.open_layers, opening.photograph),
            "Try a microscopy image": partial(self._bar.open_layers, opening.microscopy),
        }

    def _offer(self, menu: QMenu) -> None:
        bar, ask_for_folder = self._bar, self._ask_for_folder
        actions: dict[str, Callable[[], object]] = {
            "An image or saved work...": self.ask_for_file,
            "A folder of images...": partial(ask_for_folder, is_one_image=False),
            "Slices or OME-Zarr as one image...": partial(ask_for_folder, is_one_image=True),
            "The sample photograph": partial(bar.open_layers, opening.photograph),
            "The sample microscopy image": partial(bar.open_layers, opening.microscopy),
        }
        for text, action in actions.items():
            menu.addAction(text, bar.guarded(action))

    def _refresh(self) -> None:
        images, image = self._workspace.user_layers(Image), self._workspace.image
        self.choice.offer_layers(images, image, None if image else "No image")
        raster = self._workspace.annotation and self._bar.editor.source.image
        titles = dict(raster.series_titles) if raster else {}
        # magicgui takes None for no choice.
        self.series.offer(
            {str(n): title for n, title in titles.items()}, str(raster and raster.series)
        )
        self.series.native.setVisible(len(titles) > 1)

    def _choose(self) -> None:
        try:
            if layer := self.choice.layer(self._bar.viewer):
                self._workspace.choose_image(layer)
        finally:
            self._refresh()

    def _choose_series(self) -> None:
        workspace, own = self._workspace, self._bar.editor.source.image
        wanted = next(n for n in own.series_titles if str(n) == self.series.value)
        self._refresh()
        for layer in workspace.user_layers(Image):
            if (raster := workspace.raster_of(layer)).path == own.path and raster.series == wanted:
                workspace.choose_image(layer)
                return
        assert own.path is not None
        self._bar.open_image(own.path, wanted)

    def _ask_for_folder(self, *, is_one_image: bool) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder"):
            is_one_image |= not is_folder(Path(name))
            (self._bar.open_image if is_one_image else self._bar.open_folder)(Path(name))

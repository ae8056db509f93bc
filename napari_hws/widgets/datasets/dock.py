"""The Data sets dock, put together from its parts."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFileDialog

from napari_hws.batch.benchmark.saved import SavedRun, read_run
from napari_hws.core.words import plural
from napari_hws.io.datasets import Dataset
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, column, plain_label, row
from napari_hws.widgets.controls.step_bar import StepBar
from napari_hws.widgets.datasets.new_run import NewRunDialog
from napari_hws.widgets.datasets.results import RunResults
from napari_hws.widgets.datasets.runner import Runner
from napari_hws.widgets.figures.truth_outlines import TruthOutlines

_NOTHING_OPEN = "Open BSDS500, GrabCut, Weizmann, or a folder with images/ and labels/."
_RUN_HEIGHT = 520  # the height that the dock needs to show a run's plot and table, in pixels


class DatasetsDock(Dock):
    """The open data set on top, and below it a run that is under way or finished."""

    title = "Data sets"
    hint = "Step through a data set with Page Up and Page Down."

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._work = self.workspace.dataset
        self.about = plain_label()
        self.split = Choice("Split", "The open data set, and its other splits if it has any.")
        self.steps = StepBar(self, self._work, "The images of the data set.")
        self.outlines = TruthOutlines(self)
        self._stepping = column(row(self.split.native, self.outlines), self.steps.native)
        self._new_run = self.button(
            "New run...", "Score hierarchies on this data set, or resume a run.", self._ask_new_run
        )
        buttons = row(
            self.button("Open data set...", "Choose the folder of a data set.", self._ask_dataset),
            self.button("Open run...", "Choose a folder that evaluate has written.", self._ask_run),
            self._new_run,
        )
        self.runner, self.results = Runner(self, self._open_run), RunResults(self)
        for part in buttons, self.about, self._stepping, self.runner:
            self.body.addWidget(part)
        self.body.addWidget(self.results, 1)
        self.body.addStretch()

        self._awaits_first_image, self._height = True, 0
        self.split.native.activated.connect(self.guarded(self._choose_split))
        self.runner.shown_or_hidden.connect(self._fit)
        self.keep_current(self._refresh, self._work.changed)

    @property
    def grows(self) -> bool:  # type: ignore[override]
        return self.results.run is not None

    def on_shown(self) -> None:
        self.outlines.set_in_front(True)
        self.workspace.cut_layers.show_for(id(self))

    def on_hidden(self) -> None:
        self.outlines.set_in_front(False)
        self.workspace.cut_layers.hide_for(id(self))

    def on_close(self) -> None:
        self.on_hidden()
        self.runner.jobs.cancel_all()
        self.cancel("run")

    def _ask_dataset(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a data set"):
            self.drop_sample()
            self._work.open(Path(name))

    def _ask_run(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open the folder of a run"):
            self._open_run(Path(name), _RUN_HEIGHT)

    def _open_run(self, folder: Path, height: int = 0) -> None:
        """Show the results in a folder. Other docks give way if this one cannot have `height`."""

        def take(run: SavedRun) -> None:
            self.results.show_run(run)
            self.bar.make_room(self, height)

        self.workspace.jobs.run(
            (id(self), "run"),
            lambda: read_run(folder),
            take,
            "Opening the run",
            for_any_picture=True,
        )

    def _fit(self) -> None:
        """Ask for another height if rows have come or gone."""
        self.body.activate()
        if (height := self.sizeHint().height()) != self._height and not self.grows:
            self._height = height
            self.bar.make_room(self)

    def _ask_new_run(self) -> None:
        assert self._work.listing is not None
        NewRunDialog(self, self._work.listing, self.runner).open()

    def _choose_split(self) -> None:
        assert self._work.listing is not None
        if (dataset := self._work.listing.dataset).split not in (None, self.split.value):
            self._work.open(dataset.folder, self.split.value)
        self.focus_canvas()

    def _refresh(self) -> None:
        listing = self._work.listing
        self._stepping.setVisible(listing is not None)
        self._new_run.setEnabled(listing is not None)
        self.about.setText(_NOTHING_OPEN if listing is None else _left_out(listing.dataset))
        self.about.setVisible(bool(self.about.text()))
        if listing is not None:
            dataset = listing.dataset
            titles = {one: f"{dataset.folder.name} {one}".strip() for one in dataset.splits or [""]}
            self.split.offer(titles, dataset.split or "")
            self.steps.refresh()
        self._fit()
        if self._awaits_first_image and self._work.in_sight:
            self._awaits_first_image = False
            self.outlines.setChecked(True)


def _left_out(dataset: Dataset) -> str:
    """A note on the files that have no partner, if there are any."""
    if not dataset.unpaired:
        return ""
    first, n_more = Path(dataset.unpaired[0]).name, len(dataset.unpaired) - 1
    others = f" and {plural(n_more, 'other file')}" if n_more else ""
    return f"Left out for want of an image or a truth: {first}{others}."

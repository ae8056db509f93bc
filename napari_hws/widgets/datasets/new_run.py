"""The dialog that asks what a run should score."""

from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
)

from napari_hws.batch.benchmark.plan import BOUNDARIES, OBJECTS, REGIONS, Request
from napari_hws.batch.benchmark.saved import SUMMARY
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.io import datasets
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, confirm, labelled, plain_label, row
from napari_hws.widgets.controls.tick_list import TickList
from napari_hws.widgets.datasets.runner import Runner
from napari_hws.widgets.workspace.dataset_work import UCM, Listing

#: The groups of measures on offer. The first is what `evaluate` chooses for the data set.
_MEASURES = {
    (): "Those that suit the data set",
    (BOUNDARIES,): "Boundaries",
    (REGIONS,): "Regions",
    (BOUNDARIES, REGIONS): "Boundaries and regions",
    (OBJECTS,): "Objects from markers",
}


class NewRunDialog(QDialog):
    """The options of `evaluate` that matter most. It starts with the choices of the last run."""

    def __init__(self, dock: Dock, listing: Listing, runner: Runner) -> None:
        super().__init__(dock)
        dataset = self._dataset = listing.dataset
        self._runner = runner
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"New run on {dataset.folder.name} {dataset.split or ''}".strip())
        last, folder = runner.last or (None, "")
        if last is None or (last.dataset, last.split) != (dataset.folder, dataset.split or "test"):
            last, folder = Request(dataset.folder), ""

        self.gradient = Choice("Gradient", "What the hierarchies are built on.")
        titles = {name: kind.title for name, kind in GRADIENTS.items()}
        titles |= {UCM: "None: score the ucm2 files"} if listing.ucms else {}
        self.gradient.offer(titles, UCM if last.ucm else [*last.gradients, "auto"][0])
        self.hierarchies = TickList()
        ticks = [name in (last.hierarchies or PAPER_HIERARCHIES) for name in HIERARCHIES]
        self.hierarchies.show_names([kind.title for kind in HIERARCHIES.values()], ticks)
        self.measures = Choice("Measures", "Objects need a truth of object and background.")
        has_objects = dataset.layout != datasets.BSDS
        offered = {",".join(k): v for k, v in _MEASURES.items() if has_objects or OBJECTS not in k}
        self.measures.offer(offered, ",".join(last.measures))
        self.limit = QSpinBox()
        self.limit.setRange(1, len(dataset.cases))
        self.limit.setValue(last.limit or len(dataset.cases))
        self.limit.setSuffix(f" of {len(dataset.cases):,}")
        self.limit.setToolTip("Only the first so many images are scored.")
        self.folder = QLineEdit(str(folder))
        self.folder.setPlaceholderText("For the results")
        self.folder.setToolTip("Scores that this folder holds already are not computed again.")
        choose = button("Choose...", "Choose or make a folder.", self._ask_folder)
        self.problem = plain_label()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        fields = labelled(
            Gradient=self.gradient.native,
            Hierarchies=self.hierarchies,
            Measures=self.measures.native,
            Images=self.limit,
            Folder=row(self.folder, choose),
        )
        layout = QVBoxLayout(self)
        for part in fields, self.problem, buttons:
            layout.addWidget(part)
        self.setMinimumWidth(480)

        buttons.accepted.connect(self._start)
        buttons.rejected.connect(self.reject)
        self.gradient.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.hierarchies.setEnabled(self.gradient.value != UCM)

    def _ask_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a folder for the results"):
            self.folder.setText(name)

    def _start(self) -> None:
        try:
            request, folder = self._request(), Path(self.folder.text().strip()).expanduser()
            if not folder.is_absolute():
                raise InputError("Choose a folder for the results, or type its whole path.")
            if folder.resolve().is_relative_to(self._dataset.folder.resolve()):
                raise InputError("Choose a folder outside the data set.")
            question = f"Replace the summary and report in {folder.name}? Its scores are reused."
            if not (folder / SUMMARY).exists() or confirm(self, "The folder has a run", question):
                self._runner.start(request, folder)
                self.accept()
        except InputError as error:
            self.problem.setText(str(error))

    def _request(self) -> Request:
        dataset, is_ucm = self._dataset, self.gradient.value == UCM
        pairs = zip(HIERARCHIES, self.hierarchies.ticks(), strict=True)
        names = [name for name, is_ticked in pairs if is_ticked]
        if not (names or is_ucm):
            raise InputError("Tick at least one hierarchy.")
        return Request(
            dataset.folder,
            hierarchies=() if is_ucm else names,
            gradients=() if is_ucm else [self.gradient.value],
            ucm=datasets.own_ucm_folder(dataset) if is_ucm else None,
            measures=list(filter(None, self.measures.value.split(","))),
            split=dataset.split or "test",
            limit=self.limit.value() if self.limit.value() < len(dataset.cases) else None,
        )

"""Fixtures for the docks. `window` has a real canvas; `viewer` has none and is much quicker."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager
from qtpy.QtCore import QCoreApplication, QEvent, QSettings
from widgets.user import Mouse, close_docks, settle

from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_teardown():
    """Qt destroys a test's widgets only in an event loop. Until then they hold their viewer."""
    try:
        return (yield)
    finally:
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture(autouse=True)
def _own_preferences(tmp_path):
    """Neither read nor change what the developer's own window remembers."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))


@pytest.fixture(autouse=True)
def _no_hurry(monkeypatch):
    """Whether a stroke is followed at once must not depend on how busy the machine is."""
    monkeypatch.setattr("napari_hws.annotation.results.DIRECT_SECONDS", 600)


@pytest.fixture(autouse=True)
def _no_hidden_failure(caplog):
    """Docks log an unexpected error instead of raising it. It must still fail the test."""
    yield
    for record in caplog.get_records("call"):
        if record.name.startswith("napari_hws") and record.exc_info:
            raise record.exc_info[1]


@pytest.fixture(autouse=True, scope="session")
def _readers():
    """A real window finds napari's readers and ours by itself, but `viewer` does not."""
    PluginManager.instance().discover()


@pytest.fixture
def viewer():
    return ViewerModel()


@pytest.fixture
def open_dock(qtbot, viewer):
    """`open_dock(PaintDock)` makes a dock on `viewer`. `dock.shut()` closes it."""
    docks = []

    def open_dock(dock_class):
        docks.append(dock_class(viewer))
        qtbot.addWidget(docks[-1])
        docks[-1].workspace.jobs.wait()
        return docks[-1]

    yield open_dock
    for dock in docks:
        close_docks(dock)


@pytest.fixture
def window(qtbot):
    """A real napari window that fills a laptop's screen."""
    from napari import Viewer

    viewer = Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    yield viewer
    viewer.window.remove_dock_widget("all")
    viewer.close()


@pytest.fixture
def open_plugin_dock(window):
    """`open_plugin_dock("Paint")` opens a dock in `window`, as the Plugins menu does."""

    def open_plugin_dock(name):
        _, dock = window.window.add_plugin_dock_widget("napari-hws", name)
        dock.workspace.jobs.wait()
        return dock

    return open_plugin_dock


@pytest.fixture
def mouse(window):
    return Mouse(window)


@pytest.fixture
def squares():
    """A dark 48x64 picture with a red square at [12:36, 8:28] and a blue one at [12:36, 36:56]."""
    image = np.full((48, 64, 3), 20, np.uint8)
    image[12:36, 8:28] = 220, 40, 40
    image[12:36, 36:56] = 40, 80, 220
    return image


@pytest.fixture
def folder(tmp_path, squares):
    folder = tmp_path / "Zellen ä 細胞 [1]"
    folder.mkdir()
    tifffile.imwrite(folder / "image.tif", squares)
    return folder


@pytest.fixture
def new_window(qtbot):
    """`new_window(path)` is the Paint dock of a further viewer, with an image or saved work."""
    docks, viewers = [], []

    def new_window(path):
        viewers.append(ViewerModel())
        docks.append(dock := PaintDock(viewers[-1]))
        qtbot.addWidget(dock)
        if path.suffix == ".hws":
            dock.workspace.reopening.open(path)
        else:
            add_in_sight(dock.viewer, opening.image_file(path))
        settle(dock)
        return dock

    yield new_window
    for dock in docks:
        close_docks(dock)


@pytest.fixture
def compare(open_dock):
    """Opens the dock with a gradient that needs no workspace, and shows the grid."""

    def compare(gradient="rgb", panels=5):
        dock = open_dock(CompareDock)
        dock.work.change(gradient=gradient, min_area=0)
        for row in dock.panels.rows[: 5 - panels]:
            row.remove.click()
        dock.toggle.click()
        settle(dock)
        return dock

    return compare

"""What a user reads and picks in the docks' lists of hierarchies and truths."""

from unittest.mock import patch

from qtpy.QtCore import Qt
from qtpy.QtGui import QAction
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLineEdit, QSpinBox
from widgets.user import settle

from napari_hws.widgets.compare.add_menu import CombineDialog
from napari_hws.widgets.figures.dialog import FigureDialog
from napari_hws.widgets.scores.current_scores import ScoreTable


def click(dock, control):
    control.click()
    settle(dock)


def entries_of(choice):
    """The texts in a drop-down list."""
    return [choice.native.itemText(row) for row in range(choice.native.count())]


def pick(dock, choice, text):
    """Choose the entry of a drop-down list that reads `text`."""
    choice.native.setCurrentIndex(entries_of(choice).index(text))
    settle(dock)


def open_mat(dock, path):
    """Drop a MATLAB file on the window. Returns its layers."""
    layers = dock.viewer.open(path, plugin="napari-hws")
    settle(dock)
    return layers


def panel_names(compare):
    """The names in Compare's list of panels."""
    return [row.choose.text() for row in compare.panels.rows]


def _row_of(compare, name):
    return compare.panels.rows[panel_names(compare).index(name)]


def choose_panel(compare, name):
    click(compare, _row_of(compare, name).choose)


def remove_panel(compare, name):
    click(compare, _row_of(compare, name).remove)


def menu_of(button):
    """Open a button's menu. Returns its entries by their texts."""
    button.menu().aboutToShow.emit()
    return {action.text(): action for action in button.menu().actions()}


def add_panel(compare, text):
    menu_of(compare.add.button)[text].trigger()
    settle(compare)


def add_ucm2(compare, path):
    with patch.object(QFileDialog, "getOpenFileName", return_value=(str(path), "")):
        add_panel(compare, "From a ucm2 file...")


def add_combination(compare, how, *names):
    add_panel(compare, "Combination...")
    dialog = compare.findChildren(CombineDialog)[-1]
    for box in dialog.parts.values():
        box.setChecked(box.text() in names)
    dialog.hows[how].click()
    click(compare, dialog.ok)


def show_curves(scores):
    scores.tabs.setCurrentWidget(scores.curves)
    settle(scores)


def ranked(scores):
    """The hierarchies that Scores has scored, the best first."""
    return [row.title for row in scores.curves.ranking.rows if row.scores]


def listed_in_scores(scores):
    return [row.title for row in scores.curves.ranking.rows]


def tick_hierarchy(scores, name, is_ticked=True):
    state = Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked
    scores.curves.ranking.item(listed_in_scores(scores).index(name), 0).setCheckState(state)
    settle(scores)


def click_curve(scores, name, point):
    """Click a point of the curve that has this name in a saved legend. Returns the curve."""
    curve = curves_in(scores)[name]
    scores.curves.plot.picked.emit(curve, point)
    settle(scores)
    return curve


def truths_in(scores):
    """Whether each entry of Scores' list of truths is ticked, by its text."""
    ticks = scores.form.list
    return {ticks.item(row).text(): is_ticked for row, is_ticked in enumerate(ticks.ticks())}


def tick_truth(scores, name, is_ticked=True):
    state = Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked
    scores.form.list.item(list(truths_in(scores)).index(name)).setCheckState(state)
    settle(scores)


def save_with(dock, control, path):
    """Click a button or an entry of a menu, and give this name to the dialog that it opens."""
    with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
        (control.trigger if isinstance(control, QAction) else control.click)()
    settle(dock)


def panel_scores(compare):
    """The heading of the scores in Compare's list of panels, and the scores."""
    return compare.panels.score_heading.text(), [row.score.text() for row in compare.panels.rows]


def object_in(compare, name):
    """The layer with the object and the strokes, in the panel of this name."""
    return compare.viewer.layers[f"{name} object"]


def type_ignored(dock, text):
    """Type into the dock's Ignore box, and press Enter."""
    QTest.keyClick(box := ignore_box(dock), Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    settle(dock)


def ignore_box(dock):
    [box] = (one for one in dock.findChildren(QLineEdit) if "undecided" in one.toolTip())
    return box


def open_truth(scores, path):
    with patch.object(QFileDialog, "getOpenFileName", return_value=(str(path), "")):
        click(scores, scores.form.open)


def open_figure(compare):
    """Click Export figure. Returns the dialog."""
    click(compare, compare.export)
    return compare.findChildren(FigureDialog)[-1]


def shown_scores(scores, title):
    """The values in the table "Objects" or "Cut" of Scores, by the keys of their measures."""
    [table] = (one for one in scores.findChildren(ScoreTable) if one.title == title)
    return table.values


def curves_in(scores):
    """The curves in the plot, by their names in a saved legend."""
    return {curve.name: curve for curve in scores.curves.plot.curves}


def export_entry(scores, text):
    """An entry of the menu Export, beside the plot."""
    return menu_of(scores.curves.export)[text]


def contours_in(compare, name):
    """The layer of contours in the panel of this name."""
    return compare.canvas.layers[panel_names(compare).index(name)].contours.layer


def region_counts(compare):
    return [row.count.text() for row in compare.panels.rows]


def type_regions(dock, count):
    """Type a number of regions in Compare or in Cuts."""
    [box] = (one for one in dock.findChildren(QSpinBox) if "regions" in one.toolTip())
    box.setValue(count)
    settle(dock)

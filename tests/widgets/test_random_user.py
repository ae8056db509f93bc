"""Random actions in the real window lose no work, and end in what a fresh computation gives.

HWS_STRESS_SEEDS="100 150" tries other seeds. A failure prints what the user did.
"""

import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from fresh import refined
from napari.layers import Image
from qtpy.QtWidgets import QColorDialog, QFileDialog, QInputDialog, QMessageBox
from widgets.random_user import DOCKS, RandomUser
from widgets.user import calm

import napari_hws as hws
from napari_hws.core.errors import InputError
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.segmentation.imported import working_hierarchy
from napari_hws.segmentation.stages import Stages, start_live
from napari_hws.storage.autosave import find_unsaved
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.objects import ObjectsDock
from napari_hws.widgets.scores import ScoresDock

SEEDS = range(*map(int, os.environ.get("HWS_STRESS_SEEDS", "1").split()))


def work_of(workspace):
    """The contents of each open image's annotation."""
    return {work: work.editor.contents for work in workspace._annotations.values()}


def assert_nothing_is_lost(before, after):
    for work in before.keys() & after.keys():
        assert (before[work].strokes, before[work].objects) == (
            after[work].strokes,
            after[work].objects,
        )


def assert_a_crash_would_lose_nothing(work):
    if not work.editor.file.holds(work.editor.contents):
        copies = [copy.work.contents for copy in find_unsaved(work.editor.source.image, None)]
        sizes = [(len(one.strokes), len(one.objects), len(one.cuts)) for one in copies]
        assert (
            len(work.editor.contents.strokes),
            len(work.kept),
            len(work.editor.contents.cuts),
        ) in sizes


def fresh_objects(work, time_point, tree=None):
    source, settings = work.editor.source.seen(time_point=time_point), work.settings
    picture, _ = source.read()
    if tree is None:
        tree, _ = working_hierarchy(
            Stages(picture), source.view, settings, work.editor.builds.imported
        )
    else:  # that of a panel in Compare
        settings = replace(settings, method="algorithm1")
    live = start_live(tree, picture, settings)
    view, contents = source.view, work.editor.contents
    if live.refinement is not None:
        return refined(live, contents.strokes, view, LazyLabels(view, contents.objects)[...])
    live.update(LazyLabels(view, contents.strokes)[...])
    return live.labels


def assert_painting_is_fresh(workspace):
    work, labels, spread = workspace.work, workspace.labels, workspace.placement.spread
    for view in work.view.each_time_point():
        with suppress(InputError):  # this time point's mask is empty
            is_free = LazyLabels(view, work.kept)[...] == 0
            expected = fresh_objects(work, view.time_point) * is_free
            found = LazyLabels(view, workspace.editor.results.found(view.time_point))
            np.testing.assert_array_equal(found, expected)
            if view == work.view:
                np.testing.assert_array_equal(labels.result.layer.data, spread(expected))
    markers = LazyLabels(work.view, work.editor.contents.strokes)[...]
    np.testing.assert_array_equal(labels.markers.layer.data, spread(markers))
    if work.kept:
        kept = LazyLabels(work.view, work.kept, all_times=True)[...]
        shown = labels.objects.layer.data
        at_once = spread(kept[work.view.time_point])
        np.testing.assert_array_equal(shown, kept if isinstance(shown, LazyLabels) else at_once)


def assert_panels_are_fresh(workspace, comparison):
    stages = Stages(workspace.editor.source.read()[0])
    for panel in comparison.panels if comparison.is_on else ():
        if (built := comparison.built(panel)) and built.resolved:
            tree = stages.hierarchy(panel.blueprint(workspace.settings))
            np.testing.assert_array_equal(built.tree.saliency().values, tree.saliency().values)
            markers = workspace.work.markers
            if comparison.look.objects and markers.any():
                expected = np.where(
                    markers,
                    markers,
                    fresh_objects(workspace.work, workspace.work.view.time_point, tree),
                )
                np.testing.assert_array_equal(comparison.objects[built.tree].shown, expected)


def assert_scores_are_fresh(workspace, dock):
    if dock.truth.layers and not dock.form.hint.text():
        truths = [
            workspace.raster_of(layer).read(workspace.work.view)[..., 0]
            for layer in dock.truth.layers
        ]
        expected = hws.scores(workspace.cut.labels(), truths, ["bce"], mask=workspace.picture.mask)
        assert dock.current.cut.values["bce"] == pytest.approx(expected["bce"])


def assert_all_is_fresh(user):
    """Press only what the window offers for going on after a cancel."""
    workspace = user.workspace
    for kind in DOCKS:
        if kind not in user.docks:
            user.open(kind)
    workspace.jobs.wait()
    if workspace.annotation and workspace.editor.is_stalled:
        workspace.editor.resume()
        workspace.jobs.wait()
    if (comparison := user.docks[CompareDock].comparison).stalled:
        comparison.resume()
    workspace.labels.show()
    workspace.tools.take(workspace.tools.brush)
    workspace.jobs.wait()
    if workspace.annotation is None:
        assert not workspace.user_layers(Image)
        user.add_image()
    elif workspace.hierarchy is None:
        with pytest.raises(InputError):
            fresh_objects(workspace.work, workspace.work.view.time_point)
    else:
        assert workspace.work.view.time_point == workspace.placement.time_point_in(user.viewer.dims)
        assert_a_crash_would_lose_nothing(workspace.work)
        assert_painting_is_fresh(workspace)
        assert_panels_are_fresh(workspace, comparison)
        assert_scores_are_fresh(workspace, user.docks[ScoresDock])
        rows = user.docks[ObjectsDock].table.content.rows
        assert {row.kept for row in rows} == set(workspace.work.kept)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_actions_in_all_docks(window, open_plugin_dock, seed, monkeypatch, tmp_path, caplog):
    # All docks stay in sight, so that every control is used.
    monkeypatch.setattr("napari_hws.widgets.controls.sides.crowded_out", lambda *_: [])
    user = RandomUser(window, open_plugin_dock, seed)

    def answer(_parent, _title, suggested="", _kinds=""):
        return user.answer_dialog(tmp_path, suggested)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", answer)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", answer)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "")
    monkeypatch.setattr(QFileDialog, "exec", lambda _: False)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (f"{text}+", True))
    monkeypatch.setattr(QColorDialog, "getColor", lambda colour, _: colour.darker())
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (4, True))
    try:
        for step in range(1, 41):
            action, before = user.pick(user.edits + user.others), work_of(user.workspace)
            was_idle = user.workspace.jobs.idle
            user.do(action)
            for record in caplog.records:
                if record.exc_info:
                    raise record.exc_info[1]
            if action in user.others and was_idle:
                assert_nothing_is_lost(before, work_of(user.workspace))
            if step % 20 == 0:
                calm(window)
                assert_all_is_fresh(user)
    finally:
        print("; ".join(user.log))

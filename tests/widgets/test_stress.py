"""Random things that a user might do lose no work, and end in what a fresh computation gives.

HWS_STRESS_SEEDS="100 150" tries other seeds. A failure prints what the user did.
"""

import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QInputDialog
from widgets.random_user import DOCKS, RandomUser

import napari_hws as hws
from napari_hws.core.errors import InputError
from napari_hws.io.work import read_work
from napari_hws.pipeline import Stages
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.controls.switcher import Switcher
from napari_hws.widgets.layers.placement import Placement
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock

SEEDS = range(*map(int, os.environ.get("HWS_STRESS_SEEDS", "2").split()))


def work_of(model):
    """The strokes and the kept objects of each open image."""
    return {
        layer: (model.painting.strokes(layer), model.objects.history_of(layer).shelf.objects)
        for layer in model.user_layers(Image)
    }


def assert_nothing_is_lost(before, after):
    for layer in before.keys() & after.keys():
        (strokes, kept), (strokes_now, kept_now) = before[layer], after[layer]
        assert kept == kept_now
        assert not len(strokes.values) or strokes.equals(strokes_now)


def assert_a_crash_would_lose_nothing(model):
    model.saving.unsaved.wait()
    for layer, (strokes, kept) in work_of(model).items():
        record = model.saving.record_of(layer)
        # A layer that got pixels of another shape has a copy only once it is worked on again.
        copy, is_current = record.draft.path, model.source and layer is model.source.layer
        if (kept or len(strokes.values)) and (copy or is_current):
            work = read_work(copy) if copy and copy.exists() else record.saved
            assert work.strokes.equals(strokes) and len(work.objects) == len(kept)


def fresh_objects(model, source, tree=None):
    picture, settings = source.read(), model.settings
    tree = tree or Stages(source.read_boundaries() or picture).hierarchy(settings)
    live = hws.LiveSegmentation(tree, settings.method, picture.without_alpha, settings.frame)
    live.update(model.painting.sheet.markers[source.frame])
    return live.labels


def assert_painting_is_fresh(model):
    source, painting = model.source, model.painting
    kept = source.canvas.labels(model.objects.kept)
    shown = model.objects.layer.labels
    assert np.array_equal(shown, kept) if shown is not None else not kept.any()
    for frame in np.ndindex(source.sizes("time")):
        if frame == source.frame or model.outside_name is None:
            outside, expected = model.hierarchy if model.outside_name else None, 0
            with suppress(InputError):  # this frame's mask is empty
                expected = fresh_objects(model, replace(source, frame=frame), outside)
            np.testing.assert_array_equal(painting.results[frame], expected * (kept[frame] == 0))
    spread = Placement(source, all_frames=True).spread
    np.testing.assert_array_equal(painting.layers.result.data, spread(painting.results))
    np.testing.assert_array_equal(painting.layers.markers.data, spread(painting.sheet.markers))


def assert_cells_are_fresh(model, comparison):
    stages = Stages(model.source.read_boundaries() or model.source.read())
    for cell in comparison.cells if comparison.is_on else ():
        if (built := comparison.built(cell)) and built.resolved:
            tree = stages.hierarchy(cell.recipe(model.settings))
            np.testing.assert_array_equal(built.tree.saliency().values, tree.saliency().values)
            markers = model.painting.markers
            if comparison.look.objects and markers.any():
                expected = np.where(markers, markers, fresh_objects(model, model.source, tree))
                np.testing.assert_array_equal(comparison.objects.of(built.tree).shown, expected)


def assert_scores_are_fresh(model, dock):
    if dock.truth.layers and not dock.truth.hint.text():
        truths = [model.source.read_layer(layer) for layer in dock.truth.layers]
        expected = hws.scores(model.cut.labels(), truths, ["bce"], mask=model.picture.mask)
        assert dock.present.cut.values["bce"] == pytest.approx(expected["bce"])


def assert_all_is_fresh(user):
    """Press only what the window offers for going on after a cancel."""
    model = user.model
    for kind in DOCKS:
        if kind not in user.docks:
            user.open(kind)
    model.jobs.wait()
    if model.stalled:
        model.resume()
        model.jobs.wait()
    if (comparison := user.docks[CompareDock].comparison).stalled:
        comparison.resume()
    model.painting.show()
    model.jobs.wait()
    assert_a_crash_would_lose_nothing(model)
    if model.source is None:
        assert not model.user_layers(Image)
        user.add_image()
    elif model.hierarchy is None:
        with pytest.raises(InputError):
            fresh_objects(model, model.source)
    else:
        assert model.source == model.source.at(user.viewer.dims.point)
        assert_painting_is_fresh(model)
        assert_cells_are_fresh(model, comparison)
        assert_scores_are_fresh(model, user.docks[ScoresDock])
        rows = user.docks[PaintDock].objects.table.content.rows
        assert {row.kept for row in rows} == set(model.objects.kept)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_actions_in_all_docks(viewer, open_dock, seed, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(Switcher, "go_to", lambda *_: None)  # it needs a real window
    user = RandomUser(viewer, open_dock, seed)

    def answer(_parent, _title, suggested="", _kinds=""):
        return user.answer_dialog(tmp_path, suggested)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", answer)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", answer)
    monkeypatch.setattr(QFileDialog, "exec", lambda _: False)
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (4, True))
    try:
        for step in range(1, 81):
            action, before = user.pick(user.edits + user.others), work_of(user.model)
            was_idle = user.model.jobs.idle
            user.do(action)
            for record in caplog.records:
                if record.exc_info:
                    raise record.exc_info[1]
            if action in user.others and was_idle:
                assert_nothing_is_lost(before, work_of(user.model))
            if step % 20 == 0:
                assert_all_is_fresh(user)
    finally:
        print("; ".join(user.log))

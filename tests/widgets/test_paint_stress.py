"""Random things that a user might do end in the result that a fresh computation gives."""

import os

import numpy as np
import pytest
from napari.layers import Image
from widgets.user import press, settle

from napari_hws.pipeline import Stages
from napari_hws.widgets.paint import PaintDock


class RandomUser:
    def __init__(self, viewer, open_dock, seed):
        self.viewer, self.open_dock, self.rng = viewer, open_dock, np.random.default_rng(seed)
        self.add_image()
        self.dock = open_dock(PaintDock)
        self.model = self.dock.model

    def pick(self, items):
        items = list(items)
        return items[self.rng.integers(len(items))] if items else None

    def add_image(self):
        self.viewer.add_image(self.rng.random(self.pick([(12, 14), (9, 9), (3, 12, 14)])))

    def paint(self):
        if (layer := self.model.painting.layers.markers) is not None:
            layer.brush_size = 2
            layer.paint(self.rng.integers(layer.data.shape), self.pick(range(4)))

    def undo(self):
        if (layer := self.model.painting.layers.markers) is not None:
            self.pick([layer.undo, layer.redo])()

    def press_key(self):
        press(self.viewer, self.pick(["T", "N", "Shift-C"]))

    def change_layer(self):
        if (layer := self.pick(self.viewer.layers)) is not None:
            name, value = self.pick([("name", "a"), ("visible", not layer.visible)])
            setattr(layer, name, value)

    def delete_layer(self):
        if (layer := self.pick(self.viewer.layers)) is not None:
            self.viewer.layers.remove(layer)

    def replace_pixels(self):
        if (layer := self.pick(self.model.user_layers(Image))) is not None:
            layer.data = self.rng.random(np.add(layer.data.shape, self.pick([0, 1])))

    def move_slider(self):
        self.viewer.dims.set_current_step(0, self.pick(range(3)))

    def choose(self):
        dock = self.dock
        lists = [dock.chooser.choice, dock.hierarchy.hierarchy, dock.method.frame]
        if self.model.source is not None:
            lists += [dock.source.axes[0].role, dock.source.mask, dock.source.boundaries]
        choice = self.pick(lists)
        if choice.choices:
            choice.value = self.pick(choice.choices)

    def crop(self):
        if self.model.source is not None:
            self.dock.source.axes[1].stop.value = self.pick([0, 5, 8])

    def reopen(self):
        self.dock.shut()
        self.pick([self.paint, self.delete_layer, self.replace_pixels])()
        self.dock = self.open_dock(PaintDock)

    def act(self):
        often = [self.paint, self.paint, self.choose, self.undo, lambda: settle(self.dock)]
        rarely = [self.add_image, self.press_key, self.change_layer, self.delete_layer]
        rarely += [self.replace_pixels, self.move_slider, self.crop, self.reopen]
        self.pick(often * 2 + rarely)()
        if self.rng.random() < 0.7:
            self.model.jobs.deliver()


@pytest.mark.parametrize("seed", range(int(os.environ.get("HWS_STRESS_SEEDS", 2))))
def test_random_actions_end_in_the_fresh_result(viewer, open_dock, seed):
    user = RandomUser(viewer, open_dock, seed)
    for _ in range(60):
        user.act()
    if not user.model.user_layers(Image):
        user.add_image()
    settle(user.dock)
    user.dock.brushes.object.click()
    user.paint()
    settle(user.dock)
    model, source = user.model, user.model.source
    live = Stages(source.read_boundaries() or source.read()).live(model.settings)
    live.update(model.painting.markers)
    np.testing.assert_array_equal(model.painting.result, live.labels)
    assert np.shares_memory(model.painting.layers.result.data, model.painting.result)

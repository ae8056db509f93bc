"""The Compare dock on a viewer without a canvas."""

import gc
import re
import threading
import weakref

import numpy as np
import pytest
from PIL import Image
from widgets.lists import (
    add_combination,
    add_panel,
    add_ucm2,
    choose_panel,
    click,
    contours_in,
    object_in,
    panel_names,
    panel_scores,
    pick,
    region_counts,
    remove_panel,
    type_regions,
)
from widgets.user import cancel_button, go_to_frame, settle, status, stroke

import napari_hws as hws
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES, Builder
from napari_hws.core.progress import checkpoint
from napari_hws.widgets.compare import CompareDock, scoring
from napari_hws.widgets.compare.add_menu import CombineDialog
from napari_hws.widgets.compare.disagreement import FIRST_COLOUR, SECOND_COLOUR
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene.mat_files import label_file, read_layers
from napari_hws.widgets.scene.stacking import add_in_sight

FIVE = ["QFZ", "WS-Dynamics", "WS-Area", "WS-Volume", "WS-Parents (working)"]
NAMES = [title.removesuffix(" (working)") for title in FIVE]


@pytest.fixture
def noisy(squares):
    return squares + np.random.default_rng(0).integers(0, 25, squares.shape, np.uint8)


@pytest.fixture
def peers(tmp_path):
    """The folder of another method's hierarchies."""
    (tmp_path / "peer").mkdir()
    return tmp_path / "peer"


def titles(dock):
    """The titles over the grid's panels, after a check that each lies over its own contours."""
    layers, captions = dock.viewer.layers, dock.canvas.captions.shown
    if not dock.viewer.canvas.grid.enabled:
        return captions
    boxes = [indices for _, indices in dock.viewer.canvas.grid.iter_viewboxes(layers) if indices]
    for indices, caption in list(zip(boxes, captions, strict=True))[1:]:
        title = caption.title.removesuffix(" (working)").removesuffix(" (failed)")
        assert f"{title} contours" in [layers[index].name for index in indices]
    return [caption.title for caption in captions]


def notes(dock):
    """The second line of each caption, and the score in its first."""
    return [(caption.note, caption.score) for caption in dock.canvas.captions.shown]


def assert_shows(layer, image, labels, corner=None):
    """A layer is lit on the borders of a slice of labels, and dark at the pixels' centres.

    `corner` is the slice's first pixel on the image layer, whose last two axes it spans.
    """
    corner = np.zeros(image.ndim) if corner is None else np.array(corner, float)

    def lit(offset, shape):
        points = np.tile(corner, (np.prod(shape), 1))
        points[:, -2:] += np.argwhere(np.ones(shape)) + offset
        ends = [layer.world_to_data(image.data_to_world(p)) for p in corner + np.eye(image.ndim)]
        start = layer.world_to_data(image.data_to_world(corner))
        texels = np.round(start + (points - corner) @ (np.array(ends) - start)).astype(int)
        plane = layer.data[0][tuple(texels[0, :-2].tolist())][..., 2]
        return plane[texels[:, -2], texels[:, -1]].reshape(shape) > 0

    down, across = np.diff(labels, axis=0) != 0, np.diff(labels, axis=1) != 0
    assert down.any() and not lit((0, 0), labels.shape).any()
    for side in (0.49, 0.51):
        np.testing.assert_array_equal(lit((side, 0), down.shape), down)
        np.testing.assert_array_equal(lit((0, side), across.shape), across)
    assert not lit((0.45, 0), down.shape).any() and not lit((0.55, 0), down.shape).any()


def state_of(viewer):
    grid, camera = viewer.canvas.grid, viewer.scene.camera
    return (
        [(layer.name, layer.visible, layer.mode) for layer in viewer.layers],
        {layer.name for layer in viewer.layers.selection},
        (grid.enabled, grid.stride, grid.shape, grid.spacing),
        tuple(viewer.canvas.background_color),
        (camera.center, camera.zoom, viewer.dims.range, viewer.dims.point),
        (list(viewer.mouse_drag_callbacks), list(viewer.mouse_move_callbacks)),
    )


def test_one_click_shows_five_hierarchies_and_builds_nothing_twice(
    viewer, compare, noisy, monkeypatch
):
    built, build = [], Builder.build

    def counting(builder, name, min_area):
        built.append((builder, name))
        return build(builder, name, min_area)

    monkeypatch.setattr(Builder, "build", counting)
    image = viewer.add_image(noisy)
    dock = compare()
    assert titles(dock) == ["Original", *FIVE]
    choose_panel(dock, "WS-Area")
    assert titles(dock)[3:] == ["WS-Area (working)", "WS-Volume", "WS-Parents"]
    assert dock.workspace.hierarchy is dock.comparison.built(dock.comparison.panels[2]).tree
    assert [row.choose.isChecked() for row in dock.panels.rows] == [0, 0, 1, 0, 0]
    on_last_weights = [name for builder, name in built if builder is built[-1][0]]
    assert sorted(on_last_weights) == sorted(PAPER_HIERARCHIES)

    monkeypatch.undo()
    type_regions(dock, 12)
    weights = hws.edge_weights(noisy, "rgb", channel_axis=-1)
    for name, title, count in zip(PAPER_HIERARCHIES, NAMES, region_counts(dock), strict=True):
        labels = hws.build_hierarchy(weights, name).cut(regions=12)
        assert_shows(contours_in(dock, title), image, labels)
        assert count == str(labels.max())


def test_panels_appear_as_they_finish_and_a_cancel_can_be_continued(
    viewer, open_dock, noisy, monkeypatch, qtbot
):
    viewer.add_image(noisy)
    dock, gate, build = open_dock(CompareDock), threading.Event(), Builder.build
    dock.work.change(min_area=0)
    settle(dock)

    def held(builder, name, min_area):
        while name == "area" and not gate.wait(0.01):
            checkpoint()
        return build(builder, name, min_area)

    monkeypatch.setattr(Builder, "build", held)
    dock.toggle.click()
    qtbot.waitUntil(lambda: titles(dock) == ["Original", "QFZ", "WS-Dynamics"], timeout=30_000)
    click(dock, cancel_button(dock))
    gate.set()
    assert not dock.go_on.isHidden()
    click(dock, dock.go_on)
    assert titles(dock) == ["Original", *FIVE] and dock.go_on.isHidden()
    remove_panel(dock, "WS-Dynamics")
    assert titles(dock) == ["Original", "QFZ", *FIVE[2:]]


def test_gradients_and_filters_can_be_compared_and_chosen(viewer, compare):
    pixels = np.random.default_rng(1).integers(0, 255, (50, 50, 3), np.uint8)
    image = viewer.add_image(pixels)
    dock = compare(panels=1)
    dock.work.change(hierarchy="qfz")
    pick(dock, dock.variable, "Area filters")
    type_regions(dock, 10_000)
    assert titles(dock)[1:3] == ["No filter (working)", "Filter 2 px"]
    tree = hws.build_hierarchy(hws.edge_weights(pixels, "rgb", channel_axis=-1), "qfz", 16)
    assert_shows(contours_in(dock, "Filter 16 px"), image, tree.cut(regions=10_000))
    choose_panel(dock, "Filter 16 px")
    assert dock.workspace.settings.min_area == 16

    pick(dock, dock.variable, "Gradients")
    tree = hws.build_hierarchy(hws.edge_weights(pixels, "lab", channel_axis=-1), "qfz", 16)
    assert_shows(contours_in(dock, "Colour (Lab)"), image, tree.cut(regions=10_000))
    choose_panel(dock, "Colour (Lab)")
    assert dock.workspace.settings.gradient == "lab"


def test_other_hierarchies_combinations_and_files_become_panels(viewer, compare, noisy, peers):
    image = viewer.add_image(noisy)
    dock = compare(panels=2)
    type_regions(dock, 9)
    weights = hws.edge_weights(noisy, "rgb", channel_axis=-1)
    trees = {
        name: hws.build_hierarchy(weights, name, image=noisy)
        for name in ("volume", "parents", "mean", "bpt", "area")
    }
    for name in ("Mean boundary", "BPT", "Combination..."):
        add_panel(dock, name)
    assert not dock.findChild(CombineDialog).ok.isEnabled()
    add_combination(dock, "minimum", "WS-Volume", "WS-Parents")
    hws.write_ucm(peers / "<b>.mat", trees["area"])
    add_ucm2(dock, peers / "<b>.mat")
    assert titles(dock)[-2:] == ["Minimum of Volume + Parents", "<b> (peer) (working)"]

    both = hws.combine([trees["volume"], trees["parents"]], "minimum")
    for index, tree in enumerate([trees["mean"], trees["bpt"], both, trees["area"]], 2):
        name = panel_names(dock)[index]
        assert_shows(contours_in(dock, name), image, tree.cut(regions=9))
        choose_panel(dock, name)
        assert (
            dock.workspace.hierarchy.saliency().along(0).argmax()
            == tree.saliency().along(0).argmax()
        )
        assert [title.endswith("(working)") for title in titles(dock)].index(True) == index + 1
    choose_panel(dock, "WS-Parents")
    np.testing.assert_array_equal(dock.workspace.hierarchy.leaves, trees["parents"].leaves)

    hws.write_ucm(peers / "other.mat", hws.build_hierarchy(hws.edge_weights(noisy[0], "rgb")))
    add_ucm2(dock, peers / "other.mat")
    assert status(dock) == "other (peer) has shape (64, 3), but the image has (48, 64)."


def test_a_combination_is_named_after_all_its_parts(viewer, compare, noisy):
    viewer.add_image(noisy)
    dock = compare(panels=3)
    add_combination(dock, "mean", "WS-Area", "WS-Volume", "WS-Parents")
    add_combination(dock, "maximum", "WS-Area", "Mean of Area + Volume + Parents")
    assert panel_names(dock)[-1] == "Maximum of Area + (Mean of Area + Volume + Parents)"


def test_a_ucm2_file_dropped_on_the_window_joins_the_grid(viewer, compare, noisy, peers):
    image = viewer.add_image(noisy)
    tree = hws.build_hierarchy(hws.edge_weights(noisy, "lab", channel_axis=-1), "area")
    hws.write_ucm(peers / "a.mat", tree)
    dock = compare(panels=1)
    add_in_sight(viewer, read_layers(str(peers / "a.mat")))
    type_regions(dock, 6)
    assert titles(dock) == ["Original", "WS-Parents", "a (peer) (working)"]
    assert_shows(contours_in(dock, "a (peer)"), image, tree.cut(regions=6))
    click(dock, dock.toggle)
    assert viewer.layers["a (peer)"].visible


def test_a_panel_that_fails_says_why_and_spares_the_others(viewer, compare, noisy, monkeypatch):
    build = Builder.build

    def failing(builder, name, min_area):
        if name == "area":
            raise InputError("It is too large.")
        return build(builder, name, min_area)

    monkeypatch.setattr(Builder, "build", failing)
    viewer.add_image(noisy)
    dock = compare(panels=3)
    assert titles(dock) == ["Original", "WS-Area (failed)", *FIVE[3:]]
    assert status(dock) == "WS-Area: It is too large."


def test_an_object_has_the_same_colour_in_a_panel(viewer, open_dock, compare, noisy):
    viewer.add_image(noisy)
    dock = compare()
    open_dock(PaintDock)
    before = object_in(dock, "QFZ").get_color(2).tolist()
    dock.work.draw(np.s_[18:22, 15:17], 8)  # these two numbers begin with one colour
    stroke(dock, 2, (20, 12))
    settle(dock)
    on_image = viewer.layers["markers"].get_color(2).tolist()
    assert before != on_image == object_in(dock, "QFZ").get_color(2).tolist()


def test_each_panel_follows_the_brush_with_its_own_object(viewer, open_dock, compare, noisy):
    viewer.add_image(noisy)
    dock = compare()
    open_dock(PaintDock)
    assert titles(dock) == ["Original", *FIVE] and viewer.layers.selection.active.name == "markers"
    markers = viewer.layers["markers"]

    def check():
        found = []
        for name, title in zip(PAPER_HIERARCHIES, NAMES, strict=True):
            layer = object_in(dock, title)
            found.append(layer.data.tobytes())
            assert layer.visible
            np.testing.assert_array_equal(layer.data, objects_by_script(noisy, markers.data, name))
        return len(set(found))

    stroke(dock, 2, (20, 12))
    settle(dock)
    check()
    stroke(dock, 1, (30, 24))
    stroke(dock, 3, (20, 50))
    assert check() > 1, "the hierarchies must disagree for this to show anything"
    markers.undo()
    check()
    click(dock, dock.look.objects)
    assert not any(object_in(dock, name).visible for name in NAMES)
    viewer.layers.remove(markers)
    settle(dock)
    assert titles(dock) == ["Original", *FIVE]


def test_pointing_reads_the_same_place_in_every_panel(viewer, compare, noisy):
    viewer.add_image(noisy, scale=(2, 2), translate=(100, 0))
    dock = compare()
    viewer.scene.camera.zoom, viewer.mouse_over_canvas = 3, True  # the ring reaches one pixel far
    viewer.cursor.position = (100 + 2 * 20, 2 * 28)
    weights = hws.edge_weights(noisy, "rgb", channel_axis=-1)
    for name, (note, _) in zip(PAPER_HIERARCHIES, notes(dock)[1:], strict=True):
        tree = hws.build_hierarchy(weights, name)
        level = max(tree.saliency().along(axis)[19:22, 27:30].max() for axis in (0, 1))
        rank, shown = re.fullmatch(r"Rank (\d+)\S* · level (.+)", note).groups()
        assert int(rank) == tree.count_at(level)
        assert float(shown.replace(",", "")) == pytest.approx(level, rel=0.005)
    viewer.cursor.position = (0, 0)
    assert notes(dock) == [("", "")] * 6


def test_the_map_of_disagreement_follows_the_choice_and_the_cut(viewer, compare):
    # WS-Dynamics parts the narrow, bright stripe first, and WS-Area the two halves.
    stripes = np.repeat(np.array([0, 50, 250], np.uint8), (18, 18, 4))
    viewer.add_image(np.tile(stripes, (10, 1)))
    dock = compare()

    def colours_of_both_contours():
        row = viewer.layers["Disagreement contours"].data[0][160]
        return [tuple(row[32 * column, :3]) for column in (18, 36)]

    for choice, name in zip(dock.disagreement.choices, ("WS-Area", "WS-Dynamics"), strict=True):
        pick(dock, choice, name)
    assert titles(dock)[-1] == "Disagreement" and notes(dock)[-1][0] == "WS-Area and WS-Dynamics"
    (red, _, blue), (second_red, _, second_blue) = colours_of_both_contours()
    assert red > blue and second_red < second_blue
    type_regions(dock, 2)
    assert colours_of_both_contours() == [FIRST_COLOUR, SECOND_COLOUR]
    pick(dock, dock.disagreement.choices[0], "WS-Dynamics")
    assert colours_of_both_contours() == [SECOND_COLOUR, FIRST_COLOUR]
    type_regions(dock, 3)
    assert colours_of_both_contours() == [(64, 64, 64)] * 2
    for name in NAMES[:-1]:
        remove_panel(dock, name)
    assert titles(dock) == ["Original", FIVE[-1]]


WAYS_OUT = {
    "button": lambda dock: dock.toggle.click(),
    "closing": lambda dock: dock.shut(),
    "napari's grid button": lambda dock: setattr(dock.viewer.canvas.grid, "enabled", False),
    "deleting a panel": lambda dock: dock.viewer.layers.remove("WS-Volume contours"),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_leaving_gives_the_viewer_back(viewer, open_dock, compare, noisy, way):
    viewer.add_image(noisy[..., 0], visible=False)
    viewer.add_image(noisy)
    open_dock(PaintDock)
    viewer.add_points([(3, 3)]).mode = "add"
    viewer.canvas.grid.stride, viewer.scene.camera.zoom = 3, 31
    before = state_of(viewer)
    dock = compare(panels=2)
    click(dock, dock.look.over_image)
    assert titles(dock) == ["Original", *FIVE[3:]] and not viewer.layers["Points"].visible
    steps = weakref.ref(dock.comparison.built(dock.comparison.panels[0]).contours.steps)
    WAYS_OUT[way](dock)
    settle(dock)
    assert state_of(viewer) == before and not dock.comparison.is_on
    gc.collect()
    assert steps() is None


def test_other_images_and_layers_end_the_grid(viewer, compare, noisy):
    first, second = viewer.add_image(noisy), viewer.add_image(noisy[:9], rgb=False)
    dock = compare(panels=1)
    for change, hidden in (
        (lambda: dock.workspace.choose_image(first), [second]),  # as without the grid
        (lambda: viewer.add_points(), [second]),
        (lambda: viewer.layers.remove(first), []),
    ):
        assert titles(dock) == ["Original", FIVE[4]]
        change()
        settle(dock)
        assert not viewer.canvas.grid.enabled
        assert [layer for layer in viewer.layers if not layer.visible] == hidden
        assert list(viewer.layers) == dock.workspace.user_layers()
        click(dock, dock.toggle)
    assert dock.workspace.image is second
    viewer.layers.clear()
    settle(dock)
    assert not viewer.layers and not viewer.canvas.grid.enabled


def test_the_grid_gives_way_to_a_cut_but_not_to_a_rebuild(viewer, open_dock, compare, noisy):
    viewer.add_image(noisy)
    open_dock(CutsDock)
    dock = compare(panels=2)
    choose_panel(dock, "WS-Volume")
    assert titles(dock) == ["Original", "WS-Volume (working)", "WS-Parents"]
    assert sum(layer.visible for layer in viewer.layers) == 3
    dock.work.cut_at(regions=3)
    settle(dock)
    assert not viewer.canvas.grid.enabled and viewer.layers["cut"].visible


def test_a_cropped_calibrated_volume_keeps_its_sliders(viewer, open_dock, compare):
    volume = np.random.default_rng(2).random((8, 14, 16))
    spacing = (0.5, 0.1, 0.1)
    image = viewer.add_image(volume, scale=spacing, translate=(10, 200, -30))
    open_dock(CompareDock).workspace.work.change(crop=((1, 7), (2, 12), (3, 15)))
    ranges = viewer.dims.range
    dock = compare(panels=1)
    type_regions(dock, 15)
    weights = hws.edge_weights(volume[1:7, 2:12, 3:15], "rgb", spacing=spacing)
    labels, layer = (
        hws.build_hierarchy(weights).cut(regions=15),
        contours_in(dock, "WS-Parents"),
    )
    assert viewer.dims.range[0] == pytest.approx(ranges[0])
    assert_shows(layer, image, labels[3], corner=(4, 2, 3))
    image.rotate = 30
    assert_shows(layer, image, labels[3], corner=(4, 2, 3))
    image.rotate = 0

    viewer.dims.order = (2, 0, 1)
    settle(dock)
    assert viewer.dims.range[2] == pytest.approx(ranges[2])
    assert layer.data[0].shape == (6 * 160, 10 * 32, 12, 4)
    between_slices = layer.data[0][160::160, 16::32, 5, 2] > 0
    np.testing.assert_array_equal(between_slices, np.diff(labels[..., 5], axis=0) != 0)


def test_the_grid_follows_the_frames_of_a_movie_with_channels(viewer, compare):
    movie = np.random.default_rng(4).random((3, 2, 14, 16))
    image = viewer.add_image(movie, axis_labels=tuple("tcyx"))
    dock = compare(panels=1)
    type_regions(dock, 5)
    for frame in (0, 2):
        viewer.dims.set_current_step(0, frame)
        settle(dock)
        tree = hws.build_hierarchy(hws.edge_weights(movie[frame], "rgb", channel_axis=0))
        assert titles(dock) == ["Original", FIVE[4]] and viewer.dims.nsteps[:2] == (3, 2)
        assert viewer.layers["Original"].extent.world[0, 0] == frame
        layer = contours_in(dock, "WS-Parents")
        assert_shows(layer, image, tree.cut(regions=5), corner=(frame, 1, 0, 0))


def test_captions_tell_the_filter_and_the_score(
    viewer, open_dock, compare, noisy, squares, tmp_path
):
    viewer.add_image(noisy)
    dock = compare()
    dock.work.change(min_area=None)
    settle(dock)
    assert notes(dock)[1:4] == [("Area filter 2 px", "")] * 2 + [("", "")]
    truth = (squares[..., 0] == 220).astype(np.uint8)
    Image.fromarray(truth).save(tmp_path / "truth.png")
    add_in_sight(viewer, label_file(str(tmp_path / "truth.png")))
    settle(dock)
    trees = [dock.comparison.built(panel).tree for panel in dock.comparison.panels]

    def check(name, values):
        settle(dock)
        assert len(set(values)) > 1 or name == "best FB", "the panels must differ"
        assert panel_scores(dock) == (name, [f"{v:.3f}" for v in values])
        assert notes(dock)[1][1] == f"{name} {values[0]:.3f}"

    def boundary_f(regions):
        return [hws.score(tree.cut(regions=regions), truth, "fb") for tree in trees]

    check("best FB", np.max([boundary_f(regions) for regions in range(2, 12)], axis=0))
    dock.look.regions.setValue(6)
    cancel_button(dock).click()
    assert dock.panels.score_heading.isHidden(), "no score of another cut stays after a cancel"
    dock.go_on.click()
    check("FB", boundary_f(6))

    paint = open_dock(PaintDock)
    dock.work.change(method="refined")
    stroke(paint, 2, (20, 12))
    stroke(paint, 1, (30, 24))
    settle(dock)
    found = [object_in(dock, name).data == 2 for name in NAMES]
    check("F", [2 * (one & truth).sum() / (one.sum() + truth.sum()) for one in found])
    viewer.layers.remove("truth")
    settle(dock)
    assert notes(dock)[1] == ("Algorithm 1 · Area filter 2 px", "")
    assert dock.panels.score_heading.isHidden()


@pytest.mark.parametrize("ground", [(255, 235, 26), (255, 255, 255), (0, 0, 0)])
def test_a_contour_over_the_image_shows_on_any_colour(viewer, compare, ground):
    image = np.full((8, 8, 3), ground, np.uint8)
    image[:, 4:] ^= 1
    viewer.add_image(image, rgb=True)
    dock = compare(panels=1)
    click(dock, dock.look.over_image)
    rgba = contours_in(dock, "WS-Parents").data[0][100, 120:136] / 255
    seen = (rgba[:, 3:] * rgba[:, :3] + (1 - rgba[:, 3:]) * np.divide(ground, 255)).mean(axis=-1)
    assert not rgba[[0, -1], 3].any() and seen[7:9].min() - seen[[6, 9]].max() > 0.5


def objects_by_script(image, markers, hierarchy):
    """What a panel should show: the objects of Algorithm 1, under the strokes."""
    options = {"gradient": "rgb", "hierarchy": hierarchy, "min_area": 0}
    return hws.segment(image, markers, -1, "algorithm1", **options) + (markers == 1)


@pytest.mark.parametrize("painted", ["before the grid", "in the grid"])
def test_the_first_stroke_already_gives_each_panel_its_objects_score(
    viewer, open_dock, compare, squares, painted
):
    viewer.add_image(squares)
    truth = viewer.add_labels((squares[..., 0] == 220).astype(int))
    paint = open_dock(PaintDock)
    paint.workspace.truth.tick([truth])
    dock = compare(panels=1) if painted == "in the grid" else None
    stroke(paint, 2, (20, 12))
    dock = dock or compare(panels=1)
    settle(dock)
    assert panel_scores(dock) == ("F", ["1.000"])
    viewer.layers["markers"].undo()
    settle(dock)
    assert panel_scores(dock)[0] == "best FB"


def test_no_best_cut_is_sought_in_a_large_image(viewer, compare, squares, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "BEST_CUT_PIXELS", 48 * 64 - 1)
    viewer.add_image(squares)
    dock = compare(panels=1)
    Image.fromarray((squares != 20).any(axis=-1).astype(np.uint8)).save(tmp_path / "truth.png")
    add_in_sight(viewer, label_file(str(tmp_path / "truth.png")))
    settle(dock)
    assert notes(dock)[1][1] == ""
    dock.look.regions.setValue(3)
    settle(dock)
    assert panel_scores(dock) == ("FB", ["1.000"])


def test_objects_that_a_cancel_left_out_can_be_continued(viewer, open_dock, compare, squares):
    viewer.add_image(squares)
    dock = compare(panels=1)
    stroke(open_dock(PaintDock), 2, (20, 12))
    click(dock, cancel_button(dock))
    assert object_in(dock, "WS-Parents").data[30, 20] == 0 and not dock.go_on.isHidden()
    click(dock, dock.go_on)
    assert object_in(dock, "WS-Parents").data[30, 20] == 2 and dock.go_on.isHidden()


def test_panels_follow_the_eraser_undo_and_the_frames_of_a_movie(viewer, open_dock, compare, noisy):
    movie = np.stack([noisy, noisy[:, ::-1]])
    viewer.add_image(movie, rgb=True, axis_labels=tuple("tyx"))
    paint = open_dock(PaintDock)
    dock = compare(panels=2)

    def check(frame, *numbers):
        settle(dock)
        markers = viewer.layers["markers"].data[0]
        assert np.unique(markers).tolist() == [0, *numbers]
        for title, name in (("WS-Volume", "volume"), ("WS-Parents", "parents")):
            layer = object_in(dock, title)
            expected = objects_by_script(movie[frame], markers, name) if numbers else markers
            np.testing.assert_array_equal(layer.data[0], expected)
            assert not numbers or (layer.visible and layer.extent.world[0, 0] == frame)

    stroke(paint, 2, (0, 20, 12))
    stroke(paint, 3, (0, 20, 50))
    check(0, 2, 3)
    stroke(paint, 0, (0, 20, 50), size=7)
    check(0, 2)
    viewer.layers["markers"].undo()
    check(0, 2, 3)
    go_to_frame(paint, 1)
    check(1)
    stroke(paint, 4, (1, 20, 12))
    check(1, 4)
    go_to_frame(paint, 0)
    check(0, 2, 3)

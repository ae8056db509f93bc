"""The Tree dock."""

import weakref
from collections import Counter
from pkgutil import resolve_name
from statistics import mode
from types import SimpleNamespace

import numpy as np
import pytest
from napari.utils.key_bindings import coerce_keybinding
from npe2 import PluginManager
from oracles import random_weights
from qtpy.QtCore import QPointF
from widgets.user import calm, choose_entry, click_canvas, press, settle, stroke, until

import napari_hws as hws
from napari_hws.core.hierarchies.label_ranges import RangeMaxIndex
from napari_hws.widgets.compat.keys import Keys
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.layers.colours import ObjectColours
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.tree import TreeDock
from napari_hws.widgets.tree.chain import RIVAL_COLOUR, SHOWN_COLOUR
from napari_hws.widgets.tree.layout import TreeLayout

colour_of = ObjectColours().of_marker

#: Five stripes of 10 columns. The first two join at 10, the next two at 30, those four at 100,
#: and the last joins them at 115.
STRIPES = np.tile(np.repeat(np.array([0, 10, 110, 140, 255], np.uint8), 10), (20, 1))


@pytest.fixture
def explore(viewer, open_dock):
    def explore(image=STRIPES, options=(), **settings):
        viewer.add_image(image, **dict(options))
        open_dock(PaintDock)
        dock = open_dock(TreeDock)
        plain = {"gradient": "rgb", "hierarchy": "qfz", "method": "algorithm1", "frame": False}
        dock.work.change(min_area=0, **plain | settings)
        viewer.reset_view()
        settle(dock)
        return dock

    return explore


def point_at_once(dock, *position):
    for callback in dock.viewer.mouse_move_callbacks:
        if callback.__module__.startswith("napari_hws"):
            callback(
                dock.viewer,
                SimpleNamespace(position=position, is_dragging=False, view_direction=None),
            )


def point(dock, *position):
    """Move the pointer to a place in the world, and return what the dock says in the end."""
    point_at_once(dock, *position)
    settle(dock)
    return words(dock)


def colours_in(widget):
    image = widget.grab().toImage()
    return {image.pixelColor(x, y).name() for x, y in np.ndindex(image.width(), image.height())}


def words(dock):
    return " | ".join(label.text() for label in (dock.heading, dock.reason, dock.facts))


def open_tab(dock, title, step=0):
    dock.tabs.setCurrentIndex([dock.tabs.tabText(n) for n in range(5)].index(title))
    settle(dock)
    dock.player.slider.setValue(step)


def drawn(dock, name="lens"):
    """An overlay's colour, or "", for each dot, with the pixel's row and column there."""
    dock.canvas.resample()
    codes, palette, _ = dock.canvas.overlay.drawings[name]
    plane = dock.canvas.sample.plane
    rows, columns = (plane.pick(one) for one in np.indices(dock.editor.shown.shape)[-2:])
    return np.array(["", *(colour for colour, _ in palette)])[codes], rows, columns


def stripe_colours(dock, name="lens"):
    colours, rows, columns = drawn(dock, name)
    return [mode(colours[(rows == 10) & (columns == 10 * n + 5)]) for n in range(5)]


def branch_colours(dock):
    """Each branch's colour, by the stripes in its region, such as "01"."""
    leaves, view = dock.workspace.hierarchy.leaves[0, ::10], dock.view
    names = (
        "".join(str(n) for n, leaf in enumerate(leaves) if first <= leaf <= last)
        for first, last in view.branches.regions
    )
    return dict(zip(names, view.colours, strict=True))


@pytest.mark.parametrize("name", ["qfz", "area"])
def test_every_branch_is_a_region_of_the_hierarchy_at_any_zoom(rng, name):
    weights = random_weights(rng, (60, 70), ties=200, mask=rng.random((60, 70)) > 0.2)
    tree = hws.build_hierarchy(weights, name)
    nodes, layout = tree.nodes(), TreeLayout(tree, RangeMaxIndex(tree.join_levels))
    ends = np.column_stack([nodes.min(tree.leaves), nodes.max(tree.leaves)]).astype(np.int32)
    areas = dict(zip(map(tuple, ends.tolist()), nodes.area, strict=True))
    wanted, places = ends[rng.choice(len(ends) - 1, 9)], {}
    for view, some in ((0, 1), wanted[:0]), ((0, 1), wanted), ((0.4, 0.41), wanted):
        branches = layout.branches(view, some)
        regions = list(map(tuple, branches.regions.tolist()))
        assert [areas[one] for one in regions] == layout.areas(branches.regions).tolist()
        assert len(regions) < 200
        for child, parent in enumerate(branches.parents):
            if parent >= 0:
                assert (
                    regions[parent][0]
                    <= regions[child][0]
                    <= regions[child][1]
                    <= regions[parent][1]
                )
                assert branches.y[parent] <= branches.y[child]
        if view == (0, 1):
            assert set(map(tuple, some.tolist())) <= set(regions)
            for region, x in zip(regions, branches.x, strict=True):
                assert places.setdefault(region, x) == x, "no branch moves as others come"


def test_the_tree_follows_the_strokes_and_says_why_each_pixel_is_in_or_out(explore):
    dock, green, blue = explore(), colour_of(2), colour_of(1)
    assert "No marker" in point(dock, 10, 5)
    stroke(dock, 2, (3, 5))
    stroke(dock, 1, (3, 25))
    assert branch_colours(dock) == {
        **{"0": green, "1": "plain", "01": green, "2": blue, "3": "plain", "23": blue},
        **{"0123": "strong", "4": "plain", "01234": "strong"},
    }
    colours, _, columns = drawn(dock)
    assert set(columns[colours == "white"].tolist()) <= {19, 20}, "the object's one region"

    said = point(dock, 10, 15)
    assert "In object 2" in said and "by a background stroke" in said
    assert "400 pixels, from level 10 to 100" in said
    assert stripe_colours(dock, "pointed") == [SHOWN_COLOUR] * 2 + [""] * 3
    colours, rows, columns = drawn(dock, "pointed")
    orange = colours == RIVAL_COLOUR
    assert set(columns[orange & (rows > 6)].tolist()) == {39, 40}, "where the rival enters"
    assert (orange & (rows < 6) & (abs(columns - 25) < 3)).any(), "the stroke that brings it"
    assert "Background" in (said := point(dock, 10, 35)) and "a stroke of object 2" in said
    assert "Contour: level 115" in point(dock, 10, 39.4)
    said = point(dock, 10, 45)
    assert "In no object" in said and "both a stroke of object 2 and a background stroke" in said

    dock.work.undo()
    assert "No rival" in words(dock) and branch_colours(dock)["01234"] == green
    assert "takes 1 region" in point(dock, -5, 5)


def test_the_automatic_border_is_drawn_and_named_as_the_rival(explore, squares):
    dock = explore(squares, frame="auto")
    stroke(dock, 2, (20, 15))
    colours, rows, columns = drawn(dock)
    is_border = colours == colour_of(1)
    assert is_border[[0, -1]].all() and is_border[:, [0, -1]].all()
    assert not is_border[(abs(rows - 24) < 22) & (abs(columns - 32) < 30)].any()
    assert "by the image's border" in point(dock, 30, 15)
    dock.work.change(frame=False)
    assert not (drawn(dock)[0] == colour_of(1)).any()


def test_of_a_huge_image_the_border_is_that_of_the_part_in_view(explore, viewer):
    level = np.broadcast_to(np.uint8(0), (200_000, 200_000))
    dock = explore([level, level[::500, ::500]], {"contrast_limits": (0, 1)}, frame=True)
    viewer.scene.camera.zoom = 2
    until(lambda: dock.editor.shown.grid == dock.editor.view.grid)
    dock.work.paint(np.s_[100_000, 100_000], 2)
    settle(dock)
    assert "and the edge of the part in view" in point(dock, 100_000, 100_000)


def test_the_passes_rise_and_fall_to_the_result(explore, viewer):
    dock, green, blue = explore(), colour_of(2), colour_of(1)
    stroke(dock, 2, (3, 5))
    stroke(dock, 1, (3, 25))
    open_tab(dock, "Passes")
    assert stripe_colours(dock) == [green, "black", blue, "black", "black"]
    assert branch_colours(dock)["01"] == "plain" and not viewer.layers["result"].visible
    open_tab(dock, "Passes", 20)
    assert stripe_colours(dock) == ["white"] * 5 and branch_colours(dock)["1"] == "plain"
    dock.player.slider.setValue(40)
    dock.player.play.click()
    until(lambda: dock.player.slider.value() == 41)
    assert stripe_colours(dock) == [green, green, blue, blue, "white"]
    assert branch_colours(dock)["1"] == green and "Second pass" in words(dock)
    dock.shut()
    assert viewer.layers["result"].visible


def test_refinement_shows_what_it_took_from_the_proposal_and_added(explore, squares):
    dock = explore(squares, method="refined")
    stroke(dock, 2, (20, 15))
    stroke(dock, 1, (33, 25))
    stroke(dock, 2, (10, 15))
    settle(dock)
    open_tab(dock, "Refinement")
    assert "Proposed, and still in" in point(dock, 16, 12)
    assert "Removed" in point(dock, 33, 25) and "Added" in point(dock, 10, 15)
    assert "Outside" in point(dock, 20, 45)
    dock.work.change(method="algorithm1")
    assert dock.tabs.tabText(dock.tabs.currentIndex()) == "Regions"


def test_the_flood_drowns_the_small_lake_by_area_and_the_shallow_one_by_dynamics(explore):
    relief = np.tile(np.array([0] * 5 + [200] * 2 + [100] * 30, np.uint8), (10, 1))
    dock = explore(relief, gradient="boundary", hierarchy="area", sigma=0)
    open_tab(dock, "Flooding")
    assert "rank 2, by an extinction value of 60" in point(dock, 5, 2)
    assert "outlasts" in point(dock, 5, 30) and "2 minima" in words(dock)
    dock.work.change(hierarchy="dynamics")
    settle(dock)
    assert "outlasts" in point(dock, 5, 2) and "extinction value of 100" in point(dock, 5, 30)
    dock.player.slider.setValue(100)
    colours, _, _ = drawn(dock)
    assert len(set(colours.flat)) == 1 and "1 minimum" in words(dock)
    spots = sorted(dock.canvas.overlay.drawings["lens"].spots)
    assert [(one.text, one.is_filled) for one in spots] == [("1", True), ("2", False)]
    open_tab(dock, "Regions")
    assert "Extinction by dynamics: 100" in point(dock, 5, 30)


def test_keys_climb_the_chain_and_take_keeps_the_region_shown(explore, viewer):
    dock = explore(options={"scale": (2, 3), "translate": (100, 7)})
    assert "200 pixels" in point(dock, 120, 82)
    press(viewer, "K")
    press(viewer, "K")
    assert "800 pixels" in point(dock, 120, 22), "it stays while the pointer is in it"
    press(viewer, "J")
    dock.workspace.tools.pick(Tool.TAKE_REGION)
    click_canvas(viewer, (120, 22))
    settle(dock)
    np.testing.assert_array_equal(dock.work.objects > 0, STRIPES < 50)
    assert "kept object" in point(dock, 120, 25)


def test_in_a_volume_the_slice_in_view_is_explained(explore, viewer):
    dock = explore(np.stack([STRIPES] * 4))
    stroke(dock, 1, (3, 3, 25), size=1)
    stroke(dock, 2, (0, 3, 5), size=1)
    viewer.dims.set_point(0, 1)
    assert "a background stroke at 3, 3, 25" in point(dock, 1, 10, 15)
    assert stripe_colours(dock, "pointed") == [SHOWN_COLOUR] * 2 + [""] * 3
    viewer.dims.ndisplay = 3
    dock.canvas.resample()
    assert not dock.canvas.overlay.drawings and dock.view.branches is not None


def test_the_gradient_and_the_saliency_go_between_the_image_and_the_brush(explore, viewer):
    dock = explore()
    press(viewer, "Shift-H")
    settle(dock)
    assert viewer.layers[1].name == "gradient" and viewer.layers.selection.active.name == "markers"
    row = np.asarray(viewer.layers[1].data[4])[10, :, 0]  # two texels for each pixel
    assert np.flatnonzero(row).tolist() == [19, 20, 39, 40, 59, 60, 79, 80]
    assert np.argsort(row[20::20]).tolist() == [0, 2, 1, 3]
    choose_entry(dock, "Show saliency")
    dock.underlay.blend.setValue(40)
    assert (viewer.layers[1].name, viewer.layers[1].opacity) == ("saliency", 0.4)
    layer = viewer.layers[1]
    dock.work.change(hierarchy="area")
    assert not layer.visible, "it is out of date"
    settle(dock)
    assert viewer.layers[1] is layer and layer.visible
    dock.underlay.kind.value = "Gradient"
    dock.workspace.jobs.cancel_all()
    settle(dock)
    assert dock.underlay.kind.value == "Image" and layer not in viewer.layers
    choose_entry(dock, "Show saliency")
    dock.shut()
    assert "saliency" not in viewer.layers and dock.workspace.image is viewer.layers[0]


def test_the_cut_comes_forward_with_its_dock_in_the_colours_of_the_image(
    explore, open_dock, viewer
):
    dock, cuts = explore(), open_dock(CutsDock)
    dock.work.cut_at(regions=3)
    choose_entry(cuts, "Labels")
    colours, layer = branch_colours(dock), viewer.layers["cut"]
    for name, column in ("01", 5), ("23", 25), ("4", 45):
        rgb = np.round(255 * layer.get_color(layer.data[0, column])[:3]).astype(np.uint8)
        assert colours[name] == f"#{rgb.tobytes().hex()}"
    assert colours["0123"] == "plain"
    cuts.shut()
    assert dock.tabs.tabText(dock.tabs.currentIndex()) == "Regions"


def test_with_the_real_mouse_the_tree_follows_a_drag_and_the_wheel_climbs(
    window, open_plugin_dock, mouse
):
    window.add_image(STRIPES, contrast_limits=(0, 255), rotate=90, translate=(50, 0))
    paint, dock = open_plugin_dock("Paint"), open_plugin_dock("Tree")
    paint.work.change(gradient="rgb", hierarchy="qfz", method="algorithm1", frame=False, min_area=0)
    settle(dock)
    calm(window)
    window.reset_view()
    window.layers["markers"].brush_size = 1
    assert dock.window().height() <= 768 and dock.window().width() <= 1366
    dock.work.paint(np.s_[3, 25], 1)
    mouse.down((45, 3))
    mouse.move((44, 5))
    assert branch_colours(dock)["01"] == colour_of(2), "before the button is up"
    mouse.up()

    dock.workspace.tools.pick(Tool.TAKE_REGION)
    mouse.move((15, 10))
    zoom, is_pink = window.scene.camera.zoom, lambda rgb: rgb[0] > rgb[1] + 20
    assert is_pink(mouse.colour_at((25, 15))) and not is_pink(mouse.colour_at((5, 15)))
    mouse.send("click", 5)
    assert not is_pink(mouse.colour_at((25, 15))) and window.scene.camera.zoom == zoom
    mouse.send("click", 1)
    settle(dock)
    np.testing.assert_array_equal(dock.work.objects > 0, STRIPES == 140)

    dock.parentWidget().hide()
    until(lambda: dock.explorer is None)
    assert not dock.canvas.overlay.isVisible()


def test_a_crop_or_another_hierarchy_drops_what_the_pointer_was_on(explore, squares, qtbot):
    dock = explore(squares, method="refined")
    stroke(dock, 2, (20, 15))
    settle(dock)
    point(dock, 40, 60)
    dock.work.change(crop=np.s_[5:30, 5:30])
    settle(dock)
    assert "takes 1 region" in words(dock)

    dock.view.resize(400, 160)
    x, y = dock.view.places(dock.view.branches.x[0], dock.view.branches.y[0])
    dock.view.mouseMoveEvent(SimpleNamespace(position=lambda: QPointF(x, y)))
    assert "625 pixels" in words(dock)
    dock.work.change(crop=np.s_[:5, :5])
    settle(dock)
    assert SHOWN_COLOUR not in colours_in(dock.view)


@pytest.mark.parametrize("has_lake", [False, True])
def test_a_pixel_without_neighbours_holds_no_minimum(explore, has_lake):
    image = np.full((9, 9), np.nan)
    image[::2, ::2] = np.arange(25).reshape(5, 5)
    image[0, 1] = 1 if has_lake else np.nan
    dock = explore(image, hierarchy="area")
    open_tab(dock, "Flooding", 50)
    assert f"{has_lake:d} minim" in words(dock) and "no neighbour" in point(dock, 4, 4)
    drawn(dock)
    assert len(dock.canvas.overlay.drawings["lens"].spots) == has_lake


def test_the_heading_never_contradicts_the_result(explore):
    dock = explore()
    stroke(dock, 2, (3, 5))
    stroke(dock, 1, (15, 5))
    assert "takes no region" in words(dock)
    assert point(dock, 3, 5).startswith("In object 2, by your paint")
    dock.work.undo()
    stroke(dock, 1, (3, 25))
    dock.work.keep()
    stroke(dock, 3, (3, 45))
    assert point(dock, 10, 15).startswith("In a kept object")


def test_a_result_that_is_out_of_date_is_not_explained(explore, squares, monkeypatch):
    monkeypatch.setattr("napari_hws.annotation.results.DIRECT_SECONDS", 0)
    dock = explore(squares, method="refined")
    point(dock, 20, 15)
    stroke(dock, 2, (20, 15))
    point_at_once(dock, 21, 15)
    assert "In object 2" in words(dock) and "your paint" not in words(dock)
    assert "Refined leaves it out" in point(dock, 40, 60)
    stroke(dock, 2, (25, 15))  # which changes no pixel of the result
    point_at_once(dock, 40, 60)
    assert "leaves it out" not in words(dock)
    settle(dock)
    assert "Refined leaves it out" in words(dock)


def test_the_proposal_stays_while_a_stroke_is_refined_and_comes_back_with_a_hierarchy(
    explore, squares, monkeypatch, viewer
):
    dock = explore(squares, method="refined")
    open_tab(dock, "Refinement")
    assert viewer.layers["result"].visible, "without a proposal, nothing takes its place"
    stroke(dock, 2, (20, 15))
    settle(dock)
    monkeypatch.setattr("napari_hws.annotation.results.DIRECT_SECONDS", 0)
    stroke(dock, 2, (25, 15))
    assert "What refinement changed" in words(dock)
    settle(dock)
    dock.work.change(hierarchy="area")
    settle(dock)
    assert "What refinement changed" in words(dock) and not viewer.layers["result"].visible


def test_the_result_gives_way_only_to_an_overlay_that_shows(explore, viewer):
    dock = explore(np.stack([STRIPES] * 4))
    result = viewer.layers["result"]
    open_tab(dock, "Passes")
    viewer.dims.ndisplay = 3
    until(lambda: result.visible)
    viewer.dims.ndisplay = 2
    until(lambda: not result.visible)
    settle(dock)
    press(viewer, "H")
    open_tab(dock, "Regions")
    assert not result.visible, "H has hidden all overlays"
    press(viewer, "H")
    assert result.visible
    press(viewer, "H")
    open_tab(dock, "Passes")
    press(viewer, "H")
    assert not result.visible


def test_under_refined_the_overlay_leaves_the_object_in_plain_sight(explore, squares):
    dock = explore(squares, method="refined", frame="auto")
    stroke(dock, 2, (20, 15))
    settle(dock)
    point(dock, 30, 15)
    colours, rows, columns = drawn(dock, "pointed")
    assert {SHOWN_COLOUR, RIVAL_COLOUR} <= set(colours.flat)
    assert not any(colours[(rows == 30) & (columns == 15)]), "no tint"
    assert "lens" not in dock.canvas.overlay.drawings, "Refined uses neither those nor the border"
    dock.workspace.tools.pick(Tool.TAKE_REGION)
    assert "lens" in dock.canvas.overlay.drawings
    assert all(drawn(dock, "pointed")[0][(rows == 30) & (columns == 15)])


def test_a_hidden_dock_holds_nothing_of_the_hierarchy(explore):
    dock = explore(hierarchy="area")
    stroke(dock, 2, (3, 5))
    stroke(dock, 1, (3, 25))
    assert "Extinction" in point(dock, 10, 15)
    held = [weakref.ref(one) for one in (dock.explorer, dock.explorer.minima, dock.canvas.sample)]
    dock.on_hidden()
    assert [one() for one in held] == [None] * 3


def test_no_key_is_bound_twice_with_all_docks_open(viewer, open_dock, monkeypatch):
    keys, bind = [], Keys.bind

    def record(self, owner, key, *arguments, **options):
        keys.append(str(coerce_keybinding(key)))
        bind(self, owner, key, *arguments, **options)

    monkeypatch.setattr(Keys, "bind", record)
    viewer.add_image(STRIPES)
    manifest = PluginManager.instance()["napari-hws"].contributions
    commands = {one.id: one.python_name for one in manifest.commands}
    docks = [open_dock(resolve_name(commands[one.command])) for one in manifest.widgets]
    assert len(docks) == 7 and {"J", "K", "H", "Shift+H", ",", "A", "C"} <= set(keys)
    assert [key for key, count in Counter(keys).items() if count > 1] == []

"""Sets with their own recipes, cells that are grown around nuclei, and their table."""

import numpy as np
import pytest
from drawn_cells import two_stains
from drawn_movie import colony, shuffled
from models import model_of_smaller_objects
from numpy.testing import assert_array_equal
from scipy import ndimage

import napari_hws as hws

IMAGE, NUCLEI, CELLS = two_stains()


@pytest.fixture
def work():
    """Imported nuclei, and an empty set for the cells in the other channel."""
    work = hws.Annotation(IMAGE, channel_axis=0, gradient="rgb", channels=[0], diameter=16)
    work.rename_set("nuclei")
    work.import_labels(NUCLEI)
    work.use_set("cells")
    work.change(channels=[1], diameter=40)
    return work


def in_use(work):
    return work.view.channels, work.settings.diameter, work.settings.model is not None


def test_each_set_remembers_its_own_through_undo_renaming_and_saving(work, tmp_path):
    work.change(model=model_of_smaller_objects())
    work.grow("nuclei", distance=3)
    work.use_set("nuclei")
    assert in_use(work) == ((0,), 16, False)
    work.rename_set("DNA")
    work.save(tmp_path / "a.hws")
    work.undo(), work.undo()
    assert in_use(work) == ((1,), 40, True) and work.editor.recipe.around == "nuclei"
    work = hws.Annotation.open(tmp_path / "a.hws")
    assert in_use(work) == ((0,), 16, False)
    work.use_set("cells")
    assert in_use(work) == ((1,), 40, True)
    assert (work.editor.recipe.around, work.editor.recipe.distance) == ("DNA", 3)


def test_growing_again_follows_the_nuclei_and_spares_what_was_corrected(work):
    work.grow("nuclei")
    assert_array_equal(work.objects, hws.detect_objects(IMAGE[1], diameter=40, seeds=NUCLEI))
    work.draw(np.s_[60:70, 118:124], 9)
    corrected = work.objects == 9
    work.use_set("nuclei")
    work.merge(3, 5)
    work.use_set("cells")
    work.grow("nuclei")
    assert sorted(one.number for one in work.kept) == [3, 8, 9]
    assert np.all(work.objects[np.isin(NUCLEI, [3, 5])] == 3)
    assert_array_equal(work.objects == 9, corrected)


def test_the_table_has_parents_children_and_the_cytoplasm(work):
    work.import_labels(np.select([CELLS == 5, CELLS == 9, CELLS > 0], [3, 0, CELLS]) * 10)
    rows = {(row["set"], row["number"]): row for row in work.table()}
    assert [rows["nuclei", n]["parent in cells"] for n in (3, 5, 8, 9)] == [30, 30, 80, None]
    assert [rows["cells", n]["children in nuclei"] for n in (30, 80)] == [2, 1]
    assert rows["cells", 80]["parent in nuclei"] is None
    cytoplasm = IMAGE[1][(CELLS == 8) & (NUCLEI == 0)]
    for kind in "mean", "min", "max", "sum":
        value = rows["cells", 80][f"{kind} intensity (Channel 1) without nuclei"]
        assert value == pytest.approx(getattr(cytoplasm, kind)())
    assert rows["cells", 80]["area (px²) without nuclei"] == cytoplasm.size


def test_a_cell_as_small_as_its_nucleus_is_its_parent_and_has_no_cytoplasm(work):
    work.grow("nuclei", distance=0)
    nucleus, cell = (row for row in work.table() if row["number"] == 3)
    assert (nucleus["parent in cells"], cell["parent in nuclei"]) == (3, None)


def test_cells_take_the_tracks_of_their_nuclei():
    movie = np.stack([two_stains(shift)[0] for shift in (0, 2, 4)])
    work = hws.Annotation(movie, gradient="rgb", roles=("time", "channel", "space", "space"))
    work.change(channels=[0], diameter=16)
    work.track()
    work.use_set("cells")
    work.grow("objects", distance=4)
    work.track()
    rows = [row for row in work.table() if row["set"] == "cells"]
    assert len(rows) == 12 and all(row["children in objects"] == 1 for row in rows)
    assert [row["speed (px/frame)"] for row in rows[4:]] == pytest.approx([2] * 8, abs=0.5)
    with pytest.raises(hws.InputError, match="takes the tracks"):
        work.cut_track((1, 2))
    work.change(time_point=2)
    work.draw(np.s_[20:22, 30:36], 2)
    work.use_set("objects")
    work.cut_track((1, 2))
    work.use_set("cells")
    work.track()
    assert all(row["parent in cells"] == row["number"] for row in work.table()[:12])


@pytest.mark.parametrize(("name", "cause"), [("cells", "other set"), ("nucleus", "nuclei")])
def test_growing_needs_another_set(work, name, cause):
    with pytest.raises(hws.InputError, match=cause):
        work.grow(name)


def test_a_cell_that_was_drawn_first_gets_the_number_of_its_nucleus(work):
    work.draw(CELLS == 8, 3)
    work.draw(np.s_[2:8, 100:110], 5)
    work.grow("nuclei", distance=3)
    assert_array_equal(work.objects[NUCLEI > 0], NUCLEI[NUCLEI > 0])
    assert_array_equal(work.objects == 8, CELLS == 8)
    assert len({one.number for one in work.kept}) == 5


def test_a_refused_or_undone_way_to_grow_is_forgotten(work):
    work.use_set("nuclei")
    with pytest.raises(hws.InputError, match="no objects to grow around"):
        work.grow("cells")
    work.undo()
    work.grow("nuclei", distance=3)
    work.use_set("nuclei")
    with pytest.raises(hws.InputError, match="in a circle"):
        work.grow("cells")
    work.undo(), work.undo(), work.undo()
    work.rename_set("cells")
    assert work.editor.recipe.around is None and in_use(work) == ((0,), 16, False)


def test_the_relations_agree_with_counting_pixels(rng):
    first, second = (shuffled(rng, colony(rng, 2, count, 90)[0]) for count in (25, 12))
    second = ndimage.grey_dilation(second, (1, 7, 7))
    work = hws.Annotation(first, gradient="rgb", roles=("time", "space", "space"))
    work.import_labels(first)
    work.use_set("second")
    work.import_labels(second)
    for row in work.table():
        own, other, name = (
            (first, second, "second") if row["set"] == "objects" else (second, first, "objects")
        )
        under = other[row["frame"]][own[row["frame"]] == row["number"]]
        best = np.bincount(under).argmax()
        is_larger = np.sum(other[row["frame"]] == best) + (name == "second") > len(under)
        assert row[f"parent in {name}"] == (
            best if best and np.mean(under == best) > 0.5 and is_larger else None
        )

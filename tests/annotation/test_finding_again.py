"""What a second Find all objects does to the first one's objects, and to the user's."""

import numpy as np
import pytest
from models import model_of_smaller_objects, plate
from oracles import drawn_nuclei
from scipy import ndimage

import napari_hws as hws
from napari_hws.contours.slicing import Slicing
from napari_hws.storage import packing


@pytest.fixture
def work():
    work = hws.Annotation(drawn_nuclei((128, 160))[0])
    work.detect()
    return work


def numbers(work):
    return [one.number for one in work.kept]


@pytest.mark.parametrize("listed", [0, 1000])
def test_deleted_objects_stay_deleted_also_after_saving(work, listed, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MAX_LISTED", listed)
    work.delete(*numbers(work)[::2])
    left, doubts = work.objects, [one.doubt for one in work.kept]
    work.save(tmp_path / "a.hws")
    opened = hws.Annotation.open(tmp_path / "a.hws")
    assert [one.doubt for one in opened.kept] == doubts and None not in doubts
    for each in work, opened:
        each.detect()
        np.testing.assert_array_equal(each.objects, left)
    work.change(diameter=20)
    work.detect()
    assert len(work.kept) == len(doubts)


def test_undo_or_deleting_all_lets_objects_be_found_again(work):
    count = len(work.kept)
    work.delete(2, 3)
    work.undo()
    work.detect()
    assert len(work.kept) == count
    work.delete(*numbers(work))
    work.detect()
    assert len(work.kept) == count


def test_an_object_that_was_deleted_in_one_set_is_found_in_another(work):
    count = len(work.kept)
    work.delete(2, 3)
    work.rename_set("nuclei")
    work.detect()
    work.use_set("cells")
    work.detect()
    assert [len(objects) for objects in work.sets.values()] == [count - 2, count]


def test_untouched_finds_give_way_when_other_channels_are_chosen():
    image, labels = plate(0)
    work = hws.Annotation(np.stack([image.clip(0), (-image).clip(0)]), channel_axis=0)
    work.detect()
    assert len(work.kept) == 24
    named = int(work.objects[21, 21])  # of the second channel
    work.rename(named, "mine")
    work.change(channels=(0,))
    work.detect()
    assert len(work.kept) == 13 and work.objects[21, 21] == named
    assert hws.instance_scores(work.objects, labels).recall == 1
    work.undo()
    assert len(work.kept) == 24


def test_a_new_model_leaves_corrected_and_classified_objects_alone(work):
    work.draw(ndimage.binary_dilation(work.objects == 2) & (work.objects == 0), 2)
    work.add_class("odd")
    work.set_class("odd", 3)
    work.set_class(None)
    before = work.objects
    work.change(model=model_of_smaller_objects())
    np.testing.assert_array_equal(work.objects, before)
    work.detect()
    for number in 2, 3:
        np.testing.assert_array_equal(work.objects == number, before == number)
    assert np.count_nonzero(work.objects) < np.count_nonzero(before)


@pytest.mark.parametrize("shrinking", [2, 5])
def test_no_ring_is_found_around_smaller_outlines(work, shrinking):
    found = work.objects
    inner = found * (
        ndimage.distance_transform_edt(ndimage.morphological_gradient(found, 3) == 0) >= shrinking
    )
    work.undo()
    work.import_labels(inner)
    work.detect()
    assert len(work.kept) == len(np.unique(found)) - 1


def test_doubt_is_highest_for_wrong_objects(data):
    """Of the pairs of a wrong and a right object in an image, most are in this order."""
    shares = []
    names = "deepcell-phase", "isbi2012", "monuseg"
    for path in (one for name in names for one in data.glob(f"cells/check/{name}/images/*")):
        image = hws.read_image(path)
        truth = hws.read_image(path.parents[1] / "labels" / f"{path.stem}.png").data
        work = hws.Annotation(image.data, channel_axis=image.channel_axis)
        work.detect()
        found, doubts = work.objects, np.array([one.doubt for one in work.kept])
        is_right = np.array([best_iou(found == one.number, truth) > 0.5 for one in work.kept])
        shares.append(np.mean(doubts[~is_right][:, None] > doubts[is_right]))
    assert np.mean(shares) > 0.75


def best_iou(mask, truth):
    shared = np.bincount(truth[mask], minlength=truth.max() + 1)[1:]
    return (shared / (mask.sum() + np.bincount(truth.ravel())[1:] - shared)).max()


@pytest.mark.parametrize("way", ["renamed", "erased", "alone in a crop"])
def test_an_object_stays_deleted_however_it_went(work, way):
    gone = work.objects == 4
    if way == "renamed":
        work.rename(4, "odd")
    if way == "alone in a crop":
        work.change(crop=[(one.start, one.stop) for one in ndimage.find_objects(1 * gone)[0]])
    if way == "erased":
        work.draw(gone, 0)
    else:
        work.delete(4)
    work.change(crop=None)
    work.detect()
    assert not work.objects[gone].any()


def test_a_new_model_counts_after_one_object_got_a_class_and_the_others_get_none(work):
    work.add_class("odd")
    work.set_class("odd", 3)
    before = work.objects
    work.change(model=model_of_smaller_objects())
    work.detect()
    assert np.count_nonzero(work.objects) < np.count_nonzero(before)
    assert [one.number for one in work.kept if one.class_key] == [3]


def test_a_new_search_leaves_the_start_of_a_track_alone():
    work = hws.Annotation(np.stack([drawn_nuclei((128, 160))[0]] * 2))
    work.change(roles=("time", "space", "space"))
    work.detect()
    work.follow()
    before = [(one.number, one.n_pixels) for one in work.kept]
    work.change(model=model_of_smaller_objects(), time_point=(0,))
    work.detect()
    assert [(one.number, one.n_pixels) for one in work.kept] == before


def test_a_search_reuses_what_the_network_saw_for_the_hierarchy(monkeypatch):
    image, runs = drawn_nuclei((128, 160))[0], []
    work, predict = hws.Annotation(image, gradient="cells"), Slicing.predict
    monkeypatch.setattr(Slicing, "predict", lambda *given: runs.append(predict(*given)))
    work.detect()
    assert len(runs) == 1  # the second view
    assert np.array_equal(work.objects - (work.objects > 0), hws.detect_objects(image))

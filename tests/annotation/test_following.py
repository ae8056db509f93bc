"""Objects are followed through a movie under their numbers, seen by the network or not."""

import numpy as np
import pytest
import tifffile
from drawn_movie import draw_discs
from fresh import as_in_a_window
from numpy.testing import assert_array_equal

import napari_hws as hws
from napari_hws.objects.tracks import Tracks

Y, X = np.mgrid[:60, :120]
MOVIE = "time", "space", "space"
GRADIENT = {"gradient": "cells"}


@pytest.fixture(params=["found", "carried"])
def slack(request, monkeypatch):
    """The share of pixels by which an outline may miss. The drawn discs are carried exactly."""
    if request.param == "found":
        return 0.01
    monkeypatch.setitem(GRADIENT, "gradient", "rgb")
    return 0


def movie(n_gone=0):
    """Work on two discs that move, the second of which is gone at the end, and their labels."""
    labels = np.zeros((6, 60, 120), int)
    for t, frame in enumerate(labels):
        frame[np.hypot(Y - 20 - 3 * t, X - 20 - 5 * t) < 10 + t / 2] = 1
        frame[np.hypot(Y - 35, X - 95 + 2 * t) < 12] = 7 * (t < 6 - n_gone)
    image = (labels > 0) + np.random.default_rng(0).normal(0, 0.05, labels.shape)
    work = hws.Annotation(image, diameter=24, roles=MOVIE, **GRADIENT)
    return work, labels


def objects(work):
    return work.editor.snapshot()().labels()


def test_one_frame_then_to_the_end_are_a_step_of_undo_each(slack):
    work, labels = movie()
    work.import_labels(labels[0])
    work.follow(7)
    assert np.unique(objects(work)[1:]).tolist() == [0, 7] and not objects(work)[2:].any()
    assert not work.follow(to_end=True).lost
    assert np.mean(objects(work) != labels) <= slack
    work.undo()
    assert len(work.kept) == 3


def test_a_lost_object_is_named_and_the_others_go_on(slack):
    work, labels = movie(n_gone=2)
    work.import_labels(labels[0])
    assert work.follow(to_end=True).lost == {7: 4}
    assert work.editor.status.is_problem and "object 7 at time point 4" in work.editor.status.text
    assert np.mean(objects(work) != labels) <= slack


def test_a_correction_carries_forward():
    work, labels = movie()
    work.import_labels(labels[0])
    work.follow(to_end=True)
    before = objects(work)
    work.change(time_point=2)
    work.draw(np.s_[35:, 70:], 0)
    work.follow(7, to_end=True)
    upper = (labels == 7) & (Y < 35)
    assert all(hws.object_scores(objects(work)[t] == 7, upper[t]).iou > 0.8 for t in (3, 5))
    assert_array_equal(objects(work)[:2], before[:2])


@pytest.mark.parametrize("how", ["draw", "rub out", "split", "merge", "reopen"])
def test_a_later_correction_outlasts_following_again(tmp_path, how, slack):
    work, labels = movie()
    work.import_labels(labels[0])
    work.follow(to_end=True)
    work.change(time_point=2)
    {
        "draw": lambda: work.draw(np.s_[24:28, 38:46], 1),
        "rub out": lambda: work.draw(np.s_[24:28, 36:46], 0),
        "split": lambda: work.split(np.s_[10:45, 35]),
        "merge": lambda: work.merge(1, 7),
        "reopen": lambda: (work.reopen(1), work.paint(np.s_[24:28, 37:41], 1), work.keep()),
    }[how]()
    corrected = work.objects == 1
    assert (corrected != (labels[2] == 1)).any()
    work.change(time_point=0)
    work.save(tmp_path / "a.hws")
    work = hws.Annotation.open(tmp_path / "a.hws")
    work.follow(1, to_end=True)
    assert_array_equal(objects(work)[2] == 1, corrected)


def test_a_corrected_cell_far_away_with_the_same_number_is_another_one(slack):
    work, labels = movie()
    work.import_labels(np.concatenate([labels[:1], 1 * (labels[1:] == 7)]))
    work.change(time_point=1)
    work.draw((35, 106), 1)
    work.change(time_point=0)
    work.follow(1)
    assert np.mean((objects(work)[1] == 1) != (labels[1] == 1)) <= slack
    assert objects(work)[1, 35, 106] == objects(work)[1, 35, 95] > 1


@pytest.mark.parametrize("number", [1, 7])
def test_a_lost_object_that_is_painted_again_has_its_number_name_and_class(number):
    work, labels = movie(n_gone=2)
    work.import_labels(number * (labels[0] == 7))
    work.add_class("dying")
    work.set_class("dying", number)
    work.set_class(None)
    work.rename(number, "Ada")
    n_steps, following = len(work.editor.history.past), work.follow(to_end=True)
    work.change(time_point=4)
    marker = following.marker_for_lost()
    assert len(work.editor.history.past) == n_steps + 1
    work.paint((32, 40), marker)
    assert work.keep() == [number]
    assert {(row["name"], row["class"]) for row in work.table()} == {("Ada", "dying")}


def test_objects_found_in_each_frame_are_linked_and_none_is_lost(slack):
    work, labels = movie()
    found = labels.copy()
    found[1:] = np.select([labels[1:] == 1, labels[1:] == 7], [4, 1])
    work.import_labels(found)
    work.follow(1, to_end=True)
    assert_array_equal(objects(work) == 1, labels == 1)
    assert_array_equal(objects(work) > 0, labels > 0)


def test_it_needs_a_next_frame():
    with pytest.raises(hws.InputError, match="movie"):
        hws.Annotation(np.eye(9), gradient="rgb").follow()


def test_case_99_a_cell_that_vanishes_leaves_its_neighbour_alone(slack, rng):
    labels = np.array([draw_discs((60, 120), {1: (30, 40, 9), 2: (30, 62, 9)})] * 2)
    labels[1][labels[1] == 1] = 0
    for chosen in (), (1,):
        image = (labels > 0) + rng.normal(0, 0.05, labels.shape)
        work = hws.Annotation(image, diameter=18, roles=MOVIE, **GRADIENT)
        work.import_labels(labels[0])
        assert work.follow(*chosen).lost == {1: 1}
        assert objects(work)[1, 30, 62] == (0 if chosen else 2)


def test_case_100_real_nuclei_keep_their_numbers_and_outlines_and_one_divides(data):
    work = hws.Annotation.open(data / "microscopy" / "movie" / "image.tif")
    tracks = tifffile.imread(data / "microscopy" / "movie" / "tracks.tif")
    work.detect()
    following = work.follow(to_end=True)
    lasting = [n for n in np.unique(tracks)[1:] if (tracks == n).any(axis=(1, 2)).all()]
    pairs = list(zip(objects(work), tracks, strict=True))
    numbers = [{np.bincount(own[dots == n]).argmax() for own, dots in pairs} for n in lasting]
    assert sum(len(own) == 1 and own != {0} for own in numbers) >= 8
    dots = {n: np.median(tracks[(objects(work) == n) & (tracks > 0)]) for n in work.parents}
    born = [work.parents[n] for n, dot in dots.items() if dot not in tracks[0]]  # new numbers there
    assert following.parents == work.parents and len(born) - len(set(born)) >= 4
    found = hws.detect_objects(tifffile.imread(data / "microscopy" / "movie" / "image.tif")[-1])
    assert hws.instance_scores(pairs[-1][0], found).precision == 1
    listed = {one.number for one in Tracks(work.editor.contents, work.view).reviews()}
    assert listed >= {*following.lost, *following.parents.values()}


def test_following_goes_on_while_the_user_looks_at_another_time_point(slack):
    script, labels = movie()
    work = as_in_a_window(script)
    work.editor.resume()
    work.import_labels(labels[0])
    work.editor.jobs.wait()
    work.follow(to_end=True)
    work.change(time_point=(3,))
    work.editor.jobs.wait()
    assert np.mean(objects(work) != labels) <= slack


def test_completing_an_outline_and_following_again_replaces_its_poor_copies():
    work, labels = movie()
    work.draw((labels[0] == 7) & (Y < 35), 7)
    work.follow(to_end=True)
    work.draw(labels[0] == 7, 7)
    assert not work.follow(to_end=True).lost
    assert hws.object_scores(objects(work) == 7, labels == 7).iou > 0.9 and len(work.kept) == 6


def test_following_fills_a_gap_where_a_copy_was_deleted(slack):
    work, labels = movie()
    work.import_labels(labels[0])
    work.follow(to_end=True)
    work.change(time_point=2)
    work.delete(7)
    work.change(time_point=1)
    assert not work.follow(7).lost
    assert np.mean(objects(work) != labels) <= slack


def test_numbers_that_imported_frames_repeat_by_chance_do_not_become_tracks(slack):
    work, labels = movie()
    labels[1::2] = np.where(labels[1::2], 8 - labels[1::2], 0)
    work.import_labels(labels)
    work.change(time_point=2)
    work.follow()
    assert_array_equal(objects(work)[2], labels[2])
    speeds = [row["speed (px/frame)"] for row in work.table()]
    assert 0 < max(filter(None, speeds)) < 7

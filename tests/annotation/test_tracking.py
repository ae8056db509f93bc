"""A movie's kept objects as tracks: linking, correcting, saving and exporting them."""

import numpy as np
import pytest
import tifffile
from drawn_movie import colony, draw_discs, shuffled
from fresh import as_in_a_window
from numpy.testing import assert_array_equal

import napari_hws as hws
from napari_hws.objects.tracks import Question, Tracks

MOVIE = "time", "space", "space"
STILL = {20: (75, 30, 8), 21: (75, 120, 8)}
BEFORE, AFTER = {1: (35, 60, 10)} | STILL, {2: (30, 47, 7), 3: (40, 73, 7)} | STILL
#: One cell divides at time point 2.
DIVISION = np.array([draw_discs((100, 160), one) for one in (BEFORE, BEFORE, AFTER, AFTER)])


def work_on(labels, imported=True):
    image = (labels > 0) + np.random.default_rng(0).normal(0, 0.05, labels.shape)
    work = hws.Annotation(image, gradient="rgb", diameter=17, roles=MOVIE)
    if imported:
        work.import_labels(shuffled(np.random.default_rng(0), labels))
        work.track(find=False)
    return work


def labels_of(work):
    return work.editor.snapshot()().labels()


def at(work, time, *pixel):
    return time, int(labels_of(work)[time, *pixel])


def tracks_of(work):
    return Tracks(work.editor.contents, work.view)


def links_of(labels, parents):
    """Each object's first pixel with that of its origin, which no numbering changes."""
    last, links = {}, set()
    for time, frame in enumerate(labels):
        numbers, firsts = np.unique(frame, return_index=True)
        now = {
            n: (time, first)
            for n, first in zip(numbers.tolist(), firsts.tolist(), strict=True)
            if n
        }
        links |= {
            (own, last.get(n) or last.get(parents.get(n)), n not in last) for n, own in now.items()
        }
        last |= now
    return links


def test_one_call_finds_and_links_and_is_one_step_of_undo():
    work = work_on(DIVISION, imported=False)
    work.track()
    found = labels_of(work)
    [mother], daughters = {found[0, 35, 60], found[1, 35, 60]}, found[2:, [30, 40], [47, 73]]
    assert (
        work.parents == dict.fromkeys(daughters[0].tolist(), mother) and len(np.unique(found)) == 6
    )
    assert_array_equal(*daughters)
    rows = {(row["frame"], row["number"]): row for row in work.table()}
    assert (
        rows[3, daughters[0, 0]]["mother"] == mother and rows[1, mother]["speed (px/frame)"] < 0.5
    )
    work.track()
    assert len(work.editor.history.past) == 1
    work.undo()
    assert not work.kept and not work.parents


def test_imported_labels_get_the_links_of_track_objects_and_keep_their_outlines(rng):
    truth, _, _ = colony(rng, 6, 40, 160, cycle=12)
    work = work_on(truth)
    expected = hws.track_objects(truth, work.editor.source.image.levels[0])
    assert links_of(labels_of(work), work.parents) == links_of(*expected) and work.parents


def test_unlinked_numbers_have_no_speed_and_are_not_exported_as_tracks(tmp_path):
    work = work_on(DIVISION)
    work.undo()
    assert not any(title.startswith("speed") for title in work.table()[0])
    with pytest.raises(hws.InputError, match="not linked"):
        work.export(tmp_path / "01_RES", "ctc")
    assert not list(tmp_path.iterdir())


def test_a_frame_is_mended_where_two_found_cells_are_one(monkeypatch):
    truth = np.array([draw_discs((100, 160), {1: (35, 50, 9), 2: (35, 67, 9)} | STILL)] * 5)
    frames = iter(np.where((np.arange(5) == 2)[:, None, None] & (truth == 2), 1, truth))
    monkeypatch.setattr("napari_hws.annotation.finding.Detection.labels", lambda *_: next(frames))
    monkeypatch.setattr("napari_hws.annotation.finding.Detection.doubts", lambda *_: [0.0] * 30)
    work = work_on(truth, imported=False)
    work.track()
    assert np.mean(labels_of(work) != labels_of(work)[0]) < 2e-4 and len(work.kept) == 20


def test_each_correction_is_one_step_and_outlasts_linking_again_and_saving(tmp_path):
    work = work_on(DIVISION)
    first = links_of(labels_of(work), work.parents)
    for correct, n_tracks, n_daughters in (
        (lambda: work.cut_track(at(work, 2, 30, 47)), 4, 0),  # the other daughter is her mother
        (lambda: work.cut_track(at(work, 3, 75, 30)), 5, 0),
        (lambda: work.join_tracks(at(work, 3, 75, 120), at(work, 2, 75, 30)), 5, 0),
        (lambda: work.set_mother(at(work, 0, 35, 60), at(work, 3, 30, 47)), 6, 2),
    ):
        before = work.editor.contents
        correct()
        assert (len({one.number for one in work.kept}), len(work.parents)) == (
            n_tracks,
            n_daughters,
        )
        work.undo()
        assert work.editor.contents is before
        work.redo()
    corrected = labels_of(work), work.parents
    assert len(links_of(*corrected) - first) == 2
    assert corrected[0][3, 75, 120] == corrected[0][0, 75, 30]
    work.save(tmp_path / "a.hws")
    for find in False, True:
        again = hws.Annotation.open(tmp_path / "a.hws")
        again.track(find=find)
        assert_array_equal(labels_of(again), corrected[0])
        assert again.parents == corrected[1]


def test_random_corrections_keep_one_object_for_each_number_and_time(rng):
    work = work_on(colony(rng, 5, 12, 90, cycle=6)[0])
    pixels = labels_of(work) > 0
    for _ in range(60):
        a, b = ((one.corner[0], one.number) for one in rng.choice(work.kept, 2))
        try:
            [work.join_tracks, work.set_mother, lambda a, _: work.cut_track(a)][rng.integers(3)](
                a, b
            )
        except hws.InputError as error:
            assert "one time point" in str(error) or "starts here already" in str(error)
        assert len({(one.corner[0], one.number) for one in work.kept}) == len(work.kept)
        assert work.parents == {k: v for k, v in work.editor.contents.lineage.mothers.items() if v}
    fixed = {
        (one.extent, link.origin and link.origin.extent)
        for one, link in tracks_of(work).links().items()
        if link.is_fixed
    }
    work.track(find=False)
    now = {
        (one.extent, link.origin and link.origin.extent)
        for one, link in tracks_of(work).links().items()
    }
    assert fixed and fixed <= now
    assert_array_equal(labels_of(work) > 0, pixels)


def test_the_list_has_most_wrong_links_and_loses_what_is_confirmed(rng):
    truth, _, parents = colony(rng, 5, 50, 130, step=4, cycle=10**6)
    work = work_on(truth)
    links, reviews = tracks_of(work).links(), tracks_of(work).reviews()
    cell = {one: truth[one.box][one.mask][0] for one in links}
    wrong = {one for one, link in links.items() if link.origin and cell[link.origin] != cell[one]}
    listed = {one for review in reviews for one in review.objects}
    assert len(wrong & listed) > 0.7 * len(wrong) > 0 and len(listed) < len(links) / 2
    assert reviews[0].question is Question.DOUBT and not parents
    for review in tracks_of(work).reviews():
        work.editor.edit("confirm", lambda _, one=review: tracks_of(work).confirmed(one))
    work.track(find=False)
    assert not tracks_of(work).reviews()


def test_a_deleted_mothers_number_is_not_given_to_a_stranger():
    work = work_on(DIVISION)
    work.delete(*(one for one in work.kept if one.number not in work.parents))
    work.draw(np.s_[5:9, 5:9])
    assert not work.parents


def test_tracking_takes_in_an_edit_that_is_made_meanwhile():
    work = as_in_a_window(work_on(DIVISION, imported=False))
    work.track()
    work.draw(np.s_[5:9, 5:9], 99)
    work.editor.jobs.wait()
    assert len(work.parents) == 2 and labels_of(work)[0, 6, 6] == 99


def test_the_challenges_layout_holds_divisions_and_gaps(tmp_path):
    labels = DIVISION.copy()
    labels[1][labels[1] == 20] = 0
    work = work_on(labels)
    work_on(np.concatenate([labels, labels])).export(tmp_path / "01_RES")
    work.export(tmp_path / "01_RES", "ctc")
    assert len(list((tmp_path / "01_RES").iterdir())) == 5
    masks = np.array([tifffile.imread(tmp_path / "01_RES" / f"mask00{t}.tif") for t in range(4)])
    table = {
        row[0]: row[1:] for row in np.loadtxt(tmp_path / "01_RES" / "res_track.txt", int).tolist()
    }
    assert masks.dtype == np.uint16 and table.keys() == set(np.unique(masks)[1:].tolist())
    for label, (first, last, _) in table.items():
        assert np.flatnonzero((masks == label).any(axis=(1, 2))).tolist() == [
            *range(first, last + 1)
        ]
    assert table[masks[2, 30, 47]][2] == table[masks[2, 40, 73]][2] == masks[0, 35, 60]
    assert table[masks[2, 75, 30]][2] == masks[0, 75, 30] != masks[2, 75, 30]
    assert_array_equal(masks > 0, labels > 0)


def test_a_still_image_has_no_tracks():
    work = hws.Annotation(np.eye(9), gradient="rgb")
    for call in work.track, lambda: work.cut_track((0, 1)), lambda: work.parents:
        with pytest.raises(hws.InputError, match="need a movie"):
            call()


def test_deleting_everything_begins_anew_in_every_frame(rng):
    work = work_on(DIVISION, imported=False)
    work.track()
    count = len(work.kept)
    work.delete(*work.kept)
    work.track()
    assert len(work.kept) == count
    numbers = np.unique(labels_of(work))
    work.delete(*work.kept)
    work.import_labels(numbers[shuffled(rng, np.unique(DIVISION, return_inverse=True)[1])])
    assert not tracks_of(work).numbers


def test_a_cut_takes_a_reopened_object_along_and_outlasts_its_own_object():
    work = work_on(DIVISION)
    start = at(work, 1, 75, 30)
    work.change(time_point=3)
    work.reopen(start[1])
    work.cut_track(start)
    work.change(time_point=1)
    work.delete(at(work, 1, 75, 30)[1])
    work.track(find=False)
    first, gap, third, fourth = labels_of(work)[:, 75, 30]
    assert first != third == fourth and not gap


def test_tracking_again_gives_no_class_to_objects_without_one():
    work = work_on(DIVISION, imported=False)
    work.track()
    work.add_class("odd")
    work.change(diameter=25)
    work.track()
    assert len(work.editor.history.past) == 3 and not any(one.class_key for one in work.kept)


def test_tracking_stops_if_time_becomes_space_meanwhile():
    work = as_in_a_window(work_on(DIVISION, imported=False))
    work.track()
    work.change(roles=("space",) * 3)
    work.editor.jobs.wait()
    assert not work.kept

"""A random user of `Annotation`, against a plain model of what should be there.

HWS_RANDOM_STEPS=100000 makes a long run, with a seed of its own.
"""

import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from fresh import as_in_a_window, refined
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import napari_hws as hws
from napari_hws.image.picture import Picture
from napari_hws.objects.history import MAX_UNDOS
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.segmentation import engine
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages, start_live
from napari_hws.storage.autosave import autosaver

STEPS = int(os.environ.get("HWS_RANDOM_STEPS", 0))
SHAPE = (2, 10, 12)  # time, y, x
MOVIE = np.kron(np.random.default_rng(0).integers(5, size=(2, 5, 4)), np.ones((1, 2, 3)))
SETTINGS = {
    "hierarchy": ["area", "qfz", "parents"],
    "frame": [True, False, "auto"],
    "method": ["algorithm1", "refined"],
    "min_area": [None, 8],
}


def spans(size):
    return st.tuples(st.integers(0, size - 1), st.integers(1, size)).map(
        lambda drawn: (drawn[0], min(size, sum(drawn)))
    )


boxes = st.tuples(spans(SHAPE[1]), spans(SHAPE[2]))
picks = st.integers(0, 100)


class Plain:
    """What the user made, in arrays the size of the image."""

    def __init__(self):
        self.markers, self.objects = np.zeros(SHAPE, int), np.zeros(SHAPE, int)
        self.other_set, self.set_name = np.zeros(SHAPE, int), "objects"
        self.cuts = {}  # the labels of each edited cut, by crop and time point
        self.results = {}  # those that were seen since the last edit, by picture and settings

    def __eq__(self, other):
        same = np.array_equal(self.markers, other.markers) and self.cuts == other.cuts
        same = same and np.array_equal(self.other_set, other.other_set)
        return same and np.array_equal(self.objects, other.objects)


class RandomUser(RuleBasedStateMachine):
    n_steps = 0
    by_parts = False  # whether the limits are so small that the movie is divided

    @initialize(in_background=st.booleans())
    def begin(self, in_background):
        self.folder = Path(tempfile.mkdtemp())
        os.environ["NAPARI_HWS_UNSAVED"] = str(self.folder / "unsaved")
        self.path, self.in_background = self.folder / "work.hws", in_background
        self.plain, self.past, self.future = Plain(), [], []
        self.choices = {"crop": ((0, 10), (0, 12)), "time_point": 0}
        self.settings = {"gradient": "rgb"}
        self.on_disk, self.is_overtaken = None, False
        self.take(hws.Annotation(MOVIE, roles=("time", "space", "space"), **self.settings))

    def take(self, work):
        """Go on with this work, as a script does or as a window does."""
        if self.in_background:
            saved, file = work.editor.snapshot()(), work.editor.file
            work = as_in_a_window(work)
            work.editor.load(saved, file.saved_as)
            work.editor.resume()
        self.work = work
        work.recovery.start()

    def teardown(self):
        if hasattr(self, "work"):
            self.work.editor.jobs.join()
            autosaver.wait()
            shutil.rmtree(self.folder)

    def settle(self):
        self.work.editor.resume()
        self.work.editor.jobs.wait()

    @property
    def picture(self):
        return (self.choices["time_point"], *(slice(*span) for span in self.choices["crop"]))

    def result(self, time_point=None):
        picture = self.picture if time_point is None else (time_point, *self.picture[1:])
        found = markers = self.plain.markers[picture]
        is_refined = self.settings.get("method") != "algorithm1"
        has_outline = any(stroke.kind == "outline" for stroke in self.work.editor.contents.strokes)
        if self.by_parts and is_refined:  # the parts depend on the order of all earlier edits
            found = np.zeros(self.work.view.shape, int)
            view = replace(self.work.view, time_point=picture[:1])
            found += LazyLabels(view, self.work.editor.results.found(picture[:1]))[...]
        elif markers.any() and not is_refined:
            found = hws.segment(MOVIE[picture], markers, **self.settings)
        elif is_refined and (markers.any() or has_outline):  # a crop may hold an outline alone
            found = self.refined(picture)
        found = found * (self.plain.objects[picture] == 0)
        painted = (markers > 0) & (self.plain.objects[picture] == 0)
        np.testing.assert_array_equal(found[painted], (markers * (markers > 1))[painted])
        # Undo, redo and opening the file give exactly the earlier result.
        key = repr((picture, sorted(self.settings.items())))
        np.testing.assert_array_equal(found, self.plain.results.setdefault(key, found))
        return found

    def refined(self, picture):
        """The strokes in their order, on a new segmentation that has no steps to use again."""
        stages, chosen = Stages(Picture.from_array(MOVIE[picture])), Settings(**self.settings)
        live = start_live(stages.hierarchy(chosen), stages.picture, chosen)
        view = replace(self.work.view, time_point=picture[:1])
        return refined(live, self.work.editor.contents.strokes, view, self.plain.objects[picture])

    def edit(self):
        """Note the state before an edit."""
        self.past = [*self.past, deepcopy(self.plain)][-MAX_UNDOS:]
        self.future, self.plain.results = [], {}
        return self.plain

    def forget_parts(self):
        """Other settings or another crop divide the picture anew."""
        for plain in (self.plain, *self.past, *self.future) if self.by_parts else ():
            plain.results = {}

    def a_kept_number(self, pick):
        numbers = np.setdiff1d(self.plain.objects[self.choices["time_point"]], [0])
        return int(numbers[pick % len(numbers)]) if len(numbers) else None

    @rule(box=boxes, marker=st.sampled_from([0, 1, 2, 2, 3, 70000]), as_mask=st.booleans())
    def paint(self, box, marker, as_mask):
        mask = np.zeros(self.work.view.shape, bool)
        mask[where := tuple(slice(a, min(b, a + 4)) for a, b in box)] = True
        self.work.paint(mask if as_mask else where, marker)
        if mask.any() and (marker or self.plain.markers[self.picture][mask].any()):
            self.edit().markers[self.picture][mask] = marker

    @rule(
        points=st.lists(st.tuples(picks, picks), min_size=1, max_size=4), marker=st.integers(1, 3)
    )
    def drag(self, points, marker):
        markers = self.edit().markers[self.picture]
        for point in np.mod(points, markers.shape).tolist():
            box = tuple(slice(at, at + 1) for at in point)
            self.work.editor.drag(self.work.view, box, np.ones((1, 1), bool), marker)
            self.work.editor.jobs.deliver()
            markers[box] = marker
        self.work.editor.end_drag()

    def expect_keep(self, result):
        """Each object of the result is kept whole, under its marker unless that is taken."""
        plain, kept = self.plain, self.work.objects
        reopened = self.work.editor.history.past[-1].before.reopened
        taken = set(plain.objects[self.choices["time_point"]].flat)
        for marker in np.setdiff1d(result, [0]):
            [number] = np.unique(kept[result == marker])
            was_1 = number == 1 and any(marker == one for one, _ in reopened)
            assert number not in taken and (number == marker or marker in taken or was_1)
            plain.objects[self.picture][result == marker] = number
            taken.add(number)
        plain.markers[self.picture] = 0

    @rule()
    def keep(self):
        self.settle()
        if (result := self.result()).any():
            self.work.keep()
            self.edit()
            self.expect_keep(result)
        else:
            with pytest.raises(hws.InputError, match="nothing to keep"):
                self.work.keep()

    @rule(pick=picks)
    def reopen(self, pick):
        self.settle()
        number, result = self.a_kept_number(pick), self.result()
        own = self.plain.objects[self.choices["time_point"]] == number
        if number is None or own[self.picture[1:]].sum() < own.sum():
            with pytest.raises(hws.InputError):
                self.work.reopen(number)
            return
        self.work.reopen(number)
        plain, earlier = self.edit(), self.plain.markers[self.picture].copy()
        self.expect_keep(result)
        plain.objects[self.choices["time_point"]][own] = 0
        # It gets strokes on its own pixels, and nothing but background elsewhere.
        markers, inside = self.work.markers, own[self.picture[1:]]
        is_new = markers != earlier
        marker = number if number > 1 else markers[inside].max()
        assert (
            marker > 1
            and (markers[inside] == marker).any()
            and (markers[~inside & is_new] <= 1).all()
        )
        if self.work.settings.method == "refined":
            self.settle()
            np.testing.assert_array_equal(self.work.result == marker, inside)
        self.forget_parts()
        self.work.change(crop=None)
        plain.markers[self.choices["time_point"]] = self.work.markers
        self.work.change(**self.choices)

    @rule(first=picks, second=picks)
    def delete_or_merge(self, first, second):
        a, b = self.a_kept_number(first), self.a_kept_number(second)
        if a is not None:
            self.work.delete(a) if a == b else self.work.merge(a, b)
            objects = self.edit().objects[self.choices["time_point"]]
            objects[objects == b] = 0 if a == b else a

    @rule(box=boxes, number=st.sampled_from([0, 1, 2, 5]))
    def draw(self, box, number):
        mask = np.zeros(self.work.view.shape, bool)
        mask[tuple(slice(a, min(b, a + 4)) for a, b in box)] = True
        if mask.any():
            self.work.draw(mask, number)
        if (self.plain.objects[self.picture][mask] != number).any():
            self.edit().objects[self.picture][mask] = number

    @rule(box=boxes, number=st.sampled_from([1, 3, 9]))
    def import_labels(self, box, number):
        labels = np.zeros(SHAPE, int)
        labels[:, *(slice(*span) for span in box)] = number
        is_new, is_taken = (labels > 0) & (self.plain.objects == 0), number in self.plain.objects
        for free, own in zip(is_new, labels, strict=True):  # a sliver is left out
            free &= free.sum() > 0.3 * np.count_nonzero(own)
        with suppress(hws.InputError):
            self.work.import_labels(labels)
        self.work.editor.jobs.wait()
        if is_new.any():
            [given] = np.unique(self.work.editor.snapshot()().labels()[is_new])
            assert given not in self.plain.objects and (is_taken or given == number)
            self.edit().objects[is_new] = given

    def expect_other_pixels(self, act):
        """An edit whose outcome has no plain model. Returns the objects before and after it."""
        self.settle()
        contents, before = self.work.editor.contents, self.plain.objects.copy()
        with suppress(hws.InputError):
            act()
        self.work.editor.jobs.wait()
        if self.work.editor.contents is not contents:
            self.edit().objects[:] = self.work.editor.snapshot()().labels()
        return before, self.plain.objects

    @rule(first=st.tuples(picks, picks), second=st.tuples(picks, picks))
    def split(self, first, second):
        points = [tuple(np.mod(one, self.work.view.shape)) for one in (first, second)]
        before, after = self.expect_other_pixels(lambda: self.work.split(*points))
        np.testing.assert_array_equal(before > 0, after > 0)
        assert not np.isin(after[after != before], before).any()

    @rule(what=st.sampled_from(["holes", "fragments", "outline"]))
    def tidy(self, what):
        before, after = self.expect_other_pixels(lambda: self.work.tidy(what))
        assert not ((before != after) & (before > 0) & (after > 0)).any()

    @precondition(lambda self: not self.plain.markers.any())
    @rule()
    def follow(self):
        before, after = self.expect_other_pixels(self.work.follow)
        np.testing.assert_array_equal(before[0], after[0])

    @precondition(lambda self: not self.plain.markers.any())
    @rule()
    def change_sets(self):
        self.settle()
        plain = self.edit()
        plain.set_name = "nuclei" if plain.set_name == "objects" else "objects"
        plain.objects, plain.other_set = plain.other_set, plain.objects
        self.work.use_set(plain.set_name)

    @rule(pick=picks)
    def classify(self, pick):
        self.work.add_class(name := f"class {len(self.work.classes)}")
        self.edit()
        if number := self.a_kept_number(pick):
            self.work.set_class(name, number)
            self.edit()

    @rule()
    def undo(self):
        self.work.undo()
        if self.past:
            self.future.append(self.plain)
            self.plain = self.past.pop()

    @rule()
    def redo(self):
        self.work.redo()
        if self.future:
            self.past.append(self.plain)
            self.plain = self.future.pop()

    @rule(crop=st.one_of(st.just(((0, 10), (0, 12))), boxes), time_point=st.integers(0, 1))
    def look_elsewhere(self, crop, time_point):
        if crop != self.choices["crop"]:
            self.forget_parts()
        self.choices = {"crop": crop, "time_point": time_point}
        self.work.change(**self.choices)

    @rule(name=st.sampled_from(sorted(SETTINGS)), pick=picks)
    def change_setting(self, name, pick):
        self.forget_parts()
        self.settings[name] = SETTINGS[name][pick % len(SETTINGS[name])]
        self.work.change(**{name: self.settings[name]})

    @rule(regions=st.integers(1, 9), pixel=st.tuples(picks, picks), by_hand=st.booleans())
    def cut(self, regions, pixel, by_hand):
        self.settle()
        key = tuple(self.choices.values())
        if self.work.cut is None or not by_hand:
            self.work.cut_at(regions=regions)
            if key in self.plain.cuts:
                del self.edit().cuts[key]
        with suppress(hws.InputError):  # the region has no parts
            if by_hand:
                self.work.split_region(np.mod(pixel, self.work.view.shape))
                self.edit().cuts[key] = self.work.cut.labels().tolist()

    @rule()
    def save(self):
        with suppress(hws.InputError):
            self.work.save(self.path)
        self.work.editor.jobs.wait()
        assert (self.work.editor.file.conflict is not None) == self.is_overtaken
        if not self.is_overtaken:
            self.on_disk = deepcopy((self.plain, self.choices, self.settings))
        np.testing.assert_array_equal(hws.read_work(self.path).markers(), self.on_disk[0].markers)

    @precondition(lambda self: self.on_disk)
    @rule(point=st.tuples(picks, picks))
    def second_writer(self, point):
        other, (plain, choices, _) = hws.Annotation.open(self.path), self.on_disk
        point = tuple(np.mod(point, other.view.shape))
        other.paint(point, 1)
        other.save()
        plain.results = {}
        plain.markers[choices["time_point"], *(slice(*span) for span in choices["crop"])][point] = 1
        self.is_overtaken = True

    @precondition(lambda self: self.on_disk)
    @rule()
    def open_saved(self):
        self.work.recovery.leave()
        self.work.editor.jobs.join()
        self.plain, self.choices, self.settings = deepcopy(self.on_disk)
        self.past, self.future, self.is_overtaken = [], [], False
        self.take(hws.Annotation.open(self.path))

    @precondition(lambda self: not self.work.editor.file.holds(self.work.editor.contents))
    @rule()
    def crash_and_recover(self):
        self.work.editor.jobs.join()
        autosaver.wait()
        self.work.recovery.file.is_open = bool  # nothing more is written, as after a kill
        self.take(hws.Annotation(MOVIE))
        self.work.editor.jobs.wait()
        self.work.recovery.restore(self.work.recovery.found[0])
        self.past, self.future = [], []

    @rule(how=st.sampled_from(["fail", "cancel"]))
    def lose_a_job(self, how):
        """Whatever comes of it, no result is ever given out that is not the true one."""
        self.forget_parts()
        self.settings["method"] = (
            "refined" if self.work.settings.method != "refined" else "algorithm1"
        )
        with (
            patch.object(engine, "start_live", side_effect=MemoryError),
            suppress(MemoryError),
        ):
            self.work.change(method=self.settings["method"])
            if how == "cancel":
                self.work.editor.jobs.cancel_all()
            self.work.editor.jobs.join()
        with suppress(hws.InputError):
            self.check_table()

    @rule()
    def check_result(self):
        self.settle()
        np.testing.assert_array_equal(self.work.result, self.result())
        self.check_table()

    def check_table(self):
        rows = self.work.table()
        for time_point, kept in enumerate(self.plain.objects):
            result, beyond = self.result(time_point), self.plain.markers[time_point].copy()
            beyond[self.picture[1:]] = 0
            # An object with strokes outside the crop is found on the whole picture.
            own = (one for one in self.work.editor.contents.strokes if one.corner[0] == time_point)
            others = {one.number for one in own if not one.is_paint and self.work.view.crop}
            others = (others | set(beyond.flat)) - {0, 1}
            labels = [kept, self.plain.other_set[time_point], result * ~np.isin(result, [*others])]
            areas = [np.unique(one[one > 0], return_counts=True)[1] for one in labels]
            found = Counter(row["pixels"] for row in rows if row["frame"] == time_point)
            expected = Counter(np.concatenate(areas).tolist())
            free = (kept == 0) & (self.plain.markers[time_point] > 1)
            n_sure = len(others & set(self.plain.markers[time_point][free].flat))
            assert found >= expected and n_sure <= (found - expected).total() <= len(others)

    @invariant()
    def holds_what_was_made(self):
        RandomUser.n_steps += 1
        np.testing.assert_array_equal(self.work.markers, self.plain.markers[self.picture])
        np.testing.assert_array_equal(self.work.objects, self.plain.objects[self.picture])
        sizes = [kept.n_pixels for own in self.work.sets.values() for kept in own]
        assert sum(sizes) == np.count_nonzero([self.plain.objects, self.plain.other_set])
        cut = self.work.cut
        edited = cut.labels().tolist() if cut is not None and cut.by_hand else None
        assert edited == self.plain.cuts.get(tuple(self.choices.values()))
        assert len(self.work.editor.history.past) == len(self.past)


@pytest.mark.parametrize("by_parts", [False, True], ids=["whole", "by parts"])
def test_a_random_user_loses_nothing(by_parts, caplog, monkeypatch):
    monkeypatch.setattr(RandomUser, "n_steps", 0)
    if by_parts:
        monkeypatch.setattr(RandomUser, "by_parts", True)
        monkeypatch.setattr("napari_hws.image.size.LARGE", 40)
        monkeypatch.setattr("napari_hws.segmentation.parts.SMALLEST", 16)
    options = settings(
        max_examples=100 if STEPS else 25,
        stateful_step_count=80 if STEPS else 40,
        derandomize=not STEPS,
        database=None,
        phases=[Phase.generate] + [Phase.shrink] * bool(STEPS),  # shrinking takes minutes
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    while RandomUser.n_steps <= STEPS:
        run_state_machine_as_test(RandomUser, settings=options)
    assert not [record for record in caplog.records if record.exc_info]

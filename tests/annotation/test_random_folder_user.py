"""A random user of a folder with two windows, against a plain model of what should be there.

The user also renames, swaps and replaces files while the windows are open.
HWS_RANDOM_STEPS=100000 makes a long run, with seeds of its own.
"""

import csv
import os
import random
from inspect import signature
from itertools import count

import pytest
import tifffile
from folder_user import SHAPE, Window, write_image

import napari_hws as hws
from napari_hws.annotation.folder import Folder
from napari_hws.batch.export_many import NOTHING, export_many
from napari_hws.io.file_names import images_in

STEPS = int(os.environ.get("HWS_RANDOM_STEPS", 0))
#: How often the user takes each action, relative to the others.
WEIGHTS = {"draw": 5, "go_to": 3, "mark": 3, "change_classes": 3, "rename_image": 3, "export": 2}
WEIGHTS |= {"change_sets": 2, "reopen": 1, "type_size": 1, "swap_names": 1, "replace_image": 1}
WEIGHTS |= {"add_image_of_the_same_stem": 1, "rename_folder": 1, "shuffle_file_times": 1}


def pick_from(items, pick):
    return list(items)[pick % len(items)]


def brightness_of(path):
    return int(tifffile.imread(path)[0, 0])


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


class Plain:
    """What was saved. An image is known by its brightness, and a set by the name it first had."""

    def __init__(self):
        self.objects = {}  # for each image: the class key and the set of each object, by number
        self.done, self.classes, self.sets, self.size = set(), {}, {"objects": "objects"}, 1

    def described(self, image):
        own = self.objects.get(image, {}).items()
        return {n: (self.classes.get(key, ""), self.sets[first]) for n, (key, first) in own}


class RandomFolderUser:
    def __init__(self, top, is_read_only):
        """Two read-only plates have the same names and one work folder, and a window each."""
        self.top, self.plain, self.numbers = top, Plain(), count(1)
        self.plates = [self.top / "first", self.top / ("second" if is_read_only else "first")]
        self.work_folder = self.top / ("work" if is_read_only else "first")
        self.work_folder.mkdir()
        for plate in dict.fromkeys(self.plates):
            for name in "abc":
                write_image(plate / f"{name}.tif", next(self.numbers))
        self.set_ids = {"objects": "objects"}  # the first name of each set, by any that it has had
        self.windows = [None, None]
        for index in 0, 1:
            self.reopen(index, index)

    def act(self, rng):
        """Take a random action. Each of its arguments is drawn according to its name."""
        action = getattr(self, rng.choices(list(WEIGHTS), WEIGHTS.values())[0])
        drawn = {"index": rng.randrange(2), "pick": rng.randrange(100)}
        drawn |= {name: rng.random() < 0.6 for name in ("is_done", "is_new", "with_work")}
        drawn["how"] = rng.choice(["add", "add", "rename", "remove"])
        arguments = {name: drawn[name] for name in signature(action).parameters}
        print(action.__name__, arguments)  # pytest shows this after a failure
        action(**arguments)

    def new_name(self):
        return f"n{next(self.numbers)}"

    def save(self, index, done=None):
        """Save a window's image, and say whether that worked. If not, the user gives it up."""
        window = self.windows[index]
        before = {path: path.read_bytes() for path in self.work_folder.glob("*.hws")}
        try:
            window.save(done)
        except hws.InputError as error:
            assert "holds other work" in str(error)
            assert before[window.visit.path] != window.last_bytes, "a refusal needs a reason"
            assert before == {path: path.read_bytes() for path in self.work_folder.glob("*.hws")}
            self.reopen(index, 0)
            return False
        if (path := window.visit.path).exists() and before.get(path) != path.read_bytes():
            window.last_bytes = path.read_bytes()
        return True

    def reopen(self, index, pick):
        self.windows[index] = Window(self.plates[index], self.work_folder)
        self.go_to(index, pick)

    def go_to(self, index, pick):
        window = self.windows[index]
        path = pick_from([one.path for one in window.folder.images], pick)
        if path.exists():
            window.visit = None  # each edit was saved at once
            window.go_to(path.name)
            window.image, work_path = brightness_of(path), window.visit.path
            window.last_bytes = work_path.read_bytes() if window.work.editor.file.path else None
            self.check_contents(window.work.editor.contents, window.image)

    def draw(self, index, pick):
        window = self.windows[index]
        work, taken = window.work, {one.number for own in window.work.sets.values() for one in own}
        work.use_set(pick_from(work.sets, pick))
        work.set_class(pick % (len(work.classes) + 1) or None)
        window.draw(place := next(place for place in count() if place + 1 not in taken))
        if self.save(index):
            made = work.editor.class_key, self.set_ids[work.editor.contents.set_name]
            self.plain.objects.setdefault(window.image, {})[place + 1] = made

    def mark(self, index, is_done):
        image = self.windows[index].image
        if self.save(index, is_done):
            (self.plain.done.add if is_done else self.plain.done.discard)(image)

    def change_classes(self, index, pick, how):
        work, name, classes = self.windows[index].work, self.new_name(), self.plain.classes
        known = [one for one in work.classes if one.key in classes]
        if how == "add" or not known:
            work.add_class(name)
            classes = classes | {work.editor.class_key: name}
        elif how == "rename":
            work.change_class((chosen := pick_from(known, pick)).name, name)
            classes = classes | {chosen.key: name}
        else:
            work.remove_class((chosen := pick_from(known, pick)).name)
            classes = {key: name for key, name in classes.items() if key != chosen.key}
        if self.save(index):
            self.plain.classes = classes

    def change_sets(self, index, is_new):
        work, name = self.windows[index].work, self.new_name()
        self.set_ids[name] = name if is_new else self.set_ids[work.editor.contents.set_name]
        (work.use_set if is_new else work.rename_set)(name)
        if self.save(index):
            self.plain.sets[self.set_ids[name]] = name

    def type_size(self, index, pick):
        """The user goes to an image, types a size, and has it correct any that was typed before."""
        self.reopen(index, pick)
        window, size = self.windows[index], next(self.numbers) / 4 + 2
        window.type_size(size)
        assert (window.visit.former_size is None) == (self.plain.size == 1)
        window.visit.correct_size(everywhere=True)
        if self.save(index):
            self.plain.size = size

    def rename(self, path, stem, with_work):
        work = self.work_folder / f"{path.stem}.hws"
        path.rename(path.with_stem(stem))
        if with_work and work.exists() and not work.with_stem(stem).exists():
            work.rename(work.with_stem(stem))

    def rename_image(self, index, pick, with_work):
        self.rename(pick_from(images_in(self.plates[index]), pick), self.new_name(), with_work)

    def swap_names(self, index, pick, with_work):
        paths = [path for path in images_in(self.plates[index]) if path.suffix == ".tif"]
        one, other = pick_from(paths, pick), pick_from(paths, pick + 1)
        self.rename(one, spare := self.new_name(), with_work)
        self.rename(other, one.stem, with_work)
        self.rename(one.with_stem(spare), other.stem, with_work)

    def add_image_of_the_same_stem(self, index, pick):
        path = pick_from(images_in(self.plates[index]), pick).with_suffix(".tiff")
        if not path.exists():
            write_image(path, next(self.numbers))

    def replace_image(self, index, pick):
        write_image(pick_from(images_in(self.plates[index]), pick), next(self.numbers))

    def rename_folder(self):
        """No window makes the old folder again, and each goes on in the one that it is shown."""
        old, self.work_folder = (
            self.work_folder,
            self.work_folder.rename(self.top / self.new_name()),
        )
        self.plates = [self.work_folder if plate == old else plate for plate in self.plates]
        for index, window in enumerate(self.windows):
            with pytest.raises(hws.InputError, match="is no longer there"):
                window.save(done=True)
            assert not old.exists()
            window.folder = Folder(self.plates[index], self.work_folder)
            window.visit.go_on_in(window.folder)
            if window.visit.folder.is_gone:
                self.reopen(index, 0)

    def shuffle_file_times(self, pick):
        for place, path in enumerate(sorted(self.work_folder.glob("*.hws"))):
            os.utime(path, (0, (place * pick) % 7))

    def export(self, index):
        """Each image has its own objects, under its present name, with the folder's facts."""
        plain, out = self.plain, self.top / self.new_name()
        images = {brightness_of(path): path for path in images_in(self.plates[index])}
        files = Folder(self.plates[index], self.work_folder).pairing.work_files()
        try:
            list(export_many(files, out, "table"))
            masks = list(export_many(files, out, "classes"))
        except hws.InputError as error:
            assert str(error) == NOTHING
            masks = []
        rows = rows_of(out / "objects.csv") if (out / "objects.csv").exists() else []
        for image, path in images.items():
            own = [row for row in rows if float(row["mean intensity"]) == image]
            assert all(row["image"].endswith(path.name) for row in own)
            assert all(float(row["area (µm²)"]) == pytest.approx(plain.size**2) for row in own)
            only_set = next(iter(plain.sets.values()))
            found = {int(row["number"]): (row["class"], row.get("set", only_set)) for row in own}
            assert found == plain.described(image)
        values = {name: value for value, name in enumerate(plain.classes.values(), 1)}
        for outcome in (one for one in masks if one.value and one.item != out):
            image = self.image_of(outcome.item)
            assert all(path.stem.startswith(images[image].stem) for path in outcome.value)
            pixels = sum(hws.read_image(path).data.astype(int) for path in outcome.value).ravel()
            expected = {n: values.get(name, 255) for n, (name, _) in plain.described(image).items()}
            assert {place + 1: value for place, value in enumerate(pixels) if value} == expected
            assert expected or image in plain.done
            assert image in plain.done or "not marked done" in masks[-1].note

    def image_of(self, work_path):
        """The brightness of the image that a work was made on, which must still exist."""
        work = hws.read_work(work_path)
        paths = (path for plate in self.plates for path in images_in(plate))
        return next(
            brightness_of(path)
            for path in paths
            if work.is_made_on(hws.Annotation.open(path).editor.source.image)
        )

    def check_contents(self, contents, image):
        names = {one.key: one.name for one in contents.classes}
        found = {
            one.number: (names.get(one.class_key, ""), name)
            for name, own in contents.every_set.items()
            for one in own
        }
        assert found.keys() == self.plain.described(image).keys()
        return found

    def check_that_a_new_window_finds_all(self):
        for plate in dict.fromkeys(self.plates):
            folder = Folder(plate, self.work_folder)
            assert {one.key: one.name for one in folder.record.classes} == self.plain.classes
            for listed in folder.images:
                work = folder.prepare(listed, folder.record, build=False).work(folder.record)
                image = brightness_of(listed.path)
                assert self.check_contents(work.contents, image) == self.plain.described(image)
                assert (listed in folder.done) == (image in self.plain.done)
                assert work.source.spacing == pytest.approx([self.plain.size] * len(SHAPE))


@pytest.mark.parametrize("seed", random.sample(range(10**6), STEPS // 50) or range(4))
def test_a_random_user_of_a_folder_loses_nothing(tmp_path, seed):
    rng, user = random.Random(seed), RandomFolderUser(tmp_path, is_read_only=seed % 3 == 2)
    for step in range(1, 51):
        user.act(rng)
        if step % 2 == 0:
            user.check_that_a_new_window_finds_all()

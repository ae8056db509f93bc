"""The facts that all images of a folder share, and their file. See docs/file-format.md."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, ClassVar, Self

import locket

from napari_hws.core.errors import InputError
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.io import units
from napari_hws.io.atomic import atomic_write
from napari_hws.io.faults import writing
from napari_hws.io.file_names import stem_of
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.objects.classes import MAX_CLASSES, ObjectClass, checked_colour, free_name, united
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.set_recipe import renamed
from napari_hws.segmentation.settings import for_file, from_file
from napari_hws.segmentation.stages import check_names
from napari_hws.storage.work import Header, Work

RECORD, _LOCK = "napari-hws-folder.json", ".napari-hws-folder.lock"
_LOCK_TIMEOUT = 10  # in seconds


@dataclass(frozen=True)
class PixelSize:
    """The size of a pixel at full resolution along each space axis. No unit means pixels."""

    spacing: tuple[float, ...]
    unit: str | None

    def __post_init__(self) -> None:
        if not all(0 < size < float("inf") for size in self.spacing):
            raise InputError(f"A pixel size must be positive, not {list(self.spacing)}.")
        # Rounding lets the sizes of two files agree in spite of conversions between units.
        object.__setattr__(self, "spacing", tuple(float(f"{size:.10g}") for size in self.spacing))
        object.__setattr__(self, "unit", units.symbol(self.unit))

    @classmethod
    def of(cls, source: Source, transform: Transform | None = None) -> Self:
        """The size that a source has, or that it would have with another transform."""
        full = replace(source, transform=transform or source.transform).seen(level=0)
        return cls(full.spacing, full.unit)


@dataclass(frozen=True)
class TypedSize:
    """The size that the user typed for the files that state another one."""

    stated: PixelSize
    typed: PixelSize
    replaces: tuple[PixelSize, ...] = ()  # sizes that were typed earlier, and then corrected


@dataclass(frozen=True)
class FolderRecord:
    """The contents of `napari-hws-folder.json`.

    Saved work is not rewritten when a fact changes, so the record also holds the former names of
    classes and sets. Each `with_` method makes one change and leaves all else as it is, so that
    it can be made to a record that another window has changed meanwhile.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}

    present: str = ""  # the name of the image that was last open
    done: tuple[str, ...] = ()  # the names of saved work, without the suffix
    settings: dict[str, Any] | None = None  # the recipe for images without saved work
    classes: tuple[ObjectClass, ...] = ()
    sets: tuple[str, ...] = ()
    pixel_sizes: tuple[TypedSize, ...] = ()
    # For the key of a class that is gone: the key of the class that took it in, or "" for none.
    former_classes: dict[str, str] = field(default_factory=dict)
    former_sets: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by present name
    # For each name in `done`: the file name and a digest of the image that was marked.
    done_images: dict[str, tuple[str, str]] = field(default_factory=dict)

    @classmethod
    def of_work(cls, headers: Iterable[Header]) -> Self:
        """The record for saved work whose folder has none: all its classes and sets, in order."""
        headers = list(headers)
        classes, _ = united((), (one for header in headers for one in header.classes))
        sets = dict.fromkeys(name for header in headers for name in header.sets)
        return cls(classes=classes, sets=tuple(sets))

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.from_dict(self.settings or {})

    def model_of(self, set_name: str) -> str | None:
        """The file of the learned model that serves a set in all images, if there is one."""
        model = self.recipe.of_set(set_name).model
        return None if model is None else str(model)

    def with_model(self, set_name: str, model: str | None) -> Self:
        if model == self.model_of(set_name):
            return self
        return replace(self, settings=self.recipe.with_model(set_name, model).to_dict())

    def with_recipe(self, recipe: Recipe) -> Self:
        """With other settings, but with the models that the record has for its sets."""
        known = [name for name in recipe.sets if name in self.recipe.sets]
        known += [name for name in self.sets[:1] if name in recipe.sets]
        recipe = recipe.with_model("", self.model_of([*self.sets, ""][0]))
        for name in known:
            recipe = recipe.with_model(name, self.model_of(name))
        return replace(self, settings=recipe.to_dict())

    def applied_to(self, work: Work, in_file: Transform) -> Work:
        """Work with the folder's classes, names of sets and pixel size. Other classes stay if used.

        `in_file` is the transform that the image's file states.
        """
        painted_key = work.class_key if work.contents.strokes else ""
        painted_key = self.former_classes.get(painted_key, painted_key)
        contents = work.contents.with_classes(work.contents.classes, self.former_classes)
        used = {one.class_key for objects in contents.every_set.values() for one in objects}
        used |= {one.class_key for one in contents.reopened.values()} | {painted_key}
        classes, keys = united(self.classes, (one for one in contents.classes if one.key in used))
        names = dict(zip(contents.sets, self.set_names(list(contents.sets)), strict=True))
        contents = contents.with_set_names(names)
        contents, source = contents.with_classes(classes, keys), self._sized(work.source, in_file)
        painted_key = keys.get(painted_key, painted_key)
        recipes = renamed(work.recipes, names)
        return replace(
            work, source=source, contents=contents, class_key=painted_key, recipes=recipes
        )

    def set_names(self, saved: Sequence[str]) -> list[str]:
        """The present names of a work's sets. A name that was used twice is told by its place."""

        def present_name(place: int, name: str) -> str:
            likeliest_first = (*self.sets[place : place + 1], name, *self.sets)
            known = (one for one in likeliest_first if one in self.sets)
            return next((n for n in known if name in (n, *self.former_sets.get(n, ()))), name)

        names = [present_name(place, name) for place, name in enumerate(saved)]
        return names if len(set(names)) == len(names) else list(saved)  # never join two sets

    def _sized(self, source: Source, in_file: Transform) -> Source:
        """A source with the size that was typed for its file, unless it has a size of its own."""
        stated, space = PixelSize.of(source, in_file), source.view.axes("space")
        for one in self.pixel_sizes:
            if one.stated == stated and PixelSize.of(source) in (stated, *one.replaces):
                transform = source.transform.with_sizes(space, one.typed.spacing, one.typed.unit)
                return replace(source, transform=transform)
        return source

    def with_size(self, new: TypedSize) -> Self:
        earlier = [one for one in self.pixel_sizes if one.stated == new.stated]
        replaced = dict.fromkeys(size for one in (*earlier, new) for size in one.replaces)
        new = replace(new, replaces=tuple(size for size in replaced if size != new.typed))
        return replace(self, pixel_sizes=(*(s for s in self.pixel_sizes if s not in earlier), new))

    def with_classes(self, before: Sequence[ObjectClass], after: Sequence[ObjectClass]) -> Self:
        """With the changes that led from one list of classes to another."""
        removed = dict.fromkeys({one.key for one in before} - {one.key for one in after}, "")
        classes = {one.key: one for one in (after if self.classes == before else self.classes)}
        former = dict(self.former_classes)
        for one in after:
            if one not in before or not (one.key in classes or one.key in former):
                classes[one.key] = one
                former.pop(one.key, None)
        # Two windows may each have made a class of one name.
        kept, keys = united((), (one for one in classes.values() if one.key not in removed))
        gone = removed | {old: new for old, new in keys.items() if old != new}
        former = {old: gone.get(new, new) for old, new in former.items()} | gone
        return replace(self, classes=kept, former_classes=former)

    def with_sets(self, before: Sequence[str], after: Sequence[str]) -> Self:
        """With the changes that led from one list of sets to another. Sets keep their places."""
        sets = [(name, self.former_sets.get(name, ())) for name in self.sets]
        for present, old, new in zip_longest(self.set_names(before), before, after):
            if new is None:  # the making of the last set was undone
                sets = [one for one in sets if one[0] != present]
            elif present not in self.sets:
                sets.append((new, (old,) if old and old != new else ()))
            elif new != old:
                place = self.sets.index(present)
                sets[place] = new, tuple(dict.fromkeys((*sets[place][1], present)))
        former: dict[str, tuple[str, ...]] = {}
        for name, names in sets:  # two windows may each have made a set of one name
            former[name] = former.get(name, ()) + names
        new_record = replace(
            self, sets=tuple(former), former_sets={k: v for k, v in former.items() if v}
        )
        if not (recipes := self.recipe.sets):
            return new_record
        recipes = renamed(
            recipes, dict(zip(recipes, new_record.set_names(list(recipes)), strict=True))
        )
        return replace(new_record, settings=replace(self.recipe, sets=recipes).to_dict())

    def with_mark(self, name: str, *, is_done: bool) -> Self:
        """With the work of this name marked done or not. `following` then ties it to its image."""
        done = {*self.done, name} if is_done else set(self.done) - {name}
        images = {other: image for other, image in self.done_images.items() if other != name}
        return replace(self, done=tuple(sorted(done)), done_images=images)

    def following(self, headers: Mapping[Path, Header]) -> Self:
        """With each done mark on the work that it was given to, whatever its name is now."""
        images = {path.stem: header.image.fingerprint for path, header in headers.items()}
        by_mark = {  # 0.2.0 noted only the image's name
            mark: name
            for name, image in reversed(images.items())
            for mark in (stem_of(Path(image.name)), *_marks(image))
        }
        marks: dict[str, tuple[str, str] | None] = {}
        for name in self.done:
            mark, own = self.done_images.get(name), images.get(name)
            is_in_place = own and (mark is None or (own.name, mark[1]) in _marks(own))
            if present := name if is_in_place else by_mark.get(mark or name):
                marks[present] = _marks(images[present])[0]
            elif own is None:  # the file may come back
                marks.setdefault(name, mark)
        known = {name: mark for name, mark in sorted(marks.items()) if mark}
        return replace(self, done=tuple(sorted(marks)), done_images=known)


def _marks(image: Fingerprint) -> list[tuple[str, str]]:
    """What `done_images` may hold for an image. The digest that best tells it apart is first."""
    digests = [image.chunks[:24], *image.keys] if image.chunks else image.keys
    return [(image.name, digest) for digest in digests]


def with_folder_facts(work: Work, path: Path) -> Work:
    """Work from `path` that is on its image, with the facts of any record that lies beside it."""
    if (record := read_record(path.parent)) is None:
        return work
    image, in_file = work.source.image, work.source
    if image.path and image.path.exists() and image.is_as_in_file:
        in_file = Source.of_file(image.path, image.series, or_first=True, pixels="none")
    is_alike = in_file.view.full_shape == work.source.view.full_shape  # napari may read otherwise
    return record.applied_to(work, (in_file if is_alike else work.source).transform)


def read_record(folder: Path) -> FolderRecord | None:
    """A folder's record, or None if it has none. A faulty one is refused, and never ignored."""
    from pydantic import ValidationError  # it takes long to import

    path = folder / RECORD
    try:
        record = _validator()(json.loads(path.read_bytes()))
        return _checked(replace(record, settings=from_file(record.settings, folder.absolute())))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except json.JSONDecodeError as error:
        fault = f"it is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
        before = error.doc[: error.pos + 1]
        if comma := re.search(r",(\s*[]}])?$", before):  # Python points at the line after it
            line = before.count("\n", 0, comma.start()) + 1
            fault = f"line {line} has a comma too many."
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        fault = f"line {line} is not in UTF-8. Save the file in that encoding."
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the whole"
        words = "No such key is known" if "unexpected" in first["type"] else first["msg"]
        fault = f'"{place}" is wrong. {words.removeprefix("Value error, ").rstrip(".")}.'
    except InputError as error:
        fault = f"a value is wrong. {error}"
    raise InputError(f"Cannot read {path}: {fault} Nothing in it was changed.")


@cache
def _validator() -> Callable[[Any], FolderRecord]:
    from pydantic import TypeAdapter

    return TypeAdapter(FolderRecord).validate_python


def _checked(record: FolderRecord) -> FolderRecord:
    """Check what a hand may have edited, and move a size in the settings to `pixel_sizes`."""
    recipe, classes = record.recipe, list[ObjectClass]()
    check_names(recipe.settings)
    for one in record.classes:
        name = free_name("class", one.name, (other.name for other in classes))
        if not one.key or any(other.key == one.key for other in classes):
            raise InputError(f'The class "{name}" needs a key that no other class has.')
        classes.append(ObjectClass(one.key, name, checked_colour(one.colour)))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"There can be at most {MAX_CLASSES} classes.")
    sets = [free_name("set", name, record.sets[:place]) for place, name in enumerate(record.sets)]
    record = replace(record, classes=tuple(classes), sets=tuple(sets))
    if recipe.spacing:  # 0.2.0 kept the typed size there, for files that state none
        bare = PixelSize((1.0,) * len(recipe.spacing), None)
        record = record.with_size(TypedSize(bare, PixelSize(recipe.spacing, recipe.unit)))
        record = replace(record, settings=replace(recipe, spacing=None, unit=None).to_dict())
    for one_size in record.pixel_sizes:
        if len(one_size.stated.spacing) != len(one_size.typed.spacing):
            raise InputError("A typed pixel size needs as many numbers as the stated one.")
    return record


def update_record(
    folder: Path, change: Callable[[FolderRecord | None], FolderRecord]
) -> FolderRecord:
    """Change the record as it is on disk now, while no other window can. Returns the new one."""
    lock = folder / _LOCK
    try:
        with writing(folder / RECORD), locket.lock_file(str(lock), timeout=_LOCK_TIMEOUT):
            with suppress(OSError):  # other users of a shared folder must be able to open it too
                lock.chmod(0o666)
            if (new := change(old := read_record(folder))) != old:
                written = replace(new, settings=new.settings and for_file(new.settings, folder))
                with atomic_write(folder / RECORD) as file:
                    file.write(json.dumps(asdict(written), indent=1).encode() + b"\n")
            return new
    except locket.LockError as error:
        raise InputError(f"Cannot write {folder / RECORD}: another window holds it.") from error

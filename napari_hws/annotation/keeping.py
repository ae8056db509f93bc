"""Turns what is painted into kept objects, and acts on whole objects."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from napari_hws.annotation.advice import specks_among
from napari_hws.annotation.builds import parts_for, solver_for
from napari_hws.annotation.editor import Change, ChangedMeanwhile, Editor
from napari_hws.annotation.outcomes import Kept, KeptSpecks, Note
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.image.view import TimePoint
from napari_hws.objects import edits
from napari_hws.objects.edits import called
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.layout import composed


def painted(editor: Editor, at: TimePoint | None = None) -> list[KeptObject]:
    """The objects that `keep` would make in the picture, or at another time point."""
    editor.end_drag()
    view = editor.view if at is None else replace(editor.view, time_point=at)
    if view.time_point not in editor.results.painted:
        return []
    editor.require_results(view.time_point)
    if editor.settings.method != "refined":
        edits.check_not_only_boxed(editor.contents, view)
    if view == editor.view:
        return list(editor.painted_objects)
    found = editor.results.found(view.time_point)
    return edits.objects_of(editor.contents, view, found, editor.class_key)


class ObjectEdit:
    """An edit of some objects. If one of them is only painted, it first keeps all that is painted.

    To keep that one alone would take its strokes from the others, and their outlines could move.
    """

    def __init__(self, editor: Editor, objects: Iterable[KeptObject]) -> None:
        editor.end_drag()
        self._editor, self._basis, self._view = editor, editor.contents, editor.view
        self._painted = [] if set(objects) <= set(self._basis.objects) else painted(editor)
        self.objects = (*self._basis.objects, *self._painted)  # all that are kept by then

    def commit(self, title: str, change: Change) -> bool:
        """Make the edit, as one step of undo. Returns False if it would change nothing."""
        editor = self._editor
        editor.end_drag()
        before = editor.contents
        if self._painted and before.strokes != self._basis.strokes:
            raise ChangedMeanwhile(f'The strokes were changed meanwhile, so "{title}" was stopped.')
        if self._painted:
            before = edits.keep(before, self._painted, self._view)
        if (after := change(before)) is not before:
            editor.commit(self._basis, title, lambda _: after)
        return after is not before

    def say(self, text: str) -> None:
        """Tell the user what was done, and whether painted objects have become kept ones."""
        numbers = {one.number for one in self._painted}
        kept = (one for one in self._editor.contents.objects if one.number in numbers)
        has_kept = any(one.is_at(self._view) for one in kept)
        self._editor.status.show(Note(f"{text} What was painted is kept." if has_kept else text))


def gather_all_painted(editor: Editor) -> Callable[[], list[KeptObject]]:
    """Note the painted objects of every time point, be they inside the crop or not.

    Those with strokes outside it have no result yet. The function returned finds them on the
    whole picture, which is slow, and any thread may call it.
    """
    editor.end_drag()
    contents, settings, key = editor.contents, editor.settings, editor.class_key
    beyond = edits.markers_beyond_crop(contents, editor.view)
    if not beyond:
        inside = [one for at in editor.results.painted for one in painted(editor, at)]
        return lambda: inside
    editor.require_results(*editor.results.painted)
    shown, source = editor.results.snapshot(), editor.source.seen(crop=None)
    imported, mask = editor.builds.imported, source.mask
    if mask is not None and mask.under(editor.view)[0].crop is None:  # it covers only the crop
        source = replace(source, mask=None)

    def gather() -> list[KeptObject]:
        source.check()
        in_use = imported if imported and imported.covers(source.view) else None
        parts = parts_for(source, settings, in_use)
        solved = solver_for(source, settings, imported, {}, parts).solve_all(contents)
        in_crop, objects = shown(), list[KeptObject]()
        for at in sorted({part.view.time_point for part in solved}):
            view = replace(source.view, time_point=at)
            if settings.method != "refined":
                edits.check_not_only_boxed(contents, view)
            whole = composed([part for part in solved if part.view.time_point == at])
            found = [one for one in in_crop.get(at, ()) if (one.number, at) not in beyond]
            found += edits.less([one for one in whole if (one.number, at) in beyond], found)
            objects += edits.objects_of(contents, view, found, key)
        return objects

    return gather


def keep(editor: Editor) -> list[int]:
    if not (objects := painted(editor)):
        raise InputError("There is nothing to keep. Paint on an object that is not kept yet.")
    editor.edit(f"keep {called(objects)}", partial(edits.keep, objects=objects, view=editor.view))
    specks = specks_among(objects)
    editor.status.show(KeptSpecks(specks) if specks else Kept(objects))
    return [kept.number for kept in objects]


def with_all_kept(editor: Editor) -> Contents:
    """The contents, with what is painted at any time point kept."""
    editor.end_drag()
    contents = editor.contents
    if edits.markers_beyond_crop(contents, editor.view):
        raise InputError("Keep or delete the strokes outside the crop first.")
    for at in {editor.view.time_point, *editor.results.painted}:
        contents = edits.keep(contents, painted(editor, at), replace(editor.view, time_point=at))
    return contents


def keep_all(editor: Editor) -> bool:
    """Keep what is painted at any time point, and say whether there was something."""
    editor.end_drag()
    if is_painted := bool(editor.results.painted):
        editor.edit("keep what is painted", lambda _: with_all_kept(editor))
    return is_painted


def keep_region(editor: Editor, tree: Hierarchy, region: Region, leaf: int) -> None:
    """Keep a region of a hierarchy. Its object's marker goes into one of its leaves."""
    view = editor.shown

    def add(found: KeptObject) -> None:
        found = replace(found, class_key=editor.class_key)
        editor.edit("keep a region", partial(edits.add_rest, region=found, view=view))
        editor.status.show(Note(f"Kept {called(editor.contents.objects[-1:])}."))

    editor.jobs.run(("keep", region), partial(edits.region_of, tree, region, leaf, view), add)


def reopen(editor: Editor, kept: KeptObject) -> None:
    view, others, method = editor.view, painted(editor), editor.settings.method
    edits.check_whole(kept, view)
    if kept in others:
        raise InputError(f"{called([kept])} is not kept yet, so you can go on painting it.")
    if any(other.number == kept.number for other in others):
        raise InputError(f"Keep or delete the strokes of number {kept.number} first.")
    editor.edit(
        f"reopen {called([kept])}",
        lambda now: edits.reopen(edits.keep(now, others, view), kept, view, method),
    )
    editor.status.show(Note(f"Reopened {called([kept])}. Paint, then keep it again (C)."))


def delete(editor: Editor, gone: list[KeptObject]) -> None:
    if gone:
        edit = ObjectEdit(editor, gone)
        edit.commit(f"delete {called(gone)}", partial(edits.delete, objects=gone, view=editor.view))
        edit.say(f"Deleted {called(gone)}. Ctrl+Z undoes that.")


def approve(editor: Editor) -> None:
    """Take the objects that were only found as right, so that no later search replaces them."""

    def change(now: Contents) -> Contents:
        for name in (*now.sets, now.set_name):
            now = now.in_set(name)
            now = edits.exchange(now, edits.approved(now.objects))
        return now

    if any(one.is_as_found for objects in editor.contents.every_set.values() for one in objects):
        editor.edit("approve the objects", change)


def merge(editor: Editor, chosen: list[KeptObject]) -> None:
    objects = list(dict.fromkeys(chosen))
    if len(objects) == 1:
        raise InputError(f"Merging takes two objects, and both are number {objects[0].number}.")
    if any(len({one.corner[axis] for one in objects}) > 1 for axis in editor.view.axes("time")):
        raise InputError("Only objects of one time point can be merged.")
    edit = ObjectEdit(editor, objects)
    edit.commit(f"merge {called(objects)}", partial(edits.merge, objects=objects))
    edit.say(f"Merged {called(objects)} into {called(objects[:1])}.")


def rename(editor: Editor, kept: KeptObject, *, name: str) -> None:
    named = replace(
        kept, name=name if name.strip() else edits.default_name(kept.number), doubt=None
    )
    if named.name != kept.name:
        change = partial(edits.exchange, changes={kept: named})
        ObjectEdit(editor, [kept]).commit(f'rename "{kept.name}"', change)

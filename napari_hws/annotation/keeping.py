"""Turns what is painted into kept objects, and acts on whole objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from napari_hws.annotation.advice import specks_among
from napari_hws.annotation.builds import parts_for, solver_for
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.outcomes import Kept, KeptSpecks, Note
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.cuts import Cut
from napari_hws.image.view import TimePoint
from napari_hws.objects import edits
from napari_hws.objects.edits import called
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
    found = editor.results.found(view.time_point)
    return edits.objects_of(editor.contents, view, found, editor.class_key)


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


def keep_region(editor: Editor, cut: Cut, leaf: int) -> None:
    view = editor.shown

    def add(region: KeptObject) -> None:
        region = replace(region, class_key=editor.class_key)
        editor.edit("keep a region", partial(edits.add_rest, region=region, view=view))
        editor.status.show(Note(f"Kept {called(editor.contents.objects[-1:])}."))

    editor.jobs.run(("keep", cut.region_of(leaf)), partial(edits.region_of, cut, leaf, view), add)


def reopen(editor: Editor, kept: KeptObject) -> None:
    view, others, method = editor.view, painted(editor), editor.settings.method
    edits.check_whole(kept, view)
    if any(other.number == kept.number for other in others):
        raise InputError(f"Keep or clear the strokes of number {kept.number} first.")
    editor.edit(
        f"reopen {called([kept])}",
        lambda now: edits.reopen(edits.keep(now, others, view), kept, view, method),
    )
    editor.status.show(Note(f"Reopened {called([kept])}. Paint, then keep it again (C)."))


def delete(editor: Editor, gone: list[KeptObject]) -> None:
    if gone:
        editor.edit(f"delete {called(gone)}", partial(edits.exchange, changes=dict.fromkeys(gone)))
        editor.status.show(Note(f"Deleted {called(gone)}. Ctrl+Z undoes that."))


def merge(editor: Editor, chosen: list[KeptObject]) -> None:
    objects = list(dict.fromkeys(chosen))
    if len(objects) == 1:
        raise InputError(f"Merging takes two objects, and both are number {objects[0].number}.")
    if any(len({one.corner[axis] for one in objects}) > 1 for axis in editor.view.axes("time")):
        raise InputError("Only objects of one time point can be merged.")
    editor.edit(f"merge {called(objects)}", partial(edits.merge, objects=objects))
    editor.status.show(Note(f"Merged {called(objects)} into {called(objects[:1])}."))


def rename(editor: Editor, kept: KeptObject, *, name: str) -> None:
    named = replace(kept, name=name if name.strip() else edits.default_name(kept.number))
    if named.name != kept.name:
        editor.edit(f'rename "{kept.name}"', partial(edits.exchange, changes={kept: named}))

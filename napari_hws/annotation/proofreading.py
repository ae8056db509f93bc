"""Brings in objects from elsewhere, and gives objects other pixels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from napari_hws.annotation.builds import read_picture
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.keeping import ObjectEdit
from napari_hws.annotation.outcomes import Failed, Imported, Tidied
from napari_hws.core.arrays import whole_number
from napari_hws.core.boxes import grown, shape_of, union
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.core.tidying import TIDYINGS
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.objects import edits, importing, reshaping
from napari_hws.objects.edits import called
from napari_hws.objects.history import Contents
from napari_hws.objects.importing import Incoming
from napari_hws.objects.patches import KeptObject, Patch


def import_labels(editor: Editor, labels: Any) -> None:
    source, key = editor.source, editor.class_key

    def read() -> Incoming:
        if isinstance(labels, str | os.PathLike):
            return importing.read_file(Path(labels), source, key)
        return Incoming({"": importing.objects_in(Raster.of("labels", labels), source.view, key)})

    def add(new: Incoming) -> None:
        editor.end_drag()
        contents, added, n_changed = importing.added(editor.contents, new, editor.view)
        n_found = sum(map(len, new.sets.values()))
        if not added:
            which = " that is not kept yet" if n_found else " with an area" if new.n_empty else ""
            raise InputError(f"These labels hold no object{which}.")
        editor.edit("import labels", lambda _: contents)
        counts = n_changed, n_found - len(added), new.n_overlapping, new.n_empty
        editor.status.show(Imported(added, *counts))

    editor.jobs.run(("import", id(editor)), read, add, "Importing", lasting=True)


def split(editor: Editor, strokes: list[Patch], objects: Sequence[KeptObject]) -> list[int]:
    """Split those of some objects that the strokes divide."""
    builds, settings = editor.builds, editor.settings
    under = [edits.objects_under(objects, stroke) for stroke in strokes]
    if not under or not all(under):
        raise InputError("There is no object to split there. Click in each part, or draw across.")
    shared = [one for one in under[0] if all(one in others for others in under)]
    if not shared:
        raise InputError("These clicks are on different objects. Click twice in the same one.")
    chosen, numbers = shared if len(strokes) == 1 else shared[:1], list[int]()
    source, edit = _around(editor, chosen), ObjectEdit(editor, chosen)
    if not builds.parts.is_split:
        editor.require_hierarchy()
    tree = builds.hierarchy if source.view.geometry == editor.shown.geometry else None

    def find() -> dict[KeptObject, list[KeptObject]]:
        weights = tree.weights if tree else read_picture(source).stages.weights(settings)
        return reshaping.split(chosen, strokes, source.view, weights, source.spacing)

    def commit(splits: dict[KeptObject, list[KeptObject]]) -> None:
        def change(now: Contents) -> Contents:
            contents, parts = reshaping.with_parts(now, splits)
            numbers.extend(part.number for part in parts)
            return contents

        edit.commit(f"split {called(list(splits))}", change)
        edit.say(f"Split {called(list(splits))} into {len(numbers)} parts.")

    if tree is not None:
        commit(find())
    elif builds.parts.is_split:
        editor.jobs.run("split", find, commit, "Splitting")
    else:
        raise InputError("The image's contours are not ready yet. Try again once they are.")
    return numbers


def draw(editor: Editor, pixels: Patch, owner: KeptObject | int | None) -> None:
    """Give pixels to an object, to the kept one with a number, or to a new one. 0 erases them."""
    view, objects = editor.view, [owner] if isinstance(owner, KeptObject) else []
    wanted = objects[0].number if objects else owner
    number = edits.next_number(editor.contents, view) if wanted is None else wanted
    if (number := whole_number("number", number, 0)) == 0:
        erase(editor, pixels, edits.objects_under(editor.contents.objects, pixels))
        return
    drawn = KeptObject(pixels.grid, pixels.corner, pixels.mask, number, "", (), editor.class_key)
    edit = ObjectEdit(editor, objects)
    if edit.commit("draw", partial(reshaping.draw, drawn=drawn, view=view)):
        edit.say(f"Drew on object {number}.")
    else:
        editor.status.show(Failed(f"Those pixels belong to object {number} already."))


def erase(editor: Editor, pixels: Patch, objects: list[KeptObject]) -> None:
    """Take pixels from these objects alone."""
    edit, title = ObjectEdit(editor, objects), f"erase from {called(objects)}"

    def change(now: Contents) -> Contents:
        rest = reshaping.erase(now, objects, pixels)
        if len(rest.objects) == len(now.objects):
            return rest
        return edits.remember(rest, (one for one in objects if one.without(pixels) is None))

    if edit.commit(title, change):
        edit.say(f"Erased from {called(objects)}. Ctrl+Z undoes that.")
    else:
        editor.status.show(Failed("There is nothing to erase there."))


def tidy(editor: Editor, what: str, chosen: list[KeptObject]) -> None:
    check_name("way to tidy", what, TIDYINGS)
    edit, view = ObjectEdit(editor, chosen), editor.view
    for one in chosen:
        edits.check_whole(one, view)

    def commit(found: tuple[dict[KeptObject, KeptObject | None], int]) -> None:
        changes, n_left_out = found
        if changes:
            title = f"tidy {called(list(changes))}"
            edit.commit(title, partial(edits.exchange, changes=changes))
        editor.status.show(Tidied(list(changes), n_left_out))

    kept = edit.objects
    work = partial(reshaping.tidied, chosen or kept, kept, view, what, editor.source.spacing)
    editor.jobs.run("tidy", work, commit, "Tidying")


def _around(editor: Editor, objects: list[KeptObject]) -> Source:
    """The picture, or of a large one a part, that shows some objects pixel for pixel."""
    source, parts, window = editor.source, editor.builds.parts, editor.view.space_window
    if parts.is_huge or (parts.is_split and editor.builds.hierarchy is None):
        box = reduce(union, (one.box_in(source.view) for one in objects)) or window
        room = grown(box, max(shape_of(box)) // 2, window)
        source = replace(source, view=parts.around(room, grid=objects[0].grid))
    for one in objects:
        reshaping.check_editable(one, source.view)
    return source

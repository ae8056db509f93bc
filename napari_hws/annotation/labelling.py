"""Edits classes, which say what an object is, and sets, within which objects never overlap."""

from dataclasses import replace
from functools import partial

from napari_hws.annotation.editor import Editor
from napari_hws.annotation.finding import seeds_for
from napari_hws.annotation.keeping import ObjectEdit, with_all_kept
from napari_hws.core.checks import check_name
from napari_hws.core.errors import InputError
from napari_hws.objects import edits
from napari_hws.objects.classes import ObjectClass, checked_colour, free_name, new_class
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.set_recipe import seeds_first


def add_class(editor: Editor, name: str, colour: str | None) -> None:
    made = new_class(editor.contents.classes, name, colour)
    editor.class_key = made.key
    editor.edit(f'add the class "{made.name}"', lambda c: c.changed(classes=(*c.classes, made)))


def change_class(editor: Editor, old: str | int, name: str | None, colour: str | None) -> None:
    known, every = _class(editor, old), editor.contents.classes
    others = (one.name for one in every if one is not known)
    name = free_name("class", known.name if name is None else name, others)
    new = ObjectClass(known.key, name, checked_colour(colour or known.colour))
    if new != known:
        classes = tuple(new if one is known else one for one in every)
        editor.edit(f'change the class "{known.name}"', lambda now: now.changed(classes=classes))


def remove_class(editor: Editor, old: str | int) -> None:
    known = _class(editor, old)
    rest = tuple(one for one in editor.contents.classes if one is not known)
    editor.edit(f'remove the class "{known.name}"', lambda c: c.with_classes(rest, {known.key: ""}))


def set_class(editor: Editor, new: str | int | None, objects: list[KeptObject]) -> None:
    edit = ObjectEdit(editor, objects)  # first, so that other painted objects keep their class
    key = editor.class_key = "" if new is None else _class(editor, new).key
    if changes := {one: one.of_class(key, doubt=None) for one in objects if one.class_key != key}:
        edit.commit(f"classify {edits.called(objects)}", partial(edits.exchange, changes=changes))
    else:
        editor.events.settings_changed.emit()


def use_set(editor: Editor, name: str) -> None:
    if (name := free_name("set", name, ())) != editor.contents.set_name:
        # Strokes belong to no set, so any that stayed would give their objects to the next one.
        contents = with_all_kept(editor)
        editor.edit(f'go to "{name}"', lambda _: contents.in_set(name))


def grow_around(
    editor: Editor, seeds: str | None, distance: float | None, *, needs_seeds: bool = False
) -> None:
    """Let the present set be grown around another, or with None be found by itself."""
    recipes, name = editor.recipes, editor.contents.set_name
    new = replace(recipes[name], around=seeds, distance=distance if seeds else None)
    if seeds is not None:
        check_name("other set", seeds, recipes.keys() - {name})
        seeds_first(recipes | {name: new})
    if needs_seeds:
        seeds_for(new, editor.contents)
    editor.remember(around=new.around, distance=new.distance)


def rename_set(editor: Editor, name: str) -> None:
    old = editor.contents.set_name
    name = free_name("set", name, set(editor.contents.sets) - {old})
    if name != old:
        editor.edit(f'rename "{old}"', lambda now: now.with_set_names({old: name}))


def _class(editor: Editor, wanted: str | int) -> ObjectClass:
    for number, one in enumerate(editor.contents.classes, 1):
        if wanted in (number, one.name):
            return one
    raise InputError(f"There is no class {wanted!r}. Add it first.")

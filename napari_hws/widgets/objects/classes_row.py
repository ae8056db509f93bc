"""The lists that choose the class of new objects, and the set that they go into."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QInputDialog, QWidget

from napari_hws.core.errors import InputError
from napari_hws.segmentation.set_recipe import SetRecipe
from napari_hws.widgets.controls.buttons import swatch
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, confirm, row
from napari_hws.widgets.controls.object_actions import pick_class

Entries = list[tuple[str, Callable[[], object]]]  # the text and the action of each line of a list
_NO_STAIN = "Nothing: grow by a distance"
_USUAL_PIXELS = 5


class ClassesRow:
    """A list of classes and one of sets. Their last entries are commands, such as Rename."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self.classes = Choice(
            "",
            "The class of selected and new objects. Ctrl+1 to Ctrl+9 pick one, Ctrl+0 none.",
        )
        self.sets = Choice(
            "", "Objects of different sets may overlap, such as nuclei within cells."
        )
        self.native: QWidget = row(self.classes.native, self.sets.native)
        for choice, entries in (self.classes, self._class_entries), (self.sets, self._set_entries):
            choice.native.activated.connect(partial(self._activate, entries))
        events = dock.workspace.events
        for signal in events.edited, events.settings_changed:
            dock.listen(signal, self._refresh)
        self._refresh()

    @property
    def _number(self) -> int:
        """The number of the class that new objects get, or 0 for none."""
        work = self._dock.work
        return next(
            (n for n, one in enumerate(work.classes, 1) if one.key == work.editor.class_key), 0
        )

    def _class_entries(self) -> Entries:
        work, number = self._dock.work, self._number
        titles = ["No class", *(f"{n}  {one.name}" for n, one in enumerate(work.classes, 1))]
        entries: Entries = [
            (title, partial(pick_class, self._dock.workspace, n)) for n, title in enumerate(titles)
        ]
        entries.append(("New class...", partial(self._ask, "New class", "", self._add_class)))
        if number:
            name, rename = work.classes[number - 1].name, partial(work.change_class, number)
            entries += [
                ("Rename...", partial(self._ask, "Rename the class", name, rename)),
                ("Colour...", self._ask_for_colour),
                ("Delete", partial(self._delete_class, number)),
            ]
        return entries

    def _set_entries(self) -> Entries:
        work, name = self._dock.work, self._dock.editor.contents.set_name
        return [
            *((f"Set: {one}", partial(work.use_set, one)) for one in work.sets),
            ("New set...", partial(self._ask, "New set of objects", "", work.use_set)),
            ("Rename...", partial(self._ask, "Rename the set", name, work.rename_set)),
            ("Grow cells around these...", self._grow_cells),
        ]

    def _grow_cells(self) -> None:
        """Go on in a set of cells, which are grown around the present objects in some channel."""
        editor, ask = self._dock.editor, (self._dock, "Grow cells")
        if not editor.every_object:
            raise InputError("Find the nuclei first, or whatever the cells are to grow around.")
        seeds, recipes, source = editor.contents.set_name, editor.recipes, editor.source
        earlier = (name for name, one in recipes.items() if one.around == seeds)
        free = (
            name
            for name in chain(["cells"], map("cells {}".format, count(2)))
            if name not in recipes
        )
        name, names = next(chain(earlier, free)), source.channel_names
        unused = ((n,) for n in range(len(names)) if n not in (source.view.channels or (0,)))
        recipe = recipes.get(name) or SetRecipe(next(unused, None), around=seeds)
        choices: dict[str, Any] = {f"{n + 1}: {title}": (n,) for n, title in enumerate(names)}
        choices = {**choices, "All channels": None} if len(names) > 1 else {"This image": None}
        first = [*choices.values(), recipe.channels].index(recipe.channels)
        first = len(choices) if recipe.distance else first % len(choices)
        title, is_given = QInputDialog.getItem(
            *ask, "What shows the cells?", [*choices, _NO_STAIN], first, False
        )
        distance = None
        if is_given and title == _NO_STAIN:
            usual, unit = (
                recipe.distance or _USUAL_PIXELS * min(source.spacing),
                source.unit or "pixels",
            )
            distance, is_given = QInputDialog.getDouble(
                *ask, f"Distance in {unit}", usual, 0.01, 1e9, 2
            )
        if is_given:
            channels = choices.get(title, source.view.channels)
            self._dock.work.use_set(name)
            editor.remember(**vars(replace(recipe, channels=channels, distance=distance)))
            self._dock.work.search.run(editor.recipe)

    def _add_class(self, name: str) -> None:
        self._dock.work.add_class(name)
        pick_class(self._dock.workspace, len(self._dock.work.classes))

    def _delete_class(self, number: int) -> None:
        """In a folder this reaches other images, and undo ends with this one. So ask first."""
        question = "Delete this class from every image of the folder? Its objects stay, with none."
        if not self._dock.workspace.folder.in_sight or confirm(self._dock, "Delete", question):
            self._dock.work.remove_class(number)

    def _ask(self, title: str, text: str, take: Callable[[str], object]) -> None:
        name, is_given = QInputDialog.getText(self._dock, title, "Name", text=text)
        if is_given:
            take(name)

    def _ask_for_colour(self) -> None:
        work, number = self._dock.work, self._number
        colour = QColorDialog.getColor(QColor(work.classes[number - 1].colour), self._dock)
        if colour.isValid():
            work.change_class(number, colour=colour.name())

    def _activate(self, entries: Callable[[], Entries], index: int) -> None:
        self._dock.guarded(lambda: entries()[index][1]())()
        self._refresh()
        self._dock.focus_canvas()

    def _refresh(self) -> None:
        if (work := self._dock.workspace.annotation) is None:
            return
        current = list(work.sets).index(work.editor.contents.set_name)
        for choice, entries, index in (
            (self.classes, self._class_entries(), self._number),
            (self.sets, self._set_entries(), current),
        ):
            choice.offer({n: title for n, (title, _) in enumerate(entries)}, index)
        for number, one in enumerate(work.classes, 1):
            self.classes.native.setItemIcon(number, swatch(one.colour, 12))

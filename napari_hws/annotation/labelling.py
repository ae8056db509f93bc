"""The calls of `Annotation` on classes and on sets of objects."""

from dataclasses import replace
from functools import partial

from napari_hws.annotation.keeping import Keeping
from napari_hws.core.errors import InputError
from napari_hws.objects import edits
from napari_hws.objects.classes import ObjectClass, checked_colour, free_name, new_class
from napari_hws.objects.history import Contents
from napari_hws.objects.patches import KeptObject


class Labelling(Keeping):
    """A class says what an object is. Objects of one set never overlap, and those of two may."""

    @property
    def classes(self) -> tuple[ObjectClass, ...]:
        """The classes, each with a `name` and a `colour`. The first has the number 1."""
        return self.contents.classes

    @property
    def sets(self) -> dict[str, tuple[KeptObject, ...]]:
        """The kept objects of each set, by its name."""
        return self.contents.every_set

    def add_class(self, name: str, colour: str | None = None) -> None:
        """Add a class, and give it to the objects that are made from now on.

        Parameters
        ----------
        name : str
            Any text that no other class has.
        colour : str, optional
            Such as ``"#ffb000"``.
        """
        made = new_class(self.classes, name, colour)
        self.class_key = made.key
        self.edit(f'add the class "{made.name}"', lambda c: c.changed(classes=(*c.classes, made)))

    def change_class(
        self, old: str | int, name: str | None = None, colour: str | None = None
    ) -> None:
        """Give a class another name or colour.

        Parameters
        ----------
        old : str or int
            Its name or its number.
        name, colour : str, optional
            As for `add_class`.
        """
        known = self._class(old)
        others = (one.name for one in self.classes if one is not known)
        name = free_name("class", known.name if name is None else name, others)
        new = ObjectClass(known.key, name, checked_colour(colour or known.colour))
        if new != known:
            classes = tuple(new if one is known else one for one in self.classes)
            self.edit(f'change the class "{known.name}"', lambda now: now.changed(classes=classes))

    def remove_class(self, old: str | int) -> None:
        """Remove a class. Its objects stay, with none.

        Parameters
        ----------
        old : str or int
            Its name or its number.
        """
        known = self._class(old)
        rest = tuple(one for one in self.classes if one is not known)
        self.edit(
            f'remove the class "{known.name}"', lambda c: c.with_classes(rest, {known.key: ""})
        )

    def set_class(self, new: str | int | None, *numbers: int | KeptObject) -> None:
        """Give a class to some objects, and to those that are made from now on.

        Parameters
        ----------
        new : str or int or None
            Its name or its number, or None for no class.
        *numbers : int
            The numbers of objects at this time point.
        """
        objects, key = list(map(self._find, numbers)), "" if new is None else self._class(new).key
        self.class_key = key
        if changes := {one: replace(one, class_key=key) for one in objects if one.class_key != key}:
            self.edit(f"classify {edits.called(objects)}", partial(edits.exchange, changes=changes))
        else:
            self.events.settings_changed.emit()

    def use_set(self, name: str) -> None:
        """Go on in another set of objects, which is made if it is new. What is painted is kept.

        Parameters
        ----------
        name : str
            Such as "nuclei". The first set is named "objects".
        """
        name = free_name("set", name, ())
        if name == self.contents.set_name:
            return
        # Strokes belong to no set, so any that stayed would give their objects to the next one.
        if edits.is_cropped(self.contents, self.view):
            raise InputError("Keep or clear the strokes outside the crop first.")
        painted, contents = self.painted(everywhere=True), self.contents
        for at in {self.view.time_point, *self.results.painted}:
            view = replace(self.view, time_point=at)
            own = [one for one in painted if one.is_at(view)]
            contents = edits.add(edits.split_strokes(contents, view)[1], own, view)
        self.edit(f'go to "{name}"', lambda _: contents.in_set(name))

    def rename_set(self, name: str) -> None:
        """Rename the present set.

        Parameters
        ----------
        name : str
            Any text that no other set has.
        """
        old = self.contents.set_name
        name = free_name("set", name, set(self.sets) - {old})

        def rename(now: Contents) -> Contents:
            sets = {name if key == old else key: objects for key, objects in now.sets.items()}
            return now.changed(set_name=name, sets=sets)

        if name != old:
            self.edit(f'rename "{old}"', rename)

    def _class(self, wanted: str | int) -> ObjectClass:
        for number, one in enumerate(self.classes, 1):
            if wanted in (number, one.name):
                return one
        raise InputError(f"There is no class {wanted!r}. Add it first.")

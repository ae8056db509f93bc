"""Keeps each set's recipe while the user goes from set to set. Changing one is not an edit."""

from dataclasses import replace

from napari_hws.objects.history import Contents
from napari_hws.segmentation.set_recipe import SetRecipe, SetRecipes, renamed


class RememberedRecipes:
    """The present set's channels, diameter and model live in the editor, which passes them in."""

    def __init__(self, contents: Contents, known: SetRecipes) -> None:
        self._names, self._present, self.known = list(contents.sets), contents.set_name, dict(known)

    @property
    def present(self) -> SetRecipe:
        return self.known.get(self._present) or SetRecipe()

    def of_all(self, in_use: SetRecipe) -> dict[str, SetRecipe]:
        """The recipe of each set. A new one starts as the present one, less its seeds."""
        first = replace(in_use, around=None, distance=None)
        return {name: self.known.get(name, first) for name in self._names} | {self._present: in_use}

    def follow(self, contents: Contents, in_use: SetRecipe) -> SetRecipe | None:
        """Take in any new names. If another set is now worked on, return its recipe."""
        names = list(contents.sets)
        if (names, contents.set_name) == (self._names, self._present):
            return None
        new_names = dict(zip(self._names, names, strict=False))  # sets keep their places
        # The recipe of a set that was undone waits for a redo, unless another takes its name.
        taken = set(new_names.values()) - new_names.keys()
        known = {name: one for name, one in self.known.items() if name not in taken}
        self.known = renamed(known | {self._present: in_use}, new_names)
        left, self._names, self._present = new_names.get(self._present), names, contents.set_name
        self.known.setdefault(self._present, replace(in_use, around=None, distance=None))
        return None if left == self._present else self.present

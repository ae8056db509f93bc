"""What each set of objects remembers of how it is found."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core.arrays import Ints
from napari_hws.core.checks import check_name, real_number
from napari_hws.core.errors import InputError
from napari_hws.image.picture import Picture
from napari_hws.image.source import Source
from napari_hws.image.view import View, checked_choices
from napari_hws.segmentation.detection import Detection, Selection
from napari_hws.segmentation.growth import Growth
from napari_hws.segmentation.learning.model import Model
from napari_hws.segmentation.settings import Settings


@dataclass(frozen=True)
class SetRecipe:
    """A set's own channels, diameter, model and detection controls."""

    channels: tuple[int, ...] | None = None
    diameter: float | None = None
    model: Model | str | None = None
    selection: Selection = field(default_factory=Selection)
    around: str | None = None  # the set around whose objects this one's are grown
    distance: float | None = None  # how far they grow. None follows the image's contours.

    def __post_init__(self) -> None:
        settings = Settings(diameter=self.diameter, model=self.model)
        checked = checked_choices({"channels": self.channels})
        checked |= {"diameter": settings.diameter, "model": settings.model}
        if self.distance is not None:
            checked["distance"] = real_number("distance", self.distance, 0)
        if not isinstance(self.around, str | None):
            raise InputError(f"around must be the name of a set, not {self.around!r}.")
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def in_use(self, view: View, settings: Settings) -> Self:
        """With a view's channels and these settings. Channels that the image lacks stay."""
        is_lacking = view.channels is None and max(self.channels or [0]) >= view.n_channels
        channels = self.channels if is_lacking else view.channels
        return replace(self, channels=channels, diameter=settings.diameter, model=settings.model)

    def settings(self, shared: Settings) -> Settings:
        return replace(shared, diameter=self.diameter, model=self.model)

    def source(self, shared: Source) -> Source:
        """An image in this set's channels, or in all if it lacks them."""
        with suppress(InputError):
            return replace(shared, view=shared.view.changed(channels=self.channels))
        return shared.seen(channels=None)

    def labels(self, picture: Picture, network: TunedNetwork | None, seeds: Any = None) -> Ints:
        """Find the objects of a picture, or grow one around each seed."""
        if seeds is None:
            return Detection(picture, self.diameter, network).labels(self.selection)
        growth = Growth(picture, seeds, self.diameter, network, self.distance)
        return np.asarray(growth.numbers[growth.labels(self.selection)])

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "selection"}
        return own | asdict(self.selection)

    @classmethod
    def from_dict(cls, values: Any) -> Self:
        """The inverse of `to_dict`. Names that are left out keep their defaults."""
        if not isinstance(values, Mapping):
            raise InputError(f"A set's settings are names with values, not {values!r}.")
        for name in values:
            check_name("setting of a set", name, cls().to_dict())
        rest = dict(values)
        if rest.get("distance") is not None and rest.get("around") is None:
            raise InputError('A distance needs "around", the set whose objects grow by it.')
        return cls(selection=Selection.taken_from(rest), **rest)


SetRecipes = Mapping[str, SetRecipe]


def renamed(recipes: SetRecipes, names: Mapping[str, str]) -> dict[str, SetRecipe]:
    """The recipes of some sets, after some have got new names."""
    return {
        names.get(name, name): replace(one, around=one.around and names.get(one.around, one.around))
        for name, one in recipes.items()
    }


def seeds_first(recipes: SetRecipes) -> list[str]:
    """The sets in an order in which each comes after the one that it is grown around."""
    order: list[str] = []
    while left := [name for name in recipes if name not in order]:
        if not (ready := [name for name in left if recipes[name].around in (None, *order)]):
            name, around = left[0], recipes[left[0]].around
            why = "in a circle" if around in recipes else f"but the sets are {', '.join(recipes)}"
            raise InputError(f'The set "{name}" would be grown around "{around}", {why}.')
        order += ready
    return order


def recipes_from(values: Any, shared: SetRecipe | None = None) -> dict[str, SetRecipe]:
    """The recipes that a file holds, by their sets. What one leaves out is taken from `shared`."""
    if not isinstance(values, Mapping):
        raise InputError(f"The sets are names, each with its settings, not {values!r}.")
    recipes, defaults = {}, shared.to_dict() if shared else {}
    for name, own in values.items():
        try:
            recipes[name] = SetRecipe.from_dict(
                {**defaults, **own} if isinstance(own, Mapping) else own
            )
        except InputError as error:
            raise InputError(f'In the set "{name}": {error}') from error
    return recipes

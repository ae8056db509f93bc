"""The settings file that the dock exports and the commands apply to many images."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from napari_hws.core.arrays import whole_number
from napari_hws.core.checks import check_name, each, real_number
from napari_hws.core.errors import InputError
from napari_hws.image.picture import checked_spacing
from napari_hws.image.source import Source
from napari_hws.image.view import checked_choices
from napari_hws.io import units
from napari_hws.io.atomic import atomic_write
from napari_hws.segmentation.detection import Selection
from napari_hws.segmentation.set_recipe import SetRecipe, SetRecipes, recipes_from
from napari_hws.segmentation.settings import Settings, for_file, from_file, parse_json

#: Version 2 added the fields of `Selection`. A file with `sets` is of version 3.
VERSION = 3
#: The choices of a View that a settings file can hold.
VIEW_KEYS = ("roles", "channels", "crop")
_OWN_KEYS = ("spacing", "unit", "regions", "level")
_SELECTION_KEYS = tuple(asdict(Selection()))


@dataclass(frozen=True)
class Recipe:
    """How to get from an image file to a result. What is left out is up to the file."""

    settings: Settings = field(default_factory=Settings)
    view: Mapping[str, Any] = field(default_factory=dict)  # keywords for `View.changed`
    spacing: tuple[float, ...] | None = None  # along each space axis
    regions: int | None = None  # the most regions of a cut
    level: float | None = None  # the level of a cut, instead
    unit: str | None = None  # of the spacing
    selection: Selection = field(default_factory=Selection)  # which objects `detect` keeps
    sets: SetRecipes = field(default_factory=dict)  # what differs between several sets

    def __post_init__(self) -> None:
        checks: dict[str, Any] = {
            "view": lambda view: checked_choices({k: v for k, v in view.items() if v is not None}),
            "spacing": lambda steps: each("spacing", steps, partial(real_number, "spacing")),
            "unit": _length_unit,
            "regions": lambda regions: whole_number("regions", regions, 1),
            "level": lambda level: real_number("level", level),
        }
        for name, check in checks.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, check(getattr(self, name)))
        if self.unit is not None and self.spacing is None:
            raise InputError("A unit needs the spacing that it belongs to.")
        if self.regions is not None and self.level is not None:
            raise InputError("A cut takes either regions or a level, not both.")

    def of_set(self, name: str = "") -> SetRecipe:
        """The recipe of a set. One that is not among the `sets` takes the other fields."""
        settings = self.settings
        plain = SetRecipe(
            self.view.get("channels"), settings.diameter, settings.model, self.selection
        )
        return self.sets.get(name, plain)

    def with_sets(self, recipes: SetRecipes, present: str) -> Self:
        """With these sets. The other fields become those of the `present` one."""
        own = recipes[present]
        return replace(
            self,
            settings=own.settings(self.settings),
            view={**self.view, "channels": own.channels},
            selection=own.selection,
            sets=dict(recipes) if len(recipes) > 1 else {},
        )

    def with_model(self, name: str, model: str | None) -> Self:
        """With another model for a set."""
        if name not in self.sets:
            return replace(self, settings=replace(self.settings, model=model))
        return replace(self, sets={**self.sets, name: replace(self.sets[name], model=model)})

    def applied_to(self, source: Source, *, skip_unfit: bool = False) -> Source:
        """An image with this recipe's axis roles, channels, crop and pixel size.

        A choice that does not fit the image raises InputError, or with `skip_unfit` is left out.
        A spacing without a unit is in the image's own unit.
        """
        unfit = [InputError] if skip_unfit else []
        view, transform = source.view, source.transform
        for choices in [dict([one]) for one in self.view.items()] if skip_unfit else [self.view]:
            with suppress(*unfit):
                view = view.changed(**choices)
        with suppress(*unfit):
            space = view.axes("space")
            sizes = checked_spacing(self.spacing, len(space))
            # A window that did not know the file's pixel size exports ones, which state no size.
            if self.unit or set(sizes) != {1}:
                unit = units.symbol(self.unit) if self.unit else source.unit
                transform = transform.with_sizes(space, sizes, unit)
        return replace(source, view=view, transform=transform)

    def to_dict(self) -> dict[str, Any]:
        """The settings and the other choices, side by side."""
        view = {name: self.view.get(name) for name in VIEW_KEYS}
        own = {name: getattr(self, name) for name in _OWN_KEYS}
        shared = self.of_set().to_dict()
        sets = {
            name: {key: value for key, value in one.to_dict().items() if value != shared[key]}
            for name, one in self.sets.items()
        }
        return {
            "version": VERSION if sets else 2,
            **self.settings.to_dict(),
            **view,
            **own,
            **asdict(self.selection),
            **({"sets": sets} if sets else {}),
        }

    @classmethod
    def from_dict(cls, values: Any) -> Self:
        """The inverse of `to_dict`. Names that are left out keep their defaults."""
        if not isinstance(values, Mapping):
            raise InputError("Settings are names with values, between braces.")
        rest = dict(values)
        if whole_number("version", rest.pop("version", VERSION), 1) > VERSION:
            raise InputError("These settings come from a newer napari-hws. Update it to use them.")
        for name in rest:
            check_name(
                "setting",
                name,
                [*vars(Settings()), *VIEW_KEYS, *_OWN_KEYS, *_SELECTION_KEYS, "sets"],
            )
        view, own = ({k: rest.pop(k, None) for k in keys} for keys in (VIEW_KEYS, _OWN_KEYS))
        selection, sets = Selection.taken_from(rest), rest.pop("sets", {})
        plain = cls(Settings.from_dict(rest), view, selection=selection, **own)
        return replace(plain, sets=recipes_from(sets, plain.of_set()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings file, atomically."""
        values = for_file(self.to_dict(), Path(path).parent)
        with atomic_write(path) as file:
            file.write(json.dumps(values, indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a settings file."""
        try:
            return cls.from_dict(from_file(parse_json(Path(path).read_bytes()), Path(path).parent))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _length_unit(name: Any) -> str:
    unit = units.symbol(name) if isinstance(name, str) else ""
    if unit is not None and not units.if_length(unit):
        raise InputError(f'The unit must be one of length, such as "um" or "nm", not {name!r}.')
    return unit or "pixel"

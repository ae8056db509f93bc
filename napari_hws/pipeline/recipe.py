"""The settings file that the dock exports and the commands apply to many images."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from napari_hws.core.errors import InputError
from napari_hws.io.atomic import atomic_write
from napari_hws.pipeline.settings import Settings, check_name, parse_json, real_number, whole_number

VERSION = 1
ROLES = ("time", "channel", "space")


@dataclass(frozen=True)
class Recipe:
    """How to get from an image file to a result. None leaves a choice to the file.

    Attributes:
        settings: The gradient, hierarchy and method.
        roles: "time", "channel" or "space" for each axis. The colours of RGB are not an axis.
        channels: The channels to use, counted from 0.
        spacing: The size of a pixel along each space axis.
        crop: Start and stop along each space axis.
        regions: For a cut, the most regions.
        level: For a cut, its level instead.
    """

    settings: Settings = field(default_factory=Settings)
    roles: tuple[str, ...] | None = None
    channels: tuple[int, ...] | None = None
    spacing: tuple[float, ...] | None = None
    crop: tuple[tuple[int, int], ...] | None = None
    regions: int | None = None
    level: float | None = None

    def __post_init__(self) -> None:
        checks: dict[str, Callable[[Any], Any]] = {
            "roles": lambda roles: _each("roles", roles, _role),
            "channels": lambda all: _each(
                "channels", all, lambda c: whole_number("A channel", c, 0)
            ),
            "spacing": lambda all: _each("spacing", all, lambda step: real_number("spacing", step)),
            "crop": lambda crop: _each("crop", crop, _span),
            "regions": lambda regions: whole_number("regions", regions, 1),
            "level": lambda level: real_number("level", level),
        }
        for name, check in checks.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, check(getattr(self, name)))
        if self.regions is not None and self.level is not None:
            raise InputError("A cut takes either regions or a level, not both.")

    def to_dict(self) -> dict[str, Any]:
        """The settings and the other choices, side by side."""
        own = {name: getattr(self, name) for name in _OWN}
        return {"version": VERSION, **self.settings.to_dict(), **own}

    @classmethod
    def from_dict(cls, values: Any) -> Self:
        """The inverse of `to_dict`. Names that are left out keep their defaults."""
        if not isinstance(values, Mapping):
            raise InputError("Settings are names with values, between braces.")
        rest = dict(values)
        if whole_number("version", rest.pop("version", VERSION), 1) > VERSION:
            raise InputError("These settings come from a newer napari-hws. Update it to use them.")
        for name in rest:
            check_name("setting", name, [*Settings().to_dict(), *_OWN])
        own = {name: rest.pop(name, None) for name in _OWN}
        return cls(Settings.from_dict(rest), **own)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings file, atomically."""
        with atomic_write(path) as file:
            file.write(json.dumps(self.to_dict(), indent=2).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a settings file."""
        try:
            return cls.from_dict(parse_json(Path(path).read_bytes()))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


_OWN = [field.name for field in fields(Recipe) if field.name != "settings"]


def _each(name: str, values: Any, check: Callable[[Any], Any]) -> tuple[Any, ...]:
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"{name} must be a list that is not empty, not {values!r}.")
    return tuple(map(check, values))


def _role(role: str) -> str:
    check_name("role", role, ROLES)
    return role


def _span(span: Any) -> tuple[int, int]:
    ends = _each("A crop's start and stop", span, lambda end: whole_number("A crop's end", end, 0))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"A crop needs a start and a larger stop on each axis, not {span!r}.")
    return ends[0], ends[1]

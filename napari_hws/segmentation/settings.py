"""Everything besides the image and the markers that decides a result."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

from napari_hws.core.arrays import whole_number
from napari_hws.core.checks import check_name, real_number
from napari_hws.core.errors import InputError
from napari_hws.segmentation.learning.model import Model, checked_choice, read_model


@dataclass(frozen=True)
class Settings:
    """The window's controls, with the window's defaults. Change one with `dataclasses.replace`.

    `segment` describes each field.
    """

    gradient: str = "auto"
    sigma: float | None = None
    connectivity: int = 1
    hierarchy: str = "parents"
    min_area: int | None = None
    levels: int | None = 256
    method: str = "refined"
    frame: bool | Literal["auto"] = "auto"
    sed_model: str | None = None
    diameter: float | None = None
    model: Model | str | None = None  # a file's name is made absolute

    def __post_init__(self) -> None:
        for name in "gradient", "hierarchy", "method":
            if not isinstance(getattr(self, name), str):
                raise InputError(f"The {name} must be a name, not {getattr(self, name)!r}.")
        if self.frame not in (True, False, "auto"):
            raise InputError(f'frame must be true, false or "auto", not {self.frame!r}.')
        self._set("frame", self.frame if self.frame == "auto" else bool(self.frame))
        self._set("connectivity", whole_number("connectivity", self.connectivity, 1))
        if self.sigma is not None:
            self._set("sigma", real_number("sigma", self.sigma, 0))
        if self.diameter is not None:
            self._set("diameter", real_number("diameter", self.diameter))
            if self.diameter <= 0:
                raise InputError(f"diameter must be a number above 0, not {self.diameter!r}.")
        if self.min_area is not None:
            self._set("min_area", math.ceil(real_number("min_area", self.min_area, 0)))
        if self.levels is not None:
            self._set("levels", whole_number("levels", self.levels, 2))
        if self.sed_model is not None:
            if not isinstance(self.sed_model, str | os.PathLike):
                raise InputError(f"sed_model must be a file name, not {self.sed_model!r}.")
            self._set("sed_model", os.fspath(self.sed_model))

        if not isinstance(model := checked_choice(self.model), Model | None):
            self._set("model", os.path.abspath(os.path.expanduser(model)))  # noqa: PTH100, PTH111

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def check_model_serves(self) -> None:
        """Refuse a model that the gradient would pass over."""
        if self.model is not None and self.gradient not in ("auto", "cells"):
            raise InputError(f"A learned model serves the gradient cells, not {self.gradient}.")

    def to_dict(self) -> dict[str, Any]:
        """The settings by name. `for_file` makes of them what JSON can hold."""
        # Earlier releases know no model, and can read settings that name none.
        return {name: value for name, value in vars(self).items() if name != "model" or value}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Settings from their names. Those left out keep their defaults."""
        if not isinstance(values, Mapping):
            raise InputError(f"Settings are names with values, not {values!r}.")
        for name in values:
            check_name("setting", name, [field.name for field in fields(cls)])
        return cls(**values)


def for_file(values: Mapping[str, Any], folder: Path, *, may_copy: bool = True) -> dict[str, Any]:
    """Settings as a file in a folder holds them. A model from elsewhere is saved there.

    A model in that folder is named without it, so that the folder can be moved.
    """
    if sets := values.get("sets"):
        sets = {name: for_file(one, folder, may_copy=may_copy) for name, one in sets.items()}
        values = {**values, "sets": sets}
    if (model := values.get("model")) is None:
        return dict(values)
    folder = folder.resolve()
    if may_copy and isinstance(model, str) and not Path(model).resolve().is_relative_to(folder):
        with suppress(InputError):  # work is saved even if its model is lost
            model = read_model(model)
    path = model.save_in(folder) if isinstance(model, Model) else Path(model)
    own = path.parent.resolve() / path.name
    name = own.relative_to(folder).as_posix() if own.is_relative_to(folder) else str(path)
    return {**values, "model": name}


def from_file(values: Any, folder: Path) -> Any:
    """The inverse of `for_file`. What is no settings is left for `from_dict` to refuse."""
    if not isinstance(values, Mapping):
        return values
    if isinstance(sets := values.get("sets"), Mapping):
        values = {**values, "sets": {name: from_file(one, folder) for name, one in sets.items()}}
    is_named = isinstance(values.get("model"), str)
    return {**values, "model": str(folder / values["model"])} if is_named else values


def parse_json(text: str | bytes) -> Any:
    """What the JSON text holds, or InputError with the place of the fault."""
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"The settings are not valid JSON: {error}.") from error

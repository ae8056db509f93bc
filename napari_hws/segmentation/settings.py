"""Everything besides the image and the markers that decides a result."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self

from napari_hws.core.arrays import whole_number
from napari_hws.core.checks import check_name, real_number
from napari_hws.core.errors import InputError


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

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def to_dict(self) -> dict[str, Any]:
        """The settings as values that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Settings from their names. Those left out keep their defaults."""
        if not isinstance(values, Mapping):
            raise InputError(f"Settings are names with values, not {values!r}.")
        for name in values:
            check_name("setting", name, [field.name for field in fields(cls)])
        return cls(**values)


def parse_json(text: str | bytes) -> Any:
    """What the JSON text holds, or InputError with the place of the fault."""
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"The settings are not valid JSON: {error}.") from error

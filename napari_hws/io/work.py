"""Saved work: markers, kept objects and settings, and the image that they belong to."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.errors import InputError
from napari_hws.core.kept import Canvas, KeptObject, Strokes
from napari_hws.io.atomic import atomic_write
from napari_hws.io.fingerprints import Fingerprint

SUFFIX = ".hws"


@dataclass(frozen=True)
class ImageReference:
    """Which image it is, and its calibration with one entry for each axis.

    `relative_path` leads to it from the folder of the saved file.
    """

    fingerprint: Fingerprint
    scale: tuple[float, ...]
    translate: tuple[float, ...]
    units: tuple[str, ...]
    absolute_path: str | None = None
    relative_path: str | None = None

    def places(self, saved_as: Path) -> list[Path]:
        """Where the image may be now, with the likeliest place first."""
        paths = filter(None, (self.relative_path, self.absolute_path))
        folder = saved_as.resolve().parent
        return list(dict.fromkeys(Path(os.path.normpath(folder / path)) for path in paths))


@dataclass(frozen=True)
class View:
    """Which part of the image was worked on, and the names of the other layers in use."""

    roles: tuple[Literal["time", "channel", "space"], ...]
    level: int = 0
    crop: tuple[tuple[int, int], ...] | None = None
    frame: tuple[int, ...] = ()
    channels: tuple[int, ...] | None = None
    more_channels: tuple[str, ...] = ()
    mask: str | None = None
    boundaries: str | None = None


@dataclass(frozen=True, eq=False)
class Work:
    """All that a saved file holds.

    Attributes:
        image: The image that it belongs to.
        view: Axis roles, pyramid level, crop and channels.
        settings: Keywords for `segment`.
        strokes: The markers that are not yet part of a kept object, in every frame.
        objects: The kept objects. Each has a `number` and a `name`.
        reopened: The names of objects that are being painted again, by number.
    """

    image: ImageReference
    view: View
    settings: Mapping[str, Any]
    strokes: Strokes
    objects: tuple[KeptObject, ...] = ()
    reopened: Mapping[int, str] = field(default_factory=dict)

    def labels(self) -> NDArray[Any]:
        """The kept objects as a label image, with the image's shape less its channels."""
        return self._canvas().labels(self.objects)

    def markers(self) -> NDArray[Any]:
        """The strokes as an array of the same shape."""
        canvas = self._canvas()
        markers = np.zeros(canvas.shape, self.strokes.values.dtype)
        markers[tuple(self.strokes.points.T[list(canvas.axes)])] = self.strokes.values
        return markers

    def _canvas(self) -> Canvas:
        shape = self.image.fingerprint.shape
        axes = tuple(axis for axis, role in enumerate(self.view.roles) if role != "channel")
        return Canvas(shape, tuple(slice(0, size) for size in shape), axes)


def write_work(path: str | os.PathLike[str], work: Work) -> None:
    """Save, atomically."""
    from napari_hws.io import work_format  # it takes long to import

    with atomic_write(path) as file:
        work_format.pack(file, work, Path(path).resolve().parent)


def read_work(path: str | os.PathLike[str]) -> Work:
    """Read a file that the Paint dock saved. Any fault is an InputError that names the file."""
    from napari_hws.io import work_format

    try:
        with Path(path).open("rb") as file:
            return work_format.unpack(file)
    except InputError as error:
        raise InputError(f"Cannot open {path}: {error}") from error
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from error

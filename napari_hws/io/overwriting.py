"""Which files a command may replace."""

import os
from collections.abc import Collection
from pathlib import Path

from napari_hws.core.errors import InputError


def check_replaceable(output: Path, inputs: Collection[object], overwrite: bool) -> None:
    """Refuse to replace an input, and without `overwrite` any file.

    `inputs` holds the `identity` of each input.
    """
    if not os.path.exists(output):  # noqa: PTH110 (Path.exists raises on odd names)
        return
    if identity(output) in inputs:
        raise InputError(f"{output} is an input, and is never overwritten.")
    if not overwrite:
        raise InputError(f"{output} exists. Pass --overwrite to replace it.")


def identity(path: Path) -> object:
    """A value that is equal for two paths to one file, whatever links lie between."""
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino

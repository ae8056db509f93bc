"""Read NumPy's .npy files."""

from pathlib import Path

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.io.readers.lazy import from_memmap
from napari_hws.io.stored import StoredImage, guessed_axes


def open_npy(path: Path, is_overlay: bool) -> StoredImage:
    """Read the header. An overlay is read as any other image is."""
    try:
        pixels = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        if "object" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are not opened since they can run code. "
                "Save the array of numbers alone."
            ) from error
        raise
    if pixels.dtype.kind not in "biuf" or pixels.ndim < 2:
        raise InputError(f"{path} is no image: it holds {pixels.dtype} of shape {pixels.shape}.")
    axes = guessed_axes(pixels.shape)
    return StoredImage.of_levels([from_memmap(path, pixels, axes)], axes, {})

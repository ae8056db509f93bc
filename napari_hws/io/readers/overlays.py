"""Read masks, markers and ground truths, in which the stored numbers count, not their look."""

import os

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.errors import InputError
from napari_hws.core.memory import check_room
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.transparency import white_of
from napari_hws.io.stored import Decoded, Pixels

#: White is the ground of a picture of objects if it has more than this share of the border.
_WHITE_GROUND = 0.75


def read_overlay(path: str | os.PathLike[str], what: str, series: int | None = None) -> Decoded:
    """The stored numbers, with 0 where the file is transparent or NaN.

    `colours` is set if the file is in colour or has a palette of colours. Without a palette,
    each colour is then one number, and black is 0.
    """
    stored = open_image(path, is_overlay=True, series=series)
    if stored.lossy:
        raise InputError(
            f"{path} is a JPEG or another lossy file, which blurs values. "
            f"Save {what} as PNG or TIFF."
        )
    check_room(stored.shape, stored.n_bytes)
    decoded = stored.decode()
    pixels, indices = decoded.data, decoded.palette_indices
    if pixels.dtype.kind == "f":
        pixels = np.where(np.isnan(pixels), 0, pixels)
    if decoded.alpha is not None and decoded.alpha.any():
        pixels[decoded.alpha == 0] = 0
        if not pixels.any() and not decoded.alpha.all():  # a black shape
            return Decoded((decoded.alpha > decoded.alpha.max() / 2) * np.uint8(255))
    if not stored.axes.endswith("S"):
        return Decoded(pixels)
    if (pixels == pixels[..., :1]).all():
        greys = pixels[..., 0]
        if indices is not None and _is_inverted(greys, indices):
            return Decoded(indices)
        return Decoded(greys, palette_indices=indices)
    if indices is not None:
        return Decoded(indices, palette_indices=indices, colours=pixels)
    if pixels.dtype.kind != "u":
        raise InputError(f"{path} holds colours of type {pixels.dtype}, which are not {what}.")
    weights = (1 << min(8 * pixels.itemsize, 16)) ** np.arange(3)[::-1]
    return Decoded(pixels.astype(np.int64) @ weights, colours=pixels)


def read_labels(path: str | os.PathLike[str], series: int | None = None) -> Pixels:
    """A label image. Each grey value, palette entry or colour is one label."""
    return read_overlay(path, "labels", series).data


def read_objects(path: str | os.PathLike[str]) -> tuple[Pixels, bool]:
    """A file of objects with 0 as its ground, and whether each connected piece is an object.

    That is so in a mask and in a picture in colours, whose values are not the objects' numbers.
    """
    decoded = read_overlay(path, "labels")
    values, colours = decoded.data, decoded.colours
    is_ours = open_image(path, is_overlay=True).is_labels
    if colours is not None or (values.dtype == np.uint8 and not is_ours):
        is_white = (
            values == 255 if colours is None else (colours == white_of(colours.dtype)).all(-1)
        )
        if (
            _border(is_white).mean() > _WHITE_GROUND
            and not is_white.all()
            and values[is_white].any()
        ):
            return np.where(is_white, 0, values + np.int32(1)), True
    if colours is not None and decoded.palette_indices is None:
        return values, True
    low, high = values.min(), values.max()
    if low == high or low < 0 or ((values != low) & (values != high)).any():
        return values, False
    if low and not is_ours:
        return values != (high if np.mean(_border(values) == high) > 0.5 else low), True
    is_mask = high in (255, 65535) or (not is_ours and (high in (127, 128) or _has_several(values)))
    return (values > 0, True) if is_mask and not low else (values, False)


def _has_several(values: Pixels) -> bool:
    """Whether a plane holds several pieces of 1. A single one may as well be object 1."""
    from skimage.measure import label  # it takes long to import

    return any(label(plane == 1).max() > 1 for plane in values.reshape(-1, *values.shape[-2:]))


def _border(pixels: Pixels) -> Pixels:
    return np.concatenate([pixels[..., [0, -1], :].ravel(), pixels[..., [0, -1]].ravel()])


def read_mask(path: str | os.PathLike[str]) -> Bools:
    """Read which pixels are not 0. If a palette has no black, its entry 0 is the outside."""
    decoded = read_overlay(path, "masks")
    has_no_black = decoded.palette_indices is not None and decoded.data.all()
    return np.asarray((decoded.palette_indices if has_no_black else decoded.data) != 0)


def _is_inverted(greys: Pixels, indices: Pixels) -> bool:
    """Whether a palette shows entry 0 as white, as Fiji's inverting tables do.

    Any other grey palette is only a way to pack the greys, in any order.
    """
    return bool((indices == 0).any() and (greys[indices == 0] == 255).all())

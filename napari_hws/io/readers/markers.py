"""Read markers, as people save them."""

from __future__ import annotations

import os
from collections.abc import Iterable

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, LAST_OBJECT, UNMARKED
from napari_hws.io.readers.overlays import read_labels, read_overlay
from napari_hws.io.stored import Pixels

CONVENTION = "Use 0 for unmarked pixels, 1 for the background, and 2 and up for objects."
#: The colours of the scribbles published for the GrabCut images.
_SCRIBBLES = {(0, 0, 0): UNMARKED, (219, 0, 0): BACKGROUND, (255, 255, 207): FIRST_OBJECT}
#: Strokes from a paint program, by which of red, green and blue are strong in them.
_HUES = {(0, 1, 0): FIRST_OBJECT, (1, 0, 1): BACKGROUND, (1, 0, 0): BACKGROUND}


def read_markers(path: str | os.PathLike[str]) -> Pixels:
    """Read markers from a label image, a palette image, or coloured strokes.

    Parameters
    ----------
    path
        A PNG or TIFF file. Green strokes mark the object, and magenta or red ones the background.
        Transparent pixels are unmarked. A file that could be meant in two ways is refused.

    Returns
    -------
    ndarray
        0 unmarked, 1 background, 2 and up objects.

    Examples
    --------
    >>> hws.write_labels("markers.png", [[1, 0, 2]])
    >>> hws.read_markers("markers.png").tolist()
    [[1, 0, 2]]
    """
    decoded = read_overlay(path, "markers")
    if decoded.colours is not None:
        markers = _from_colours(decoded.colours, decoded.palette_indices, path)
    else:
        numbers = decoded.data
        markers = _from_numbers(numbers * np.uint8(255) if numbers.dtype == bool else numbers, path)
    if markers.max() < FIRST_OBJECT:
        held = "only 0 and 1" if markers.any() else "only 0"
        raise InputError(f"{path} marks no object: it holds {held}. {CONVENTION}")
    return markers


def read_seeds(path: str | os.PathLike[str]) -> Pixels:
    """Read a label image as markers. Each label is raised by 1, so that all are objects."""
    labels = _from_numbers(read_labels(path), path, is_checked=False).astype(np.int64)
    if not labels.any() or labels.max() >= LAST_OBJECT:
        raise InputError(f"{path} must hold at least one label, and none above {LAST_OBJECT - 1}.")
    return labels + (labels > 0)


def _from_numbers(pixels: Pixels, path: str | os.PathLike[str], is_checked: bool = True) -> Pixels:
    """Take grey values as markers. With `is_checked`, values that look painted are refused."""
    values, counts = np.unique(pixels, return_counts=True)
    if (
        values.dtype.kind == "c"
        or not (np.isfinite(values) & (values >= 0)).all()
        or (values % 1).any()
    ):
        raise InputError(f"{path} holds values that are not whole numbers from 0. {CONVENTION}")
    if is_checked and values[-1] in (255, 65535):
        greys, white = values[(values > 0) & (values < values[-1])], counts[-1]
        if white > pixels.size / 2 and not len(greys):
            raise InputError(f"{path} is mostly white, which would all be object. {CONVENTION}")
        is_smoothed = len(greys) > 16 and white > counts[values > 0].sum() / 4
        if is_smoothed or (0 < len(greys) <= 16 and greys[0] > 16):
            raise InputError(
                f"{path} holds white and shades of grey, such as {int(greys[-1])}, which could "
                f"be objects, background or the soft edge of a brush. {CONVENTION}"
            )
    return pixels.astype(np.min_scalar_type(int(values[-1])), copy=False)


def _from_colours(rgb: Pixels, indices: Pixels | None, path: str | os.PathLike[str]) -> Pixels:
    painted = np.asarray(rgb.any(axis=-1))
    found, which = np.unique(rgb[painted], axis=0, return_inverse=True)
    colours = [(int(red), int(green), int(blue)) for red, green, blue in found]
    meanings = [_meaning(colour) for colour in colours]
    if all(colour in _SCRIBBLES for colour in colours):
        meanings = [_SCRIBBLES[colour] for colour in colours]
    elif indices is not None:
        return _from_palette(indices, rgb, path)
    elif None in meanings or len(set(meanings)) < len(meanings):
        raise InputError(
            f"{path} holds {len(colours)} colours whose meaning is not clear. Paint with a hard "
            "brush on black or transparent: one green for the object, and one magenta or red "
            "for the background. Or save a label image."
        )
    markers = np.zeros(painted.shape, np.uint8)
    markers[painted] = np.array(meanings)[which.ravel()]
    return markers


def _meaning(colour: Iterable[int]) -> int | None:
    """The marker that a stroke of this colour stands for, if any."""
    parts = [int(part) for part in colour]
    red, green, blue = (int(2 * part > max(parts)) for part in parts)
    return _HUES.get((red, green, blue))


def _from_palette(indices: Pixels, rgb: Pixels, path: str | os.PathLike[str]) -> Pixels:
    """The palette's indices as markers, unless its colours contradict them."""
    black, white = ~rgb.any(axis=-1), (rgb == 255).all(axis=-1)
    ground, name = (white, "white") if white.mean() > 0.5 else (black, "black")
    if ground.any() and indices[ground].all():
        raise InputError(f"The palette of {path} does not have {name} as entry 0. {CONVENTION}")
    entries, first_pixels = np.unique(indices, return_index=True)
    colours = rgb.reshape(-1, 3)[first_pixels]
    meant = {
        _meaning(colour): entry for entry, colour in zip(entries, colours, strict=True) if entry
    }
    are_strokes = meant.keys() == {BACKGROUND, FIRST_OBJECT} and np.count_nonzero(entries) == 2
    if are_strokes and meant[BACKGROUND] != BACKGROUND:
        raise InputError(
            f"In {path}, the colours mark an object and a background, but the background's "
            f"palette entry is {meant[BACKGROUND]}, which is an object. Save it as RGB if the "
            "colours count, or as a grey label image if the numbers do."
        )
    return indices

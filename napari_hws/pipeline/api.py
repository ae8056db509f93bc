"""From an array to its weights or its objects, and from a file to an array, in one call each."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import numeric
from napari_hws.core.errors import InputError
from napari_hws.core.weights import EdgeWeights
from napari_hws.io.images import ImageFile, load_image, open_image
from napari_hws.pipeline.memory import check_room
from napari_hws.pipeline.picture import Picture
from napari_hws.pipeline.settings import Settings
from napari_hws.pipeline.stages import Stages


def edge_weights(
    image: ArrayLike,
    gradient: str = "auto",
    channel_axis: int | None = None,
    sigma: float | None = None,
    spacing: float | Sequence[float] | None = None,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    rgb: bool | None = None,
    **settings: Any,
) -> EdgeWeights:
    """Weigh the edges between neighbouring pixels by the strength of the contour there.

    Args:
        image: An array of any numeric type, with any number of axes. It is not changed.
        gradient: A name in GRADIENTS. "auto" picks one from the kind of image.
        channel_axis: The axis that holds colours or stains, or None if all are spatial.
        sigma: Gaussian smoothing, in the units of `spacing`. None is the gradient's default.
        spacing: The size of a pixel along each spatial axis.
        connectivity: Neighbours differ along at most this many axes.
        mask: The pixels that take part. NaN and infinite pixels are always left out.
        rgb: Whether the channels are colours (True) or stains (False). None looks at them.
        settings: Any other field of `Settings` that the gradient reads.
    """
    chosen = Settings.from_dict(
        {"gradient": gradient, "sigma": sigma, "connectivity": connectivity, **settings}
    )
    return Stages(Picture.from_array(image, channel_axis, spacing, mask, rgb)).weights(chosen)


def segment(
    image: ArrayLike,
    markers: ArrayLike,
    channel_axis: int | None = None,
    method: str = "algorithm1",
    *,
    spacing: float | Sequence[float] | None = None,
    mask: ArrayLike | None = None,
    rgb: bool | None = None,
    **settings: Any,
) -> NDArray[Any]:
    """The objects that the window would show for these markers.

    Markers are 0 where nothing is painted, 1 on the background, and 2 and up on objects. In
    the result the background is 0 and each object keeps its marker's number. `settings` are
    the fields of `Settings`, and the other arguments are those of `edge_weights`.
    """
    chosen = Settings.from_dict({"method": method, **settings})
    return segment_picture(
        Picture.from_array(image, channel_axis, spacing, mask, rgb), markers, chosen
    )


def segment_picture(picture: Picture, markers: ArrayLike, settings: Settings) -> NDArray[Any]:
    """As `segment`, for a picture that is ready."""
    if not picture.has_channels and np.shape(markers) == picture.shape[:-1]:
        raise InputError(
            f"The shape of the markers is {np.shape(markers)}, but the image's is "
            f"{picture.shape}. If its last axis holds colours, pass channel_axis=-1."
        )
    painted = numeric(markers, "markers", picture.shape)
    if painted.dtype == bool:
        raise InputError(
            "The markers are true or false, and true would count as background. "
            "Use 0 for unmarked pixels, 1 for the background, and 2 and up for objects."
        )
    live = Stages(picture).live(settings)
    live.update(painted)
    return live.labels


def read_image(path: str | os.PathLike[str]) -> ImageFile:
    """Read a PNG, JPEG, BMP, TIFF or OME-TIFF file: `.data`, `.channel_axis`, `.spacing` and more.

    A file that is broken, or too large for memory, raises an InputError that names the cause.
    """
    stored = open_image(path)
    check_room(stored.shape, math.prod(stored.shape) * stored.dtype.itemsize)
    return load_image(stored)

"""From an array to its weights or its objects, and from a file to an array, in one call each."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.arrays import numeric
from napari_hws.core.boxes import split_labels, whole
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.weights import EdgeWeights
from napari_hws.image.picture import Picture
from napari_hws.image.view import View
from napari_hws.io.readers.images import ImageFile, open_image, read_levels
from napari_hws.io.readers.markers import CONVENTION
from napari_hws.objects.edits import checked_markers
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import Stroke
from napari_hws.segmentation.detection import Selection
from napari_hws.segmentation.engine import Engine
from napari_hws.segmentation.layout import tiles_of
from napari_hws.segmentation.learning.model import ModelOrPath, network_of
from napari_hws.segmentation.parts import Parts
from napari_hws.segmentation.set_recipe import SetRecipe
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.solver import Solver
from napari_hws.segmentation.stages import Stages, check_names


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
    model: ModelOrPath | None = None,
    **settings: Any,
) -> EdgeWeights:
    """Weigh the edges between neighbouring pixels by the strength of the contour there.

    Parameters
    ----------
    image
        An array of any numeric type, with any number of axes. It is not changed.
    gradient
        "cells" for microscopy, "learned", "sed" or "gpb" for photographs, "lab" or "rgb" for colour
        distance, "boundary" or "dark-boundary" for membranes, "blobs" or "dark-blobs" for nuclei,
        or "step" for the gradient magnitude. "auto" picks one from the kind of image. The three
        for photographs see a large one reduced.
    channel_axis
        The axis that holds colours or stains, or None if all axes are spatial.
    sigma
        Gaussian smoothing, in the units of `spacing`. None is the gradient's default.
    spacing
        The size of a pixel along each spatial axis.
    connectivity
        Neighbours differ along at most this many axes.
    mask
        The pixels that take part. NaN and infinite pixels are always left out.
    rgb
        Whether the channels are colours (True) or stains (False). None judges by their values.
    model
        A model from `learn_model`, or its file. It serves the gradient "cells", which "auto" then
        picks. None is the built-in network.
    **settings
        ``diameter``, that of a typical object in the units of `spacing`, which the gradient
        "cells" otherwise finds itself. ``sed_model``, a forest in OpenCV's format for "sed",
        in place of the built-in one.

    Returns
    -------
    EdgeWeights

    Examples
    --------
    >>> hws.edge_weights([[0, 1, 9, 9]], "rgb").along(1).tolist()
    [[1.0, 8.0, 0.0]]
    """
    chosen = _settings(model, gradient=gradient, sigma=sigma, connectivity=connectivity, **settings)
    return Stages(Picture.from_array(image, channel_axis, spacing, mask, rgb)).weights(chosen)


def owt_ucm(
    image: ArrayLike, gradient: str = "gpb", channel_axis: int | None = -1, **settings: Any
) -> Hierarchy:
    """Build the ultrametric contour map of an image's oriented watershed [1]_.

    Parameters
    ----------
    image
        One 2D image, grey or with channels.
    gradient
        Any that `edge_weights` takes. "gpb" measures each orientation. For the others, a
        contour's orientation is that of its ridge.
    channel_axis
        The axis that holds the colours, if the array has three.
    **settings
        ``min_area``, the area filter in pixels, and any other keyword of `edge_weights`.

    Returns
    -------
    Hierarchy

    References
    ----------
    .. [1] Arbeláez, Maire, Fowlkes and Malik, "Contour detection and hierarchical image
       segmentation", IEEE TPAMI 33(5), 2011.

    Examples
    --------
    >>> hws.owt_ucm([[0, 0, 9, 9], [0, 0, 9, 9]], "rgb").cut(regions=2).tolist()
    [[1, 1, 2, 2], [1, 1, 2, 2]]
    """
    return _of_plane("owt", image, channel_axis, gradient=gradient, **settings)


def mcg(
    image: ArrayLike, gradient: str = "sed", channel_axis: int | None = -1, **settings: Any
) -> Hierarchy:
    """Build the hierarchy of multiscale combinatorial grouping [1]_, without object proposals.

    The image is weighed at half, once and twice its size. For that, one of more than 0.15
    megapixels is first reduced to so many. The outlines are placed at its own size.
    The default gradient is for non-commercial use only.

    Parameters
    ----------
    image, gradient, channel_axis, **settings
        See `owt_ucm`.

    Returns
    -------
    Hierarchy

    References
    ----------
    .. [1] Pont-Tuset, Arbeláez, Barron, Marques and Malik, "Multiscale combinatorial grouping for
       image segmentation and object proposal generation", IEEE TPAMI.

    Examples
    --------
    >>> hws.mcg([[0, 0, 9, 9], [0, 0, 9, 9]], "rgb").cut(regions=2).tolist()
    [[1, 1, 2, 2], [1, 1, 2, 2]]
    """
    return _of_plane("mcg", image, channel_axis, gradient=gradient, **settings)


def _of_plane(name: str, image: Any, channel_axis: int | None, **settings: Any) -> Hierarchy:
    about = {key: settings.pop(key, None) for key in ("spacing", "mask", "rgb")}
    if "hierarchy" in settings:
        raise InputError(f"This builds the hierarchy {name!r}. For another, use build_hierarchy.")
    chosen = _settings(settings.pop("model", None), hierarchy=name, **settings)
    if isinstance(image, EdgeWeights):
        raise InputError("This takes the image, and not its edge weights.")
    picture = Picture.from_array(image, channel_axis if np.ndim(image) > 2 else None, **about)
    if picture.all_channels.shape[-1] > max(4, min(picture.shape)):
        raise InputError(
            f"This needs one 2D image, and the shape {np.shape(image)} looks like a volume. "
            "Take one slice, or name the axis of the channels with channel_axis."
        )
    return Stages(picture).hierarchy(chosen)


def segment(
    image: ArrayLike,
    markers: ArrayLike,
    channel_axis: int | None = None,
    method: str = "refined",
    *,
    spacing: float | Sequence[float] | None = None,
    mask: ArrayLike | None = None,
    rgb: bool | None = None,
    model: ModelOrPath | None = None,
    **settings: Any,
) -> NDArray[Any]:
    """Segment the objects that are marked in an image, as the Paint dock does.

    It always works at full resolution, even where the dock coarsens a very large object.

    Parameters
    ----------
    image
        An array of any numeric type, with any number of axes. It is not changed.
    markers
        An array of the image's spatial shape: 0 unmarked, 1 background, 2 and up objects.
    channel_axis
        The axis that holds colours or stains, or None if all axes are spatial.
    method
        "refined" finds each object among its own surroundings, and places its outline by pixel.
        "algorithm1" [1]_ takes the largest regions that hold an object's marker and no other.
    spacing, mask, rgb, model
        The size of a pixel, the pixels that take part, whether the channels are colours, and a
        learned model. See `edge_weights`.
    **settings
        Any of these, shown with their defaults. `edge_weights` explains the first five, and
        `build_hierarchy` the next three.

        - ``gradient="auto"``: how contour strength is measured, such as "lab" or "blobs".
        - ``sigma=None``: Gaussian smoothing. None is the gradient's default.
        - ``connectivity=1``: neighbours differ along at most this many axes.
        - ``diameter=None``: the objects' size, for the gradient "cells". None finds it.
        - ``sed_model=None``: your own forest for the gradient "sed".
        - ``hierarchy="parents"``: the hierarchy that regions are taken from.
        - ``min_area=None``: the area filter, in pixels. None is the recommended one.
        - ``levels=256``: the number of steps on which WS-Parents and its kin count nodes.
        - ``frame="auto"``: whether the border is background to Algorithm 1. See `LiveSegmentation`.

    Returns
    -------
    ndarray
        The labels: 0 on the background, and on each object the number of its marker.

    References
    ----------
    .. [1] Perret, Cousty, Guimarães and Maia, "Evaluation of hierarchical watersheds", 2016.
       https://hal.science/hal-01430865v2

    Examples
    --------
    >>> image = np.pad(np.ones((2, 3)), 1)
    >>> markers = np.zeros(image.shape, int)
    >>> markers[0, 0], markers[1, 2] = 1, 2
    >>> print(hws.segment(image, markers, gradient="rgb"))
    [[0 0 0 0 0]
     [0 2 2 2 0]
     [0 2 2 2 0]
     [0 0 0 0 0]]
    """
    chosen = _settings(model, method=method, **settings)
    picture = Picture.from_array(image, channel_axis, spacing, mask, rgb)
    return segment_picture(picture, markers, chosen)


def detect_objects(
    image: ArrayLike,
    channel_axis: int | None = None,
    spacing: float | Sequence[float] | None = None,
    diameter: float | None = None,
    *,
    mask: ArrayLike | None = None,
    splitting: float = 0.5,
    min_size: int | None = None,
    keep_border: bool = True,
    model: ModelOrPath | None = None,
    seeds: ArrayLike | None = None,
    distance: float | None = None,
) -> NDArray[np.int32]:
    """Find every cell, nucleus or particle in a micrograph, flat or a volume.

    Parameters
    ----------
    image, channel_axis, spacing, mask, model
        As for `edge_weights`.
    diameter
        The diameter of a typical object, in the units of `spacing`. None finds it.
    splitting
        From 0, which merges objects that touch, to 1, which splits them.
    min_size
        Objects of fewer pixels are left out. None leaves out only specks.
    keep_border
        Whether objects that touch the border of the image count.
    seeds
        Labels, such as those of the nuclei. One object is grown around each, under its number and
        along the image's contours. Where the image shows no cell, a seed grows by a quarter of
        the seeds' usual diameter. `splitting` then has no effect.
    distance
        Grow every seed by this distance, in the units of `spacing`, whatever the image shows.

    Returns
    -------
    numpy.ndarray
        Each object has a number, from 1, and the background is 0.

    Examples
    --------
    >>> y, x = np.ogrid[:64, :96]
    >>> discs = (np.hypot(y - 30, x - 25) < 13) | (np.hypot(y - 34, x - 66) < 15)
    >>> int(hws.detect_objects(discs).max())
    2
    """
    selection = Selection(splitting, min_size, keep_border)
    recipe = SetRecipe(diameter=diameter, selection=selection, distance=distance)
    if seeds is None and distance is not None:
        raise InputError("A distance needs the seeds that grow by it.")
    picture = Picture.from_array(image, channel_axis, spacing, mask)
    return recipe.labels(picture, network_of(model), seeds)


def _settings(model: ModelOrPath | None, /, **values: Any) -> Settings:
    """The settings of a call. A model that their gradient would pass over is refused."""
    settings = Settings.from_dict({**values, "model": model})
    settings.check_model_serves()
    return settings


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
            f"The markers are true or false, and true would count as background. {CONVENTION}"
        )
    view = View((picture.shape,), ("space",) * picture.ndim, picture.rgb)
    pieces = split_labels(checked_markers(painted), whole(picture.shape))
    seeds = tuple(Stroke.at(view, box, mask, number, "seed") for number, box, mask in pieces)

    def prepare(part: View) -> Engine:
        own = picture.cropped(part.space_window)
        return Engine(part, own, Stages(own).hierarchy(settings), settings)

    check_names(settings)
    # The picture is in memory, so no part needs a lower resolution.
    parts = replace(Parts.of(view, picture.spacing, settings.method, fits=True), is_huge=False)
    labels = LabelArray(view)
    labels.draw(tiles_of(Solver(parts, prepare).solve_all(Contents(seeds))))
    return labels.array


def read_image(
    path: str | os.PathLike[str], series: int | None = None, *, lazy: bool = False
) -> ImageFile:
    """Read an image with its axes, channel names and calibration.

    Parameters
    ----------
    path
        An image file, an OME-Zarr folder, or a folder with a file for each slice of a volume. One
        that is broken, or too large for memory, raises an `InputError` that names the cause.
    series
        Which image of a file with several series or positions, counted from 0.
    lazy
        Give dask arrays, with a pyramid's levels, for any format but PNG, JPEG and the like.

    Returns
    -------
    ImageFile
        With ``data``, ``axes``, ``channel_axis``, ``rgb``, ``channel_names``, ``spacing``,
        ``origin``, ``unit``, ``interval``, ``time_unit`` and ``levels``.

    Examples
    --------
    >>> hws.write_labels("cells.tif", [[0, 2], [3, 3]], spacing=0.5)
    >>> image = hws.read_image("cells.tif")
    >>> image.data.shape, image.axes, image.spacing
    ((2, 2), 'YX', (0.5, 0.5))
    """
    stored = open_image(path, series=series)
    levels, place = tuple(read_levels(stored, lazy)), stored.calibration
    sizes = place.spacing, place.origin, place.unit, place.interval, place.time_unit
    return ImageFile(levels[0], stored.axes, *sizes, stored.channel_names, levels)

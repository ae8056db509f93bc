"""The MATLAB files of the Berkeley benchmark: ground truths, and hierarchies as `ucm2`."""

import io
import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_hws.core.arrays import numeric
from napari_hws.core.errors import InputError
from napari_hws.core.grid import edge_slices, neighbour_offsets
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.weights import EdgeWeights
from napari_hws.io.atomic import atomic_write


def is_bsds_file(path: str | PathLike[str]) -> bool:
    """Whether a MATLAB file is one for `read_mat`, or too damaged to tell."""
    from scipy.io import whosmat

    try:
        return any(name in ("groundTruth", "ucm2") for name, _, _ in whosmat(path))
    except NotImplementedError:  # version 7.3, which the benchmark does not use
        return False
    except Exception:  # `read_mat` says what is wrong with it
        return True


def read_mat(path: str | PathLike[str]) -> list[NDArray[Any]] | Hierarchy:
    """Whichever the file holds: a label image for each annotator, or a hierarchy."""
    found = _load(path, "groundTruth", "ucm2")
    return _annotations(found, path) if "groundTruth" in found else _hierarchy(found, path)


def read_ground_truths(path: str | PathLike[str]) -> list[NDArray[Any]]:
    """A label image for each annotator."""
    return _annotations(_load(path, "groundTruth"), path)


def read_ucm(path: str | PathLike[str]) -> Hierarchy:
    """Read a hierarchy from an ultrametric contour map, such as gPb-owt-ucm's or MCG's.

    Parameters
    ----------
    path
        A MATLAB file with the variable ``ucm2``, as in the Berkeley benchmark.

    Returns
    -------
    Hierarchy

    Examples
    --------
    >>> hws.write_ucm("tree.mat", hws.build_hierarchy(hws.edge_weights([[0, 0, 9, 9]], "rgb")))
    >>> hws.read_ucm("tree.mat").cut(regions=2).tolist()
    [[1, 1, 2, 2]]
    """
    return _hierarchy(_load(path, "ucm2"), path)


def write_ucm(path: str | PathLike[str], tree: Hierarchy) -> None:
    """Write a hierarchy as the ultrametric contour map ``ucm2`` of the Berkeley benchmark.

    Parameters
    ----------
    path
        The MATLAB file to write.
    tree
        A 2D hierarchy. Diagonal edges are left out. Levels above 1 are all divided by one power
        of two, which loses nothing. The outline of a mask is at 1, above every other level.

    Examples
    --------
    >>> hws.write_ucm("tree.mat", hws.build_hierarchy(hws.edge_weights([[0, 0, 9, 9]], "rgb")))
    """
    from scipy.io import savemat

    if len(tree.shape) != 2:
        raise InputError(f"A ucm2 file holds a 2D hierarchy, and the shape is {tree.shape}.")
    offsets = neighbour_offsets(2)
    values = tree.saliency().values[:2] - np.float32(min(tree.floor, 0))
    top = float(values.max(initial=0, where=values < np.inf))
    if top > 1 or (top == 1 and (tree.mask is not None or tree.n_islands > 1)):
        values = np.ldexp(values, -math.frexp(top)[1])
    if tree.mask is not None:
        for plane, (first, second) in zip(values, map(edge_slices, offsets), strict=True):
            plane[first][~(tree.mask[first] | tree.mask[second])] = 0
    picture = EdgeWeights.adopt(np.minimum(values, 1), offsets).to_image()
    with atomic_write(path) as file:
        savemat(file, {"ucm2": np.pad(picture, 1, "edge").astype(float)}, do_compression=True)


def _load(path: str | PathLike[str], *names: str) -> dict[str, Any]:
    """The variables of these names. There is at least one."""
    from scipy.io import loadmat

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        found = loadmat(io.BytesIO(content), variable_names=names)
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"Cannot read {path}: it is damaged, or not a MATLAB file saved with -v7."
        ) from error
    if not found.keys() & names:
        raise InputError(f"{path} holds no variable named {' or '.join(names)}.")
    return found


def _annotations(found: dict[str, Any], path: str | PathLike[str]) -> list[NDArray[Any]]:
    try:
        truths = [np.ravel(cell["Segmentation"])[0] for cell in found["groundTruth"].flat]
    except (IndexError, ValueError, TypeError):
        truths = []
    if not truths or any(np.ndim(truth) != 2 for truth in truths):
        raise InputError(f"In {path}, groundTruth is not a list of structs with a Segmentation.")
    return [np.ascontiguousarray(truth) for truth in truths]


def _hierarchy(found: dict[str, Any], path: str | PathLike[str]) -> Hierarchy:
    ucm = numeric(found["ucm2"], f"ucm2 in {path}")
    if ucm.ndim != 2 or any(length < 3 or length % 2 == 0 for length in ucm.shape):
        raise InputError(
            f"The ucm2 in {path} has shape {ucm.shape}. For an image of h by w pixels it must be "
            "2h + 1 by 2w + 1."
        )
    if not (np.isfinite(ucm) & (ucm >= 0)).all():
        raise InputError(f"The ucm2 in {path} holds values that are negative, NaN or infinite.")
    below_and_right = np.array([ucm[2::2, 1::2], ucm[1::2, 2::2]], np.float32, order="C")
    weights = replace(EdgeWeights.adopt(below_and_right, neighbour_offsets(2)), are_levels=True)
    return build_hierarchy(weights, "qfz").coarsened(level=0)

"""The MATLAB files of the Berkeley benchmark: ground truths, and hierarchies as `ucm2`."""

import io
import math
import struct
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
from napari_hws.core.progress import checkpoint
from napari_hws.core.weights import EdgeWeights
from napari_hws.io.atomic import atomic_write
from napari_hws.io.faults import reading

#: Variables that `write_ucm` adds: the factor from `ucm2` back to the levels, and diagonal edges.
SCALE, DIAGONALS = "ucm2_scale", "ucm2_diagonals"
#: In a MATLAB file: the length of its header, and the type of a variable that zlib has packed.
HEADER_BYTES, COMPRESSED = 128, 15


def is_bsds_file(path: str | PathLike[str]) -> bool:
    """Whether `read_mat` should read a MATLAB file. A damaged one counts, so that it is named."""
    names = _variables(path)
    return names is None or bool(names & {"groundTruth", "ucm2"})


def has_scale(path: str | PathLike[str]) -> bool:
    """Whether a ucm2 file comes from `write_ucm`, and so has levels of any range."""
    return SCALE in (_variables(path) or ())


def read_mat(path: str | PathLike[str]) -> list[NDArray[Any]] | Hierarchy:
    """Read a label image for each annotator, or a hierarchy, whichever the file holds."""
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
        A MATLAB file with the variable ``ucm2``, as in the Berkeley benchmark. One from
        `write_ucm` gets its own levels and diagonal edges back.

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
        A 2D hierarchy. Levels above 1 are all divided by one power of two, which is kept as
        ``ucm2_scale``. The outline of a mask is at 1, above every other level. Any diagonal edges
        are kept as ``ucm2_diagonals``.

    Examples
    --------
    >>> hws.write_ucm("tree.mat", hws.build_hierarchy(hws.edge_weights([[0, 0, 9, 9]], "rgb")))
    """
    if len(tree.shape) != 2:
        raise InputError(f"A ucm2 file holds a 2D hierarchy, and the shape is {tree.shape}.")
    values, power = tree.saliency().values - np.float32(min(tree.floor, 0)), 0
    top = float(values.max(initial=0, where=values < np.inf))
    if top > 1 or (top == 1 and (tree.mask is not None or tree.n_islands > 1)):
        power = math.frexp(top)[1]
    values = np.minimum(np.ldexp(values, -power), 1)
    if tree.mask is not None:
        for plane, (first, second) in zip(values, map(edge_slices, tree.offsets), strict=True):
            plane[first][~(tree.mask[first] | tree.mask[second])] = 0
    picture = EdgeWeights.adopt(values[:2], tree.offsets[:2]).to_image()
    ucm = np.pad(picture, 1, "edge").astype(float, order="F")
    content = {"ucm2": ucm, SCALE: 2.0**power}
    if len(values) > 2:
        content[DIAGONALS] = values[2:]
    _save(path, content)


def _save(path: str | PathLike[str], content: dict[str, Any]) -> None:
    """Write what SciPy's `savemat` writes with compression, in a seventh of its time."""
    from imagecodecs import deflate_encode
    from scipy.io import savemat

    with atomic_write(path) as file:
        savemat(file, {})
        for name, value in content.items():
            checkpoint()
            savemat(plain := io.BytesIO(), {name: value})
            variable = plain.getbuffer()[HEADER_BYTES:]
            packed = deflate_encode(variable, level=1)  # type: ignore[arg-type]
            file.write(struct.pack("=II", COMPRESSED, len(packed)))
            file.write(packed)


def _variables(path: str | PathLike[str]) -> set[str] | None:
    """The names in a MATLAB file. None if it is damaged, which its reader will explain."""
    from scipy.io import whosmat

    try:
        return {name for name, _, _ in whosmat(path)}
    except NotImplementedError:  # version 7.3, which the benchmark does not use
        return set()
    except Exception:
        return None


def _load(path: str | PathLike[str], *names: str) -> dict[str, Any]:
    """Read the variables of these names. The file must hold at least one of them."""
    from scipy.io import loadmat

    with reading(Path(path)):
        content = Path(path).read_bytes()
    try:
        found = loadmat(io.BytesIO(content), variable_names=[*names, SCALE, DIAGONALS])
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
    planes = [ucm[2::2, 1::2], ucm[1::2, 2::2]]
    if DIAGONALS in found:
        planes += list(numeric(found[DIAGONALS], f"{DIAGONALS} in {path}", (2, *planes[0].shape)))
    scale = numeric(found.get(SCALE, 1), f"{SCALE} in {path}").ravel()
    if scale.size != 1 or not 0 < scale[0] < np.inf:
        raise InputError(f"The {SCALE} in {path} must be one number above 0.")
    values = np.ascontiguousarray(np.array(planes) * float(scale[0]), np.float32)
    weights = EdgeWeights.adopt(values, neighbour_offsets(2, len(planes) // 2))
    return build_hierarchy(replace(weights, are_levels=True), "qfz").coarsened(level=0)

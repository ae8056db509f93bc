"""Read ground truths: a label image for each annotator."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.io.bsds import read_ground_truths
from napari_hws.io.datasets import WEIZMANN, Case, only_file, truth_files
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.overlays import read_labels
from napari_hws.io.stored import Pixels


def read_case_truths(case: Case, layout: str) -> list[Pixels]:
    """A label image for each annotator. Weizmann's annotators vote for one object."""
    if layout == WEIZMANN:
        votes = [_painted_red(path) for path in case.truths]
        if len({vote.shape for vote in votes}) > 1:
            raise InputError(f"The files in {case.truths[0].parent} differ in size.")
        return [2 * np.sum(votes, axis=0) > len(votes)]
    path = only_file(case.truths, "truth")
    if case.truth_series is None:
        return read_truths(path)
    return [read_labels(path, case.truth_series)]


def read_truths(path: str | PathLike[str]) -> list[Pixels]:
    """Read a ground truth, as the functions that score take it.

    Parameters
    ----------
    path
        A BSDS ``.mat`` file with ``groundTruth``, a label image, or a folder of such files.

    Returns
    -------
    list of ndarray
        A label image for each annotator.

    Examples
    --------
    >>> hws.write_labels("truth.png", np.array([[1, 1, 2]]))
    >>> [truth.tolist() for truth in hws.read_truths("truth.png")]
    [[[1, 1, 2]]]
    """
    files = truth_files([Path(path)])
    if not files:
        raise InputError(f"The folder {path} holds no label image and no .mat file.")
    truths = []
    for file in files:
        truths += read_ground_truths(file) if file.suffix.lower() == ".mat" else [read_labels(file)]
    return truths


def _painted_red(path: Path) -> Pixels:
    stored = open_image(path)
    if not stored.axes.endswith("S"):
        raise InputError(f"{path} is grey, but should show the object painted in red.")
    red, green, blue = np.moveaxis(stored.decode().data, -1, 0)
    return red // 2 > np.maximum(green, blue)

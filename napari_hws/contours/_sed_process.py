"""The process in which OpenCV runs: `python _sed_process.py MODEL IMAGE.npy CONTOURS.npy`."""

import sys
from typing import Any

import numpy as np

#: Exit statuses for the two failures that the user can mend.
NO_XIMGPROC = 10
NOT_A_MODEL = 11

_DIVISORS = ("stride", "shrinkNumber", "patchSize", "patchInnerSize", "numberOfTrees")


def _is_model(cv2: Any, path: str) -> bool:
    """Whether a file has the parts of a forest, in sizes that agree. OpenCV does not look."""
    storage = cv2.FileStorage()
    try:
        storage.open(path, cv2.FILE_STORAGE_READ)
        if not all(storage.getNode("options").getNode(name).real() >= 1 for name in _DIVISORS):
            return False
        nodes, features, thresholds, boundaries, bins = (
            _count(storage.getNode(name))
            for name in ("childs", "featureIds", "thresholds", "edgeBoundaries", "edgeBins")
        )
    except cv2.error:
        return False
    return 0 < nodes == features == thresholds <= boundaries and bins > 0


def _count(rows: Any) -> int:
    return sum(rows.at(index).size() for index in range(rows.size()))


def main(model: str, image: str, contours: str) -> int:
    """Detect the contours of one image, and return the exit status."""
    try:
        import cv2

        create = cv2.ximgproc.createStructuredEdgeDetection
    except (ImportError, AttributeError):
        return NO_XIMGPROC
    if not _is_model(cv2, model):
        return NOT_A_MODEL
    np.save(contours, create(model).detectEdges(np.load(image)))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

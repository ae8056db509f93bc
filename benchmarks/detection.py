"""How well all objects are found, beside scikit-image's recipe for nuclei.

usage: python benchmarks/detection.py DATA
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, segmentation

import napari_hws as hws


def matched_share(found: np.ndarray, truth: np.ndarray) -> float:
    """The objects that match at an IoU above 0.5, over all that are true or found."""
    f = hws.instance_scores(found, truth).f
    return f / (2 - f)


def ours(image: np.ndarray) -> np.ndarray:
    return hws.detect_objects(image, -1 if image.ndim == 3 else None)


def peer(image: np.ndarray) -> np.ndarray:
    """Otsu's threshold, the peaks of the distance, and a watershed. Objects are the rarer side."""
    grey = filters.gaussian(image[..., :3].mean(axis=-1) if image.ndim == 3 else image, 1)
    inside = grey > filters.threshold_otsu(grey)
    inside = ndimage.binary_fill_holes(~inside if inside.mean() > 0.5 else inside)
    distance = filters.gaussian(ndimage.distance_transform_edt(inside), 1)
    peaks = feature.peak_local_max(distance, min_distance=6, exclude_border=False)
    markers = np.zeros(grey.shape, int)
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-distance, markers, mask=inside)


def main() -> None:
    print("| Images | napari-hws | scikit-image | Our time over its |\n|---|---|---|---|")
    for folder in sorted(Path(sys.argv[1], "cells", "check").iterdir()):
        rows = []
        for path in sorted((folder / "images").iterdir()):
            image = np.array(Image.open(path))
            truth = np.array(Image.open(folder / "labels" / f"{path.stem}.png"))
            for find in (ours, peer):
                start = perf_counter()
                found = find(image)
                rows.append((perf_counter() - start, matched_share(found, truth)))
        (time, score), (its_time, its_score) = np.reshape(rows, (-1, 2, 2)).mean(axis=0)
        print(f"| {folder.name} | {score:.2f} | {its_score:.2f} | {time / its_time:.1f} |")


if __name__ == "__main__":
    main()

"""Time the contour detector on a BSDS500 photograph and on a mosaic of 16 MP.

python benchmarks/detector.py DATA
"""

import sys
from functools import partial
from pathlib import Path

from inputs import TILE, mosaic
from measure import fastest

import napari_hws as hws

if __name__ == "__main__":
    large = mosaic(Path(sys.argv[1]), 4000)
    for image in (large[: TILE[0], : TILE[1]], large):
        print(f"{image.shape[:2]}: {fastest(partial(hws.detect_contours, image)):.2f} s")

"""The CPU time of the gradient `cells`, on scikit-image's gravel, tiled to each size.

python benchmarks/cells.py
"""

import time
import timeit
from functools import partial

import numpy as np
from skimage import data

import napari_hws as hws

if __name__ == "__main__":
    gravel = data.gravel()
    volume = np.stack([np.roll(gravel, shift, 0)[:256, :256] for shift in range(64)])
    with hws.using_threads(1):
        for image in gravel, np.tile(gravel, (4, 4)), volume:
            for diameter in None, 35, 100:
                work = partial(hws.edge_weights, image, "cells", diameter=diameter)
                seconds = min(timeit.repeat(work, timer=time.process_time, repeat=2, number=1))
                print(f"{image.shape}, diameter {diameter}: {seconds:.2f} s")

"""Measure what joining trees across block faces would cost, for docs/larger-than-memory.md.

python benchmarks/blocks.py DATA

Each block's QFZ is built as a dask task and reduced to the tree over its face voxels. Those
trees and the edges across faces are then joined. The levels at which face voxels meet must
equal those of the whole volume built at once.
"""

import sys
import time
from pathlib import Path

import dask
import inputs
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

import napari_hws as hws

SIDE = 256

Chain = tuple[np.ndarray, np.ndarray, np.ndarray]


def chain(tree: hws.Hierarchy, chosen: np.ndarray, names: np.ndarray) -> Chain:
    """The tree over the chosen voxels: each linked to the next in leaf order, at its level."""
    order = np.argsort(tree.leaves[chosen], kind="stable")
    leaves, voxels = tree.leaves[chosen][order], names[chosen][order]
    levels = np.maximum.reduceat(tree.join_levels, leaves)[:-1]
    return voxels[:-1], voxels[1:], np.where(leaves[:-1] == leaves[1:], tree.floor, levels)


def face_tree(block: np.ndarray, faces: np.ndarray, names: np.ndarray) -> Chain:
    """One block's hierarchy, reduced to its faces."""
    with hws.using_threads(1):
        tree = hws.build_hierarchy(hws.edge_weights(block, "boundary"), "qfz")
    return chain(tree, faces, names)


def measure(walls: np.ndarray, whole: hws.Hierarchy, size: int) -> str:
    """One row of the table, for blocks of `size` voxels a side."""
    faces = np.pad(np.zeros((size - 2,) * 3, bool), 1, constant_values=True)
    all_faces = np.tile(faces, (SIDE // size,) * 3)
    names = all_faces.cumsum().reshape(walls.shape) - 1
    boxes = [
        tuple(slice(size * i, size * (i + 1)) for i in corner)
        for corner in np.ndindex((SIDE // size,) * 3)
    ]
    start = time.perf_counter()
    tasks = [dask.delayed(face_tree, pure=False)(walls[b], faces, names[b]) for b in boxes]
    links = list(dask.compute(*tasks))
    middle = time.perf_counter()
    for axis in range(3):
        near, far = np.arange(size - 1, SIDE - 1, size), np.arange(size, SIDE, size)
        levels = (walls.take(near, axis) + walls.take(far, axis)) / 2
        links.append((names.take(near, axis), names.take(far, axis), levels))
    first, second, levels = (np.concatenate(part, axis=None) for part in zip(*links, strict=True))
    count = int(all_faces.sum())
    # Every level is raised by 1, since a sparse matrix has no edges of weight 0.
    joined = minimum_spanning_tree(coo_array((levels + 1, (first, second)), (count, count)))
    end = time.perf_counter()
    np.testing.assert_array_equal(
        np.sort(joined.data - 1), np.sort(chain(whole, all_faces, names)[2])
    )
    return (
        f"| {size}^3 | {count / walls.size:.1%} | {(middle - start) / walls.size * 1e9:.0f} "
        f"| {(end - middle) / count * 1e9:.0f} |"
    )


def main(data: Path) -> None:
    """Print the table."""
    walls = 255 - inputs.volume(data, SIDE).astype(np.float32)
    whole = hws.build_hierarchy(hws.edge_weights(walls, "boundary"), "qfz")
    print("| Block | Face voxels | Blocks, ns a voxel | Join, ns a face voxel |\n|---|---|---|---|")
    for size in (32, 64, 128):
        print(measure(walls, whole, size), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

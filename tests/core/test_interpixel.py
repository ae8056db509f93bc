import numpy as np
import pytest

from napari_hws.core import slabs
from napari_hws.core.weights import EdgeWeights


@pytest.mark.parametrize("shape", [(1,), (9,), (9, 4), (1, 3), (8, 1, 3), (10, 3, 2), (5, 2, 2, 2)])
def test_a_cell_takes_the_largest_edge_that_meets_it(rng, monkeypatch, shape):
    monkeypatch.setattr(slabs, "SLAB", 1)
    steps = np.eye(len(shape), dtype=int)
    axes = [rng.choice([-3, -2, -1, 4, 5, np.inf], shape - step) for step in steps]
    picture = EdgeWeights.from_axes(*axes).to_image()
    assert picture.shape == tuple(2 * length - 1 for length in shape)
    for cell in np.ndindex(picture.shape):
        first, odd = np.divmod(cell, 2)
        met = [
            axes[axis][tuple(map(slice, first, first + odd + 1 - steps[axis]))]
            for axis in np.flatnonzero(odd)
        ]
        drawn = [np.nan_to_num(edges, posinf=0).max() for edges in met]
        assert picture[cell] == max(drawn, default=0)

import higra as hg
import numpy as np
import pytest
from oracles import HIGRA, edge_list, higra_graph, random_weights

from napari_hws.core.hierarchies import forest
from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES, build_hierarchy

GRIDS = [((37, 41), 1), ((23, 30), 2), ((7, 9, 11), 1), ((5, 6, 7), 3), ((200,), 1), ((40, 2), 2)]


@pytest.fixture(params=[forest.BAND_BITS, (5, 5)], ids=["one band", "many bands"], autouse=True)
def bands(request, monkeypatch):
    monkeypatch.setattr(forest, "BAND_BITS", request.param)


@pytest.mark.parametrize("name", PAPER_HIERARCHIES)
@pytest.mark.parametrize(("shape", "connectivity"), GRIDS)
def test_saliency_and_algorithm_1_equal_higras(rng, name, shape, connectivity):
    weights = random_weights(rng, shape, connectivity)
    graph, values = higra_graph(weights)
    theirs, altitudes = HIGRA[name](graph, values)
    ours = build_hierarchy(weights, name, levels=None)

    expected = hg.saliency(theirs, altitudes).astype(np.float32)
    np.testing.assert_array_equal(edge_list(ours.saliency())[2], expected)
    for share in (0.005, 0.02, 0.3):
        draw = rng.random(shape)
        draw.flat[:2] = 0, 1
        wanted, unwanted = draw < share, draw > 1 - share
        expected = hg.binary_labelisation_from_markers(theirs, wanted.ravel(), unwanted.ravel())
        np.testing.assert_array_equal(ours.extract(wanted, unwanted).ravel(), expected)


@pytest.mark.parametrize("min_area", [2, 7, 60])
def test_the_area_filter_equals_higras(rng, min_area):
    weights = random_weights(rng, (37, 41))
    graph, values = higra_graph(weights)
    theirs = hg.filter_small_nodes_from_tree(*hg.bpt_canonical(graph, values), min_area)
    ours = build_hierarchy(weights, "qfz", min_area=min_area)
    np.testing.assert_array_equal(edge_list(ours.saliency())[2], hg.saliency(*theirs, graph))


@pytest.mark.parametrize("name", ["area", "parents"])
def test_an_image_that_is_sorted_in_several_portions_equals_higras(rng, name):
    weights = random_weights(rng, (420, 400))
    expected = hg.saliency(*HIGRA[name](*higra_graph(weights)))
    ours = build_hierarchy(weights, name, levels=None)
    np.testing.assert_array_equal(edge_list(ours.saliency())[2], expected)

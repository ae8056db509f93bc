import tracemalloc

import higra as hg
import numpy as np
import pytest

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.core.weights import EdgeWeights
from napari_hws.evaluation import optimal
from napari_hws.evaluation.fragmentation import error_curves, fragmentation
from napari_hws.evaluation.measures import score
from napari_hws.evaluation.optimal import ADDITIVE_MEASURES, optimal_cuts


def random_tree(rng, shape, name="qfz", steps=None, mask=None):
    def weigh(first, second, offset, out):
        out[...] = rng.integers(1, steps + 1, out.shape) if steps else rng.random(out.shape)

    return build_hierarchy(EdgeWeights.between_pixels(shape, weigh, mask=mask), name)


def all_cuts(tree, node):
    """Every cut below a node, as the first leaves of its regions."""
    alone = [[tree.binary_tree.first[node]]]
    if node < tree.n_leaves:
        return alone
    one, other = (
        all_cuts(tree, child) for child in tree.binary_tree.children[node - tree.n_leaves]
    )
    joined = tree.levels[node - tree.n_leaves] < np.inf
    return alone * int(joined) + [a + b for a in one for b in other]


@pytest.mark.parametrize("measure", ADDITIVE_MEASURES)
@pytest.mark.parametrize("seed", range(6))
def test_optimal_cuts_equal_those_found_by_brute_force(measure, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(optimal, "KEPT_ENTRIES", 1000 * (seed % 2))
    mask = np.ones((3, 5), bool)
    mask[:, 2] = seed < 3
    tree = random_tree(rng, mask.shape, steps=4, mask=mask)
    truths = rng.integers(0, 4, (1 + seed % 3, *mask.shape))
    expected = np.zeros(tree.n_leaves)
    for firsts in all_cuts(tree, 2 * tree.n_leaves - 2):
        labels = np.searchsorted(np.sort(firsts), tree.leaves, "right")
        value = score(labels, truths, measure, 0, mask)
        expected[len(firsts) - 1] = max(expected[len(firsts) - 1], value)
    expected[: tree.n_islands] = expected[tree.n_islands - 1]
    for limit in (1, 2, 5, 99):
        best = optimal_cuts(tree, truths, measure, limit, ignore=0)
        assert best.scores == pytest.approx(expected[:limit])
        for k in range(1, len(best.scores) + 1):
            assert best.cut(k).max() == best.merging_cut(k).max() == max(k, tree.n_islands)
            assert not best.cut(k)[~mask].any()
            cuts = best.cut(k), best.merging_cut(k), tree.cut(regions=k)
            assert [score(cut, truths, measure, 0, mask) for cut in cuts] == pytest.approx(
                [best.scores[k - 1], best.merging[k - 1], best.horizontal[k - 1]]
            )


@pytest.mark.parametrize(
    ("measure", "theirs"), [("bce", "BCE"), ("hamming", "DHamming"), ("cut_covering", "DCovering")]
)
def test_optimal_cuts_agree_with_higra(rng, measure, theirs):
    tree = random_tree(rng, (30, 40), "volume")
    truth = random_tree(rng, (30, 40), "area").cut(regions=12)
    parents = np.full(2 * tree.n_leaves - 1, 2 * tree.n_leaves - 2)
    parents[tree.binary_tree.children] = tree.n_leaves + np.arange(tree.n_leaves - 1)[:, None]
    curve = hg.assess_fragmentation_optimal_cut(
        hg.Tree(parents),
        truth.ravel() - 1,
        getattr(hg.OptimalCutMeasure, theirs),
        max_regions=60,
        vertex_map=tree.leaves.ravel() - 1,
    )
    expected = curve.scores() * tree.n_leaves / truth.size  # Higra divides by the leaves
    assert optimal_cuts(tree, truth, measure, 60).scores == pytest.approx(expected)


def test_a_deep_tree_needs_no_table_for_each_leaf_and_count():
    size = 20_000
    tree = build_hierarchy(EdgeWeights.from_axes(np.arange(1, size)), "qfz")
    truth = np.maximum(np.arange(size), size - 1500)
    tracemalloc.start()
    best = optimal_cuts(tree, truth, "bce", 4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best.enough_regions(1) == 1500
    assert score(best.cut(1500), truth) == pytest.approx(1)
    assert peak < 300 * size


def test_areas_under_the_curves_follow_their_definition(rng):
    tree = random_tree(rng, (20, 20), "dynamics", steps=6)
    truths = [random_tree(rng, (20, 20), "area").cut(regions=count) for count in (5, 10)]
    curves = fragmentation(tree, truths)
    horizontal = [
        np.mean([score(tree.cut(regions=k + 1), truth) for k in range(2 * truth.max())])
        for truth in truths
    ]
    upper = [optimal_cuts(tree, truth, "bce", 2 * truth.max()).scores.mean() for truth in truths]
    assert curves.auc_fhc == pytest.approx(np.mean(horizontal))
    assert curves.auc_foc == pytest.approx(np.mean(upper))
    assert (curves.foc >= curves.fhc - 1e-12).all()
    assert curves.regions_at(1.0, annotator=1) == truths[1].max()
    merging, bound = error_curves(tree, truths, 500)
    assert len(bound) == 500
    assert (merging >= bound - 1e-12).all()
    assert (merging > bound + 0.01).any()


def test_bad_requests_are_named(rng):
    tree, truth = random_tree(rng, (4, 4)), np.eye(4)
    with pytest.raises(InputError, match="not for 'covering'"):
        optimal_cuts(tree, truth, "covering")
    with pytest.raises(InputError, match="not from EdgeWeights"):
        optimal_cuts(tree.saliency(), truth)
    with pytest.raises(InputError, match="max_regions"):
        optimal_cuts(tree, truth, max_regions=0)
    with pytest.raises(InputError, match="1 to 3 regions"):
        optimal_cuts(tree, truth, max_regions=3).cut(4)

"""Scores over instances, against a count of every pair."""

from itertools import product

import numpy as np
import pytest

import napari_hws as hws


@pytest.mark.parametrize("seed", range(10))
def test_matches_are_those_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 9, (4, 4)).repeat(3, axis=0).repeat(3, axis=1)
    found = np.where(rng.random(truth.shape) < 0.3, rng.integers(0, 12, truth.shape), truth) * 7
    counted = truth != 8
    ours, true = ([(a == n) & counted for n in set(a[counted]) - {0}] for a in (found, truth))
    matches = sum(2 * (a & b).sum() > (a | b).sum() for a, b in product(ours, true))
    expected = 2 * matches / (len(ours) + len(true)), matches / len(ours), matches / len(true)
    assert hws.instance_scores(found, truth, ignore=8) == pytest.approx(expected)


def test_half_is_no_match_and_annotators_are_averaged():
    assert hws.instance_scores([1, 0, 2, 2], [[1, 1, 2, 2], [1, 0, 2, 2]]) == (0.75, 0.75, 0.75)
    assert hws.instance_scores([0, 0], [0, 1]).f == 0
    assert hws.instance_scores([0, 0], [0, 0]).f == 1

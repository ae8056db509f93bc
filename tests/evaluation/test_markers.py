import numpy as np
import pytest
from scipy import ndimage

from napari_hws.core.errors import InputError
from napari_hws.evaluation.markers import MARKER_PAIRS, truth_markers


@pytest.fixture
def truth():
    """A large square that touches the frame, and a small one."""
    truth = np.zeros((200, 300), bool)
    truth[:120, 10:131] = truth[150:161, 150:161] = True
    return truth


@pytest.mark.parametrize("pair", MARKER_PAIRS)
def test_markers_lie_on_their_own_side_and_in_every_part(truth, pair):
    counted = truth | ~ndimage.binary_dilation(truth, iterations=3)
    markers = truth_markers(truth, pair, counted)
    assert truth[markers == 2].all()
    assert (~truth & counted)[markers == 1].all()
    assert (markers == 1).any()
    assert ndimage.label(markers == 2, np.ones((3, 3)))[1] == 2


def test_erosion_is_by_45_pixels_and_keeps_the_middle_of_a_small_part(truth):
    expected = np.zeros_like(truth)
    expected[:75, 55:86] = expected[155, 155] = True
    np.testing.assert_array_equal(truth_markers(truth, "Er-Er") == 2, expected)


def test_the_frame_leaves_out_the_object(truth):
    assert (truth_markers(truth, "Fr-Sk") == 1).sum() == 2 * 200 + 2 * 298 - 121


def test_an_empty_truth_is_refused():
    with pytest.raises(InputError, match="an object and a background"):
        truth_markers(np.zeros((5, 5)))

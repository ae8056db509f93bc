"""The saliency of an edge: the highest join level between the leaves at its two ends."""

from edges cimport floor_log2, pick
from libc.stdint cimport int32_t


cdef enum:
    NEAR_ROWS = 4
    BLOCK = 1 << (NEAR_ROWS - 1)
    CHUNK = 1024

ROWS, BLOCK_SIZE = NEAR_ROWS, BLOCK


def fill_windows(const float[::1] join_levels, Py_ssize_t start, float[:, ::1] near):
    """`near[i, k]` is the largest of the 2**k join levels from `start + i` on."""
    cdef Py_ssize_t i, k, width, end = join_levels.shape[0] - 1
    cdef float window[BLOCK]
    with nogil:
        for i in range(near.shape[0]):
            if start + i + BLOCK <= end:
                for k in range(BLOCK):
                    window[k] = join_levels[start + i + k]
            else:
                for k in range(BLOCK):
                    window[k] = join_levels[min(start + i + k, end)]
            near[i, 0] = window[0]
            for k in range(1, NEAR_ROWS):
                for width in range(1 << (k - 1), 1 << k):
                    window[0] = max(window[0], window[width])
                near[i, k] = window[0]


def edge_saliency(
    const int32_t[::1] first,
    const int32_t[::1] second,
    const float[:, ::1] near,
    const float[:, ::1] far,
    float floor,
    float[::1] out,
):
    """The level at which each pair of leaves joins.

    Two windows of `near` cover a short range, or the ends of a long one. `far[k, b]` is the
    highest level in 2**k blocks from block `b` on, and two of those cover the rest.
    """
    cdef Py_ssize_t start = 0, i, j, n_long
    cdef int32_t low, high, row
    cdef int32_t long_ones[CHUNK]
    cdef float level[2]
    level[0] = floor
    with nogil:
        while start < out.shape[0]:
            n_long = 0
            for i in range(start, min(start + CHUNK, out.shape[0])):
                low = pick(first[i] < second[i], first[i], second[i])
                high = first[i] ^ second[i] ^ low
                row = (high - low >= 2) + (high - low >= 4) + (high - low >= 8)
                level[1] = max(near[low, row], near[max(high - (1 << row), 0), row])
                out[i] = level[high != low]
                long_ones[n_long] = i
                n_long += high - low > 2 * BLOCK
            for j in range(n_long):
                i = long_ones[j]
                low = (min(first[i], second[i]) + BLOCK - 1) // BLOCK
                high = max(first[i], second[i]) // BLOCK
                row = floor_log2(high - low)
                out[i] = max(out[i], max(far[row, low], far[row, high - (1 << row)]))
            start += CHUNK

"""The saliency of an edge: the highest join level between the leaves at its two ends."""

from edges cimport floor_log2, pick, prefetch
from libc.stdint cimport int32_t, uint32_t


cdef enum:
    NEAR_ROWS = 4
    BLOCK = 1 << (NEAR_ROWS - 1)
    CHUNK = 1024
    AHEAD = 64

ROWS, BLOCK_SIZE = NEAR_ROWS, BLOCK


cdef struct Range:
    int32_t edge
    int32_t low
    int32_t high


cdef inline (int32_t, int32_t, int32_t) _in_blocks(Range leaves) noexcept nogil:
    """The edge, and the whole blocks within its range."""
    return leaves.edge, (<uint32_t>leaves.low + BLOCK - 1) // BLOCK, <uint32_t>leaves.high // BLOCK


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


cdef inline float _at_ends(const float* windows, int32_t low, int32_t high) noexcept nogil:
    """The largest in the first and the last window of a range: all of it, up to two blocks."""
    cdef int32_t row = (high - low >= 2) + (high - low >= 4) + (high - low >= 8)
    cdef Py_ssize_t first = low, last = max(high - (1 << row), 0)
    return max(windows[NEAR_ROWS * first + row], windows[NEAR_ROWS * last + row])


def edge_saliency(
    const int32_t[::1] first,
    const int32_t[::1] second,
    const float[:, ::1] near,
    const float[:, ::1] middle,
    const float[:, ::1] far,
    float floor,
    float[::1] out,
):
    """The level at which each pair of leaves joins.

    Two windows of `near` cover a short range, or the ends of a long one. `middle` does the same
    for the whole blocks in between. `far[k, b]` is the highest level in 2**k blocks of blocks
    from `b` on, and two of those cover the rest. That table is small enough for the cache.
    """
    cdef Py_ssize_t start = 0, i, j, n_long, n_longer, last = out.shape[0] - 1
    cdef int32_t low, high, row, coming
    cdef Range long_ones[CHUNK]
    cdef float level[2]
    level[0] = floor
    with nogil:
        while start <= last:
            n_long = n_longer = 0
            for i in range(start, min(start + CHUNK, last + 1)):
                coming = second[min(i + AHEAD, last)]
                prefetch(&near[coming, 0])
                prefetch(&near[max(coming - BLOCK, 0), 0])
                low = pick(first[i] < second[i], first[i], second[i])
                high = first[i] ^ second[i] ^ low
                level[1] = _at_ends(&near[0, 0], low, high)
                out[i] = level[high != low]
                long_ones[n_long] = Range(i, low, high)
                n_long += high - low > 2 * BLOCK
            for j in range(n_long):
                i, low, high = _in_blocks(long_ones[j])
                out[i] = max(out[i], _at_ends(&middle[0, 0], low, high))
                long_ones[n_longer] = Range(i, low, high)
                n_longer += high - low > 2 * BLOCK
            for j in range(n_longer):
                i, low, high = _in_blocks(long_ones[j])
                row = floor_log2(high - low)
                out[i] = max(out[i], max(far[row, low], far[row, high - (1 << row)]))
            start += CHUNK

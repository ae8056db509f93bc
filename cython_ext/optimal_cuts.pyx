"""The dynamic programme for optimal cuts.

It works on the top of a binary tree, listed breadth first. Entry i has its children at entries
left[i] and left[i] + 1, or left[i] is 0 and the list stops there.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

cdef enum:
    BCE, HAMMING, CUT_COVERING

MEASURES = {"bce": BCE, "hamming": HAMMING, "cut_covering": CUT_COVERING}


def top_of_tree(const int32_t[:, ::1] children, int32_t root, Py_ssize_t leaves, int32_t limit):
    """The nodes fewer than `limit` steps below `root`, with their `left` and their depth.

    No other node can be a region of a cut with at most `limit` regions.
    """
    cdef int32_t[::1] nodes = np.empty(2 * leaves - 1, np.int32)
    cdef int32_t[::1] left = np.zeros(2 * leaves - 1, np.int32)
    cdef int32_t[::1] depth = np.zeros(2 * leaves - 1, np.int32)
    cdef int32_t n_leaves = <int32_t>children.shape[0] + 1
    cdef int32_t i = 0, size = 1, side
    nodes[0] = root
    with nogil:
        while i < size:
            if nodes[i] >= n_leaves and depth[i] + 1 < limit:
                left[i] = size
                for side in range(2):
                    nodes[size] = children[nodes[i] - n_leaves, side]
                    depth[size] = depth[i] + 1
                    size += 1
            i += 1
    return np.asarray(nodes)[:size], np.asarray(left)[:size], np.asarray(depth)[:size]


def region_gains(
    const int32_t[::1] left,
    const int32_t[::1] depth,
    const int32_t[::1] first_cell,
    const int32_t[::1] end_cell,
    const int32_t[::1] columns,
    const int32_t[::1] counts,
    const double[::1] true_areas,
    int measure,
):
    """What each listed region adds to the measure, in pixels.

    A region's leaves own cells first_cell to end_cell of the overlap table. A parent's overlaps
    are summed from its children's, so only two depths are held at a time.
    """
    cdef Py_ssize_t size = left.shape[0], half = end_cell[0] - first_cell[0]
    cdef double[::1] gains = np.empty(size)
    cdef int32_t[::1] held_columns = np.empty(2 * half, np.int32)
    cdef int32_t[::1] held_counts = np.empty(2 * half, np.int32)
    cdef int64_t[::1] begins = np.empty(size, np.int64)
    cdef int64_t[::1] ends = np.empty(size, np.int64)
    cdef int32_t[::1] sums = np.zeros(true_areas.shape[0], np.int32)
    cdef Py_ssize_t i, cell, low, high, at = 0
    cdef int32_t column, count
    cdef double area, shared, true_area, gain
    with nogil:
        for i in range(size - 1, -1, -1):
            if i == size - 1 or depth[i] != depth[i + 1]:
                at = (depth[i] & 1) * half
            begins[i] = at
            if left[i]:
                low, high = begins[left[i] + 1], ends[left[i]]
            else:
                low, high = first_cell[i], end_cell[i]
            area = 0
            for cell in range(low, high):
                column = held_columns[cell] if left[i] else columns[cell]
                count = held_counts[cell] if left[i] else counts[cell]
                if sums[column] == 0:
                    held_columns[at] = column
                    at += 1
                sums[column] += count
                area += count
            ends[i] = at
            gain = 0
            for cell in range(begins[i], at):
                column = held_columns[cell]
                held_counts[cell] = sums[column]
                shared, true_area = sums[column], true_areas[column]
                sums[column] = 0
                if measure == BCE:
                    gain += shared * shared / max(area, true_area)
                elif measure == HAMMING:
                    gain = max(gain, shared)
                elif measure == CUT_COVERING:
                    gain = max(gain, area * shared / (area + true_area - shared))
            gains[i] = gain
    return np.asarray(gains)


cdef inline double _larger(double a, double b) noexcept nogil:
    return a if a > b else b


cdef void _best_sums(
    const double* few, Py_ssize_t n_few, const double* wide, Py_ssize_t n_wide,
    double* out, Py_ssize_t n_out,
) noexcept nogil:
    """out[k] becomes the largest few[p] + wide[k - p]. Neither list is longer than `out`."""
    cdef Py_ssize_t p = 1, q, i, count
    cdef double a = few[0], b, c, d
    for q in range(n_wide):
        out[q] = a + wide[q]
    for q in range(n_wide, n_out):
        out[q] = -INFINITY
    while p < n_few:
        count = min(n_wide, n_out - p)
        if p + 4 > n_few or count < 16:
            a = few[p]
            for q in range(count):
                out[p + q] = _larger(a + wide[q], out[p + q])
            p += 1
            continue
        # Four entries of `few` share one pass over `out`. Its two ends are then made up.
        a, b, c, d = few[p], few[p + 1], few[p + 2], few[p + 3]
        for q in range(3, count):
            out[p + q] = _larger(
                _larger(_larger(a + wide[q], b + wide[q - 1]), out[p + q]),
                _larger(c + wide[q - 2], d + wide[q - 3]),
            )
        for i in range(4):
            for q in range(3 - i):
                out[p + q] = _larger(few[p] + wide[q], out[p + q])
            for q in range(count - i, min(n_wide, n_out - p)):
                out[p + q] = _larger(few[p] + wide[q], out[p + q])
            p += 1


def fill_tables(
    const int32_t[::1] left,
    const double[::1] gains,
    const int64_t[::1] starts,
    const int32_t[::1] sizes,
    double[::1] tables,
    Py_ssize_t low,
    Py_ssize_t high,
):
    """Fill the tables of entries high - 1 down to low, whose children's tables are ready.

    tables[starts[i] + k - 1] becomes the best total gain of a cut of region i into k regions.
    """
    cdef Py_ssize_t i, few, wide
    with nogil:
        for i in range(high - 1, low - 1, -1):
            tables[starts[i]] = gains[i]
            if not left[i]:
                continue
            few, wide = left[i], left[i] + 1
            if sizes[few] > sizes[wide]:
                few, wide = wide, few
            _best_sums(
                &tables[starts[few]], sizes[few], &tables[starts[wide]], sizes[wide],
                &tables[starts[i] + 1], sizes[i] - 1,
            )

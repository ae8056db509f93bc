"""Turn a cut into pixels quickly enough to follow a slider.

A cut is a `table` with each leaf's label. Labels rise by steps of one, so a region is a run.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from edges cimport prefetch

ctypedef fused value_t:
    uint8_t
    uint16_t
    uint32_t
    float


def spread_regions(
    const value_t[::1] values, const int32_t[::1] table, const int32_t[::1] leaves, value_t[::1] out
):
    """`values[table[leaves]]`."""
    cdef Py_ssize_t i, last = leaves.shape[0] - 1
    with nogil:
        for i in range(leaves.shape[0]):
            prefetch(&table[leaves[min(i + 128, last)]])
            prefetch(&values[table[leaves[min(i + 48, last)]]])
            out[i] = values[table[leaves[i]]]


def mark_range(const int32_t[::1] leaves, int32_t first, int32_t last, uint8_t[::1] out):
    """Write 1 on the pixels of these leaves, and 0 elsewhere."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(leaves.shape[0]):
            out[i] = (leaves[i] >= first) & (leaves[i] <= last)


def highest_keys(const uint32_t[::1] keys, const int32_t[::1] table, uint16_t[::1] out):
    """The low 16 bits of the highest key among each region's leaves."""
    cdef Py_ssize_t leaf
    cdef uint32_t best = 0
    with nogil:
        for leaf in range(1, table.shape[0]):
            best = max(best * (table[leaf] == table[leaf - 1]), keys[leaf])
            out[table[leaf]] = <uint16_t>best


def mean_greys(
    const float[::1] greys, const int64_t[::1] areas, const int32_t[::1] table, float[::1] out
):
    """Each region's mean, from those of its leaves."""
    cdef Py_ssize_t leaf, end = table.shape[0]
    cdef double total = 0, area = 0
    with nogil:
        for leaf in range(1, end):
            total += <double>areas[leaf] * greys[leaf]
            area += areas[leaf]
            if leaf + 1 == end or table[leaf + 1] != table[leaf]:
                out[table[leaf]] = <float>(total / area)
                total = area = 0


def mean_colours(
    const uint8_t[:, ::1] colours,
    const int64_t[::1] areas,
    const int32_t[::1] table,
    uint8_t[:, ::1] out,
):
    """Each region's mean red, green and blue, from those of its leaves, and an opaque alpha."""
    cdef Py_ssize_t leaf, label, end = table.shape[0]
    cdef int64_t red = 0, green = 0, blue = 0, area = 0
    cdef float share
    with nogil:
        for leaf in range(1, end):
            red += areas[leaf] * colours[leaf, 0]
            green += areas[leaf] * colours[leaf, 1]
            blue += areas[leaf] * colours[leaf, 2]
            area += areas[leaf]
            label = table[leaf]
            if leaf + 1 == end or table[leaf + 1] != label:
                share = <float>1 / area
                out[label, 0] = <uint8_t>(red * share + <float>0.5)
                out[label, 1] = <uint8_t>(green * share + <float>0.5)
                out[label, 2] = <uint8_t>(blue * share + <float>0.5)
                out[label, 3] = 255
                red = green = blue = area = 0

"""Go from leaves to their pixels, so that a stroke costs only the pixels that it changes."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t


ctypedef fused marker_t:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused label_t:
    uint16_t
    uint32_t


cdef enum:
    BACKGROUND = 1


def list_pixels(
    const int32_t[::1] leaves, Py_ssize_t start, Py_ssize_t stop,
    int32_t[::1] cursors, int32_t[::1] pixels,
):
    """Append each pixel of a stretch to its leaf's list."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            pixels[cursors[leaves[i]]] = i
            cursors[leaves[i]] += 1


def paint_ranges(
    const int32_t[::1] starts,
    const int32_t[::1] pixels,
    const int32_t[:, ::1] ranges,
    label_t[::1] labels,
):
    """Give the pixels of each range of leaves its label. Return the first and last pixel."""
    cdef Py_ssize_t i, j
    cdef int32_t pixel, first = labels.shape[0], last = -1
    cdef label_t label
    with nogil:
        for i in range(ranges.shape[0]):
            label = ranges[i, 2]
            for j in range(starts[ranges[i, 0]], starts[ranges[i, 1]]):
                pixel = pixels[j]
                labels[pixel] = label
                first, last = min(first, pixel), max(last, pixel)
    return first, last


def paint_markers(
    const int32_t[::1] starts,
    const int32_t[::1] pixels,
    const marker_t[::1] markers,
    const int32_t[::1] leaves,
    label_t[::1] labels,
):
    """Give the painted pixels of these leaves their own label."""
    cdef Py_ssize_t i, j
    cdef marker_t marker
    with nogil:
        for i in range(leaves.shape[0]):
            for j in range(starts[leaves[i]], starts[leaves[i] + 1]):
                marker = markers[pixels[j]]
                if marker:
                    labels[pixels[j]] = marker if marker > BACKGROUND else 0

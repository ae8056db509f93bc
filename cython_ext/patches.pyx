"""Divide a block of pixels into patches, and measure their shapes, boundaries and paint.

A block's patches have consecutive numbers. `weights[d, p]` weighs the edge from the flat index p
to p + steps[d], and is infinite where there is none.
"""

import numpy as np

from blocks cimport Box, marker_t, to_box
from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t


cdef enum:
    NONE = -1

cdef enum:  # the columns of a boundary
    FIRST, SECOND, LENGTH, TOTAL, LOWEST, BOUNDARY_COLUMNS

cdef enum:  # the columns of a dab: the pixels of one marker in one patch
    PATCH, MARKER, HEIGHT, COUNT, PLACE
    DAB_COLUMNS = PLACE + 3


def number(
    const int32_t[:, :, ::1] leaves,
    const int32_t[::1] table,
    const uint8_t[::1] is_large,
    corners,
    int32_t tile,
    int32_t count,
    int32_t[::1] latest,
    int32_t[:, :, ::1] patches,
):
    """Number a block's patches from `count` on, and return the next free number.

    A patch is the part of a region `table[leaf]` in the block or, if the region is large, in one
    tile. `latest` holds each region's latest patch, and starts as 0.
    """
    cdef Box box = to_box(corners)
    cdef int32_t z, y, x, z0, y0, x0, region, in_block = count, in_tile
    with nogil:
        z0 = box.start[0]
        while z0 < box.stop[0]:
            y0 = box.start[1]
            while y0 < box.stop[1]:
                x0 = box.start[2]
                while x0 < box.stop[2]:
                    in_tile = count
                    for z in range(z0, min(z0 + tile, box.stop[0])):
                        for y in range(y0, min(y0 + tile, box.stop[1])):
                            for x in range(x0, min(x0 + tile, box.stop[2])):
                                region = table[leaves[z, y, x]]
                                if region and latest[region] < (
                                    in_tile if is_large[region] else in_block
                                ):
                                    latest[region] = count
                                    count += 1
                                patches[z, y, x] = latest[region]
                    x0 += tile
                y0 += tile
            z0 += tile
    return count


def measure(
    const int32_t[:, :, ::1] patches,
    const int16_t[:, :, :, ::1] colours,
    corners,
    int64_t[:, ::1] sums,
    int32_t[:, :, ::1] bounds,
):
    """Add to each patch's area, sums of z, y, x and the channels, and first and last corner."""
    cdef Box box = to_box(corners)
    cdef int32_t z, y, x, start, patch
    cdef Py_ssize_t i, run
    cdef int32_t place[3]
    with nogil:
        for z in range(box.start[0], box.stop[0]):
            for y in range(box.start[1], box.stop[1]):
                x = box.start[2]
                while x < box.stop[2]:
                    start, patch = x, patches[z, y, x]
                    while x < box.stop[2] and patches[z, y, x] == patch:
                        x += 1
                    if not patch:
                        continue
                    run = x - start
                    sums[patch, 0] += run
                    sums[patch, 3] += run * (run - 1) // 2
                    place[0], place[1], place[2] = z, y, start
                    for i in range(3):
                        sums[patch, 1 + i] += run * place[i]
                        bounds[patch, 0, i] = min(bounds[patch, 0, i], place[i])
                    place[2] = x - 1
                    for i in range(3):
                        bounds[patch, 1, i] = max(bounds[patch, 1, i], place[i])
                    for i in range(colours.shape[3]):
                        for run in range(start, x):
                            sums[patch, 4 + i] += colours[z, y, run, i]


cdef class Rows:
    """A growing table in which a row is found by its first two columns: a patch and a key."""

    cdef double[:, ::1] values
    cdef int32_t[::1] heads, links
    cdef int32_t first, count

    def __init__(self, int32_t first, int32_t stop, Py_ssize_t columns):
        self.first, self.heads = first, np.full(stop - first, NONE, np.int32)
        self.values, self.links = np.zeros((64, columns)), np.empty(64, np.int32)

    cdef double* find(self, int32_t patch, double key) except NULL nogil:
        """The row, which starts as zeros. The pointer holds until the next call."""
        cdef int32_t row = self.heads[patch - self.first]
        while row != NONE and self.values[row, 1] != key:
            row = self.links[row]
        if row == NONE:
            if self.count == self.links.shape[0]:
                with gil:
                    self.values = np.pad(self.values, [(0, 3 * self.count), (0, 0)])
                    self.links = np.pad(self.links, (0, 3 * self.count))
            row, self.count = self.count, self.count + 1
            self.links[row], self.heads[patch - self.first] = self.heads[patch - self.first], row
            self.values[row, 0], self.values[row, 1] = patch, key
        return &self.values[row, 0]

    cdef object to_array(self):
        return np.asarray(self.values)[: self.count].copy()


def boundaries(
    const int32_t[:, :, ::1] patches,
    const float[:, ::1] weights,
    const int64_t[::1] steps,
    corners,
    int32_t first,
    int32_t stop,
):
    """The edges that leave the block's patches: rows of two patches, count, sum and least."""
    cdef Box box = to_box(corners)
    cdef Rows rows = Rows(first, stop, BOUNDARY_COLUMNS)
    cdef const int32_t* flat = &patches[0, 0, 0]
    cdef Py_ssize_t d, z, y, line, pixel, size = weights.shape[1]
    cdef double* row
    cdef float weight
    with nogil:
        for d in range(steps.shape[0]):
            for z in range(box.start[0], box.stop[0]):
                for y in range(box.start[1], box.stop[1]):
                    line = (z * patches.shape[1] + y) * patches.shape[2]
                    for pixel in range(
                        line + box.start[2], min(line + box.stop[2], size - steps[d])
                    ):
                        if flat[pixel] == flat[pixel + steps[d]]:
                            continue
                        weight = weights[d, pixel]
                        if weight < INFINITY:
                            row = rows.find(flat[pixel], flat[pixel + steps[d]])
                            row[LOWEST] = min(row[LOWEST], weight) if row[LENGTH] else weight
                            row[LENGTH] += 1
                            row[TOTAL] += weight
    return rows.to_array()


def dabs(
    const int32_t[:, :, ::1] patches,
    const marker_t[:, :, ::1] markers,
    const float[:, ::1] weights,
    const int64_t[::1] steps,
    corners,
    int32_t first,
    int32_t stop,
):
    """The block's paint: rows of patch, marker, lowest edge, count, and sums of z, y and x."""
    cdef Box box = to_box(corners)
    cdef Rows rows = Rows(first, stop, DAB_COLUMNS)
    cdef Py_ssize_t d, z, y, x, pixel
    cdef double* row
    cdef float height
    with nogil:
        for z in range(box.start[0], box.stop[0]):
            for y in range(box.start[1], box.stop[1]):
                for x in range(box.start[2], box.stop[2]):
                    if not markers[z, y, x]:
                        continue
                    pixel, height = (z * patches.shape[1] + y) * patches.shape[2] + x, INFINITY
                    for d in range(steps.shape[0]):
                        height = min(height, weights[d, pixel])
                        if pixel >= steps[d]:
                            height = min(height, weights[d, pixel - steps[d]])
                    row = rows.find(patches[z, y, x], markers[z, y, x])
                    row[HEIGHT] = min(row[HEIGHT], height) if row[COUNT] else height
                    row[COUNT] += 1
                    row[PLACE] += z
                    row[PLACE + 1] += y
                    row[PLACE + 2] += x
    return rows.to_array()

"""Let labels grow over the free pixels of a box, always by the cheapest step.

This is a seeded watershed. A step costs the edge's weight and the change of colour across it.
Among equal steps the earliest offer wins, so rivals meet halfway across flat ground.
"""

import numpy as np

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t


ctypedef fused label_t:
    int8_t
    int32_t

ctypedef fused colour_t:
    uint8_t
    uint16_t
    float


cpdef enum:  # besides the labels, which are 0 and up
    FREE = -1
    CLOSED = -2

cdef enum:
    NONE = -1
    LEVELS = 1024  # Costs are rounded to this many levels.


cdef struct Offer:
    int32_t cell, pixel, label, next


cdef struct Queue:
    # Offers wait in one list for each level.
    Offer* offers
    uint16_t* best  # LEVELS less the level of each cell's best offer, or 0
    int32_t count, level
    int32_t firsts[LEVELS]
    int32_t lasts[LEVELS]


cdef struct Costs:
    const float* weights
    Py_ssize_t n_pixels, n_channels
    float low, for_weight, for_colour


def regrow(
    label_t[:, ::1] rows,
    const int64_t[::1] row_pixels,
    const int64_t[:, ::1] strides,
    const float[:, ::1] weights,
    const colour_t[:, ::1] colours,
    float low,
    float for_weight,
    float for_colour,
):
    """Label each FREE cell that a label can reach, in place. The box's rim must be CLOSED.

    `rows` is the box, and `row_pixels` the flat index in the image of each row's first cell.
    `strides` holds, for each axis, the step in the box and that in the image. A step costs
    `(weight - low) * for_weight + colour distance * for_colour`.
    """
    cdef Py_ssize_t row, column, cell, pixel, axis, side, beside
    cdef Py_ssize_t n_free = np.count_nonzero(np.asarray(rows) == FREE), width = rows.shape[1]
    cdef int32_t[:, ::1] offers = np.empty((2 * len(strides) * n_free + 1, 4), np.int32)
    cdef uint16_t[::1] best = np.zeros(rows.shape[0] * width, np.uint16)
    cdef label_t* labels = &rows[0, 0]
    cdef const colour_t* image = &colours[0, 0]
    cdef Costs costs = Costs(
        &weights[0, 0], weights.shape[1], colours.shape[1], low, for_weight, for_colour
    )
    cdef Py_ssize_t pace = strides[strides.shape[0] - 1, 1]
    cdef Queue queue
    cdef Offer won, made
    queue.offers, queue.best, queue.count, queue.level = <Offer*>&offers[0, 0], &best[0], 0, LEVELS
    with nogil:
        for cell in range(LEVELS):
            queue.firsts[cell] = NONE
        for row in range(rows.shape[0]):
            for column in range(width):
                cell, pixel = row * width + column, row_pixels[row] + column * pace
                if labels[cell] != FREE:
                    continue
                for axis in range(strides.shape[0]):
                    for side in range(-1, 2, 2):
                        beside = cell + side * strides[axis, 0]
                        if labels[beside] >= 0:
                            made = Offer(cell, pixel, labels[beside], NONE)
                            beside = pixel + side * strides[axis, 1]
                            offer(&queue, &costs, image, made, beside, axis)
        while queue.level < LEVELS:
            if queue.firsts[queue.level] == NONE:
                queue.level += 1
                continue
            won = queue.offers[queue.firsts[queue.level]]
            queue.firsts[queue.level] = won.next
            if labels[won.cell] != FREE:
                continue
            labels[won.cell] = <label_t>won.label
            for axis in range(strides.shape[0]):
                for side in range(-1, 2, 2):
                    beside = won.cell + side * strides[axis, 0]
                    if labels[beside] == FREE:
                        made = Offer(beside, won.pixel + side * strides[axis, 1], won.label, NONE)
                        offer(&queue, &costs, image, made, won.pixel, axis)


cdef inline void offer(
    Queue* queue,
    const Costs* costs,
    const colour_t* image,
    Offer made,
    Py_ssize_t source,
    Py_ssize_t axis,
) noexcept nogil:
    """Queue an offer from the pixel beside it, unless its cell has one that is as good."""
    cdef float weight = costs.weights[axis * costs.n_pixels + min(source, made.pixel)]
    cdef float step, cost = 0
    cdef Py_ssize_t channel, count = costs.n_channels
    cdef int32_t level = LEVELS - 1
    if weight == INFINITY:
        return
    if costs.for_colour > 0:
        for channel in range(count):
            step = <float>image[made.pixel * count + channel] - image[source * count + channel]
            step *= costs.for_colour
            cost += step * step
    cost = sqrtf(cost) + max(weight - costs.low, 0) * costs.for_weight
    if cost < INFINITY:
        level -= <int32_t>((LEVELS - 1) / (1 + cost))
    if LEVELS - level <= queue.best[made.cell]:
        return
    queue.best[made.cell] = LEVELS - level
    queue.offers[queue.count] = made
    if queue.firsts[level] == NONE:
        queue.firsts[level] = queue.count
    else:
        queue.offers[queue.lasts[level]].next = queue.count
    queue.lasts[level], queue.level = queue.count, min(queue.level, level)
    queue.count += 1

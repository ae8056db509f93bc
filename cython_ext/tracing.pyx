"""Turn the patches' markers into labels, and redraw the outline between them pixel by pixel.

Pixels near the outline are set free, and the rest grow back over them. A step costs the edge's
weight and the change of colour across it, and the cheapest comes first.
"""

import numpy as np

from blocks cimport BACKGROUND, Box, marker_t, to_box, volume
from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t


ctypedef fused label_t:
    uint16_t
    uint32_t


cdef enum:
    NONE = -1
    LEVELS = 1024  # Costs are rounded to this many levels. Within one, the earliest offer wins.

cdef enum:  # depths, besides the steps to the outline
    OUTSIDE = 0
    DEEP = 255

cdef enum:  # a cell's state, or else the level of its best offer
    FREE = LEVELS
    FIXED = LEVELS + 1
    LOOSE = LEVELS + 2  # fixed, unless it is near the outline


cdef struct Cell:
    int32_t marker
    int32_t pixel
    uint16_t state
    uint8_t depth


cdef struct Offer:
    int32_t cell, marker, next


cdef struct Window:
    # A copy of a box of pixels, with a rim of OUTSIDE cells along each of the image's axes
    Cell* cells
    Py_ssize_t size
    Py_ssize_t strides[3]
    Py_ssize_t origin  # the cell of the pixel (0, 0, 0), were it in the box
    int32_t* band  # the cells that may be freed
    Py_ssize_t n_band
    # Offers wait in one list for each level
    Offer* offers
    int32_t n_offers, level
    int32_t firsts[LEVELS]
    int32_t lasts[LEVELS]


cdef class Tracer:
    """Draws blocks of labels. Any number of threads may call it, for different blocks.

    `weights` has a flat plane for each of the image's axes, which are the last of the three.
    A step costs `(weight - low) * contour_cost + colour distance * colour_cost`.
    """

    cdef const int32_t[:, :, ::1] patches
    cdef const int16_t[:, ::1] colours
    cdef const float[:, ::1] weights
    cdef float low, contour_cost, colour_cost
    cdef int reach, ndim

    def __init__(self, patches, colours, weights, low, contour_cost, colour_cost, reach):
        self.patches, self.colours = patches, colours
        self.weights, self.ndim = weights, len(weights)
        self.low, self.contour_cost, self.colour_cost = low, contour_cost, colour_cost
        self.reach = reach

    def draw(
        self,
        corners,
        const int32_t[::1] owners,
        const uint8_t[::1] contested,
        const marker_t[:, :, ::1] markers,
        label_t[:, :, ::1] labels,
    ):
        """Label a block from each patch's marker, and say whether any label changed.

        The pixels of a contested patch are all set free. Only those up to twice the reach
        away from the block are read.
        """
        cdef Box block = to_box(corners), box
        cdef Window window
        cdef int32_t sole
        cdef int axis
        cdef bint changed
        for axis in range(3):
            box.start[axis] = max(block.start[axis] - 2 * self.reach, 0)
            box.stop[axis] = min(block.stop[axis] + 2 * self.reach, self.patches.shape[axis])
        with nogil:
            sole = self._sole_owner(&box, &owners[0], &contested[0])
            if sole != NONE:
                changed = fill(self.patches, &block, sole, labels)
        if sole != NONE:
            return changed

        self._lay_out(&window, &box)
        cdef uint8_t[::1] cell_space = np.zeros(window.size * sizeof(Cell), np.uint8)
        cdef int32_t[::1] band = np.empty(volume(&box), np.int32)
        window.cells, window.band = <Cell*>&cell_space[0], &band[0]
        with nogil:
            load(&window, &box, self.patches, &owners[0], &contested[0], markers)
            self._find_band(&window)
            self._free_band(&window)
        cdef uint8_t[::1] offer_space = np.empty(
            (2 * self.ndim * window.n_band + 1) * sizeof(Offer), np.uint8
        )
        window.offers = <Offer*>&offer_space[0]
        with nogil:
            self._grow(&window)
            changed = store(&window, &block, labels)
        return changed

    cdef int32_t _sole_owner(
        self, const Box* box, const int32_t* owners, const uint8_t* contested
    ) noexcept nogil:
        """The marker of the whole box, or NONE if it has an outline."""
        cdef int32_t z, y, x, patch = 0, sole = NONE
        cdef const int32_t* line
        for z in range(box.start[0], box.stop[0]):
            for y in range(box.start[1], box.stop[1]):
                line = &self.patches[z, y, 0]
                for x in range(box.start[2], box.stop[2]):
                    if line[x] != patch and line[x]:
                        patch = line[x]
                        if contested[patch] or (sole != NONE and sole != owners[patch]):
                            return NONE
                        sole = owners[patch]
        return BACKGROUND if sole == NONE else sole

    cdef void _lay_out(self, Window* window, const Box* box) noexcept:
        cdef int axis, rim
        window.size, window.origin, window.n_band = 1, 0, 0
        for axis in range(2, -1, -1):
            rim = axis >= 3 - self.ndim
            window.strides[axis] = window.size
            window.origin += (rim - box.start[axis]) * window.size
            window.size *= box.stop[axis] - box.start[axis] + 2 * rim

    cdef void _find_band(self, Window* window) noexcept nogil:
        """Give a depth to the cells within reach of the outline, and list them."""
        cdef Cell* cells = window.cells
        cdef Py_ssize_t i, at, stride
        cdef int axis
        for axis in range(3 - self.ndim, 3):
            stride = window.strides[axis]
            for at in range(window.size - stride):
                if cells[at].marker != cells[at + stride].marker:
                    if cells[at].marker and cells[at + stride].marker:
                        deepen(window, at, 1)
                        deepen(window, at + stride, 1)
        i = 0
        while i < window.n_band and cells[window.band[i]].depth < self.reach:
            at = window.band[i]
            for axis in range(3 - self.ndim, 3):
                deepen(window, at - window.strides[axis], cells[at].depth + 1)
                deepen(window, at + window.strides[axis], cells[at].depth + 1)
            i += 1

    cdef void _free_band(self, Window* window) noexcept nogil:
        """Free the band, but for the spines of thin parts, which need them to grow back from."""
        cdef Py_ssize_t around[27]
        cdef Py_ssize_t i, j, count = 1
        cdef Cell* cell
        cdef int axis
        around[0] = 0
        for axis in range(3 - self.ndim, 3):
            for i in range(count):
                around[count + 2 * i] = around[i] - window.strides[axis]
                around[count + 2 * i + 1] = around[i] + window.strides[axis]
            count *= 3
        for i in range(window.n_band):
            cell = &window.cells[window.band[i]]
            if cell.state == LOOSE:
                for j in range(1, count):
                    if cell[around[j]].depth > cell.depth and cell[around[j]].marker == cell.marker:
                        cell.state = FREE
                        break

    cdef void _grow(self, Window* window) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef int axis, side
        cdef Cell* source
        cdef Offer won
        window.n_offers, window.level = 0, LEVELS
        for i in range(LEVELS):
            window.firsts[i] = NONE
        for i in range(window.n_band):
            at = window.band[i]
            if window.cells[at].state != FREE:
                continue
            for axis in range(self.ndim):
                for side in range(-1, 2, 2):
                    source = &window.cells[at + side * window.strides[3 - self.ndim + axis]]
                    if source.state >= FIXED:
                        self._offer(window, source, at, axis)
        while window.level < LEVELS:
            if window.firsts[window.level] == NONE:
                window.level += 1
                continue
            won = window.offers[window.firsts[window.level]]
            window.firsts[window.level] = won.next
            source = &window.cells[won.cell]
            if source.state == FIXED:
                continue
            source.marker, source.state = won.marker, FIXED
            for axis in range(self.ndim):
                for side in range(-1, 2, 2):
                    at = won.cell + side * window.strides[3 - self.ndim + axis]
                    if window.cells[at].state <= FREE and window.cells[at].depth != OUTSIDE:
                        self._offer(window, source, at, axis)

    cdef inline void _offer(
        self, Window* window, const Cell* source, int32_t at, int axis
    ) noexcept nogil:
        """Queue the source's marker for the cell beside it, unless that has as good an offer."""
        cdef Cell* cell = &window.cells[at]
        cdef float weight = self.weights[axis, min(cell.pixel, source.pixel)]
        cdef float step, cost = 0
        cdef Py_ssize_t channel
        cdef int32_t level
        if weight == INFINITY:
            return
        for channel in range(self.colours.shape[1]):
            step = self.colours[cell.pixel, channel] - self.colours[source.pixel, channel]
            cost += step * step
        cost = sqrtf(cost) * self.colour_cost + max(weight - self.low, 0) * self.contour_cost
        level = LEVELS - 1 - <int32_t>((LEVELS - 1) / (1 + cost))
        if level >= cell.state:
            return
        cell.state = level
        window.offers[window.n_offers] = Offer(at, source.marker, NONE)
        if window.firsts[level] == NONE:
            window.firsts[level] = window.n_offers
        else:
            window.offers[window.lasts[level]].next = window.n_offers
        window.lasts[level], window.level = window.n_offers, min(window.level, level)
        window.n_offers += 1


cdef inline void deepen(Window* window, Py_ssize_t at, uint8_t depth) noexcept nogil:
    if window.cells[at].depth == DEEP:
        window.cells[at].depth = depth
        window.band[window.n_band] = at
        window.n_band += 1


cdef void load(
    Window* window,
    const Box* box,
    const int32_t[:, :, ::1] patches,
    const int32_t* owners,
    const uint8_t* contested,
    const marker_t[:, :, ::1] markers,
) noexcept nogil:
    """Copy the box into the window, and free the contested patches."""
    cdef Py_ssize_t z, y, x, line, row
    cdef int32_t patch
    for z in range(box.start[0], box.stop[0]):
        for y in range(box.start[1], box.stop[1]):
            line = (z * patches.shape[1] + y) * patches.shape[2]
            row = window.origin + z * window.strides[0] + y * window.strides[1]
            for x in range(box.start[2], box.stop[2]):
                patch = patches[z, y, x]
                if markers[z, y, x]:
                    window.cells[row + x] = Cell(markers[z, y, x], line + x, FIXED, DEEP)
                elif contested[patch]:
                    window.cells[row + x] = Cell(owners[patch], line + x, FREE, 1)
                    window.band[window.n_band] = row + x
                    window.n_band += 1
                elif patch:
                    window.cells[row + x] = Cell(owners[patch], line + x, LOOSE, DEEP)


cdef inline int32_t label_of(int32_t marker) noexcept nogil:
    return marker if marker > BACKGROUND else 0


cdef bint store(Window* window, const Box* block, label_t[:, :, ::1] labels) noexcept nogil:
    cdef Py_ssize_t z, y, x, row
    cdef label_t label, changes = 0
    for z in range(block.start[0], block.stop[0]):
        for y in range(block.start[1], block.stop[1]):
            row = window.origin + z * window.strides[0] + y * window.strides[1]
            for x in range(block.start[2], block.stop[2]):
                label = label_of(window.cells[row + x].marker)
                changes |= labels[z, y, x] ^ label
                labels[z, y, x] = label
    return changes != 0


cdef bint fill(
    const int32_t[:, :, ::1] patches, const Box* block, int32_t marker, label_t[:, :, ::1] labels
) noexcept nogil:
    cdef Py_ssize_t z, y, x
    cdef label_t label, changes = 0
    for z in range(block.start[0], block.stop[0]):
        for y in range(block.start[1], block.stop[1]):
            for x in range(block.start[2], block.stop[2]):
                label = label_of(marker) if patches[z, y, x] else 0
                changes |= labels[z, y, x] ^ label
                labels[z, y, x] = label
    return changes != 0

"""Region merging: always join the two neighbours that cost least.

Boundaries sit in a heap by cost, in a hash table by their two regions, and in one list for each
of those regions. A merge moves the boundaries of the region that has fewer to the other.
"""

from edges cimport Edge, to_key
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    NONE = -1


cdef struct Boundary:
    double total  # the sum of its edges' weights
    int32_t length  # the number of its edges, and 0 once it is gone
    int32_t regions[2]
    int32_t next[2]  # in each region's list, as 2 * boundary + side
    int32_t origin[2]  # two of the first regions that touch here
    int32_t chain  # the next boundary in the same slot of the hash table
    int32_t place  # in the heap

BOUNDARY_WORDS = sizeof(Boundary) // 8


cdef class RegionGraph:
    """The regions' adjacency, in arrays that the caller allocates.

    `slots` (a power of two long) and `heads` start as -1. With `colours`, the rows of which are
    a region's area and the sums of its channels, the cost is the growth in squared error and a
    merge's level is the total so far. Without, both are the boundary's mean weight.
    """

    cdef object arrays
    cdef Boundary* boundaries
    cdef uint64_t* heap  # cost, then boundary
    cdef int32_t[::1] slots, heads, degrees
    cdef double[:, ::1] colours
    cdef bint by_colour
    cdef int32_t n_boundaries, n_queued
    cdef double level

    def __init__(
        self,
        uint64_t[:, ::1] boundary_space,
        uint64_t[::1] heap,
        int32_t[::1] slots,
        int32_t[::1] heads,
        int32_t[::1] degrees,
        double[:, ::1] colours,
    ):
        self.arrays = boundary_space, heap
        self.boundaries, self.heap = <Boundary*>&boundary_space[0, 0], &heap[0]
        self.slots, self.heads, self.degrees, self.colours = slots, heads, degrees, colours
        self.by_colour = colours is not None
        self.level = 0 if self.by_colour else -INFINITY

    def add_edges(
        self, const int32_t[::1] first, const int32_t[::1] second, const float[::1] weights
    ):
        """Add each grid edge that lies between two regions to their boundary."""
        cdef Py_ssize_t i
        cdef int32_t* link
        cdef Boundary* boundary
        cdef int side
        with nogil:
            for i in range(second.shape[0]):
                if first[i] == second[i] or weights[i] == INFINITY:
                    continue
                link = self._link(first[i], second[i])
                if link[0] == NONE:
                    boundary, link[0] = &self.boundaries[self.n_boundaries], self.n_boundaries
                    boundary.total, boundary.length, boundary.chain = 0, 0, NONE
                    for side in range(2):
                        boundary.regions[side] = second[i] if side else first[i]
                        boundary.origin[side] = boundary.regions[side]
                        self._enlist(self.n_boundaries, side)
                    self.n_boundaries += 1
                self.boundaries[link[0]].total += weights[i]
                self.boundaries[link[0]].length += 1

    def merge(self, Py_ssize_t effort, uint32_t[:, ::1] out):
        """Take about `effort` steps, writing each merge. Return their count, or -1 when done."""
        cdef Edge* merges = <Edge*>&out[0, 0]
        cdef Py_ssize_t n_out = 0
        cdef Boundary* boundary
        if not self.n_queued and not self.n_boundaries:
            return -1
        with nogil:
            while effort > 0 and self.n_boundaries:
                self.n_boundaries -= 1
                self.n_queued += 1
                self._sift(self.n_queued - 1, self._entry(self.n_boundaries))
                effort -= 1
            while effort > 0 and self.n_queued:
                boundary = &self.boundaries[<uint32_t>self.heap[0]]
                if self.by_colour:
                    self.level += self._cost(boundary)
                else:
                    self.level = max(self.level, self._cost(boundary))
                merges[n_out] = Edge(
                    to_key(min(self.level, FLT_MAX)), boundary.origin[0], boundary.origin[1]
                )
                n_out += 1
                effort -= self._join(boundary)
        return n_out

    cdef int32_t* _link(self, int32_t a, int32_t b) noexcept nogil:
        """Where the hash table points to the boundary of `a` and `b`, or would."""
        cdef uint32_t mixed = <uint32_t>min(a, b) * 0x9E3779B1U + <uint32_t>max(a, b)
        cdef int32_t* link = &self.slots[mixed & (self.slots.shape[0] - 1)]
        cdef Boundary* boundary
        while link[0] != NONE:
            boundary = &self.boundaries[link[0]]
            if (boundary.regions[0] == a or boundary.regions[1] == a) and (
                boundary.regions[0] == b or boundary.regions[1] == b
            ):
                break
            link = &boundary.chain
        return link

    cdef void _enlist(self, int32_t index, int side) noexcept nogil:
        cdef int32_t region = self.boundaries[index].regions[side]
        self.boundaries[index].next[side] = self.heads[region]
        self.heads[region] = 2 * index + side
        self.degrees[region] += 1

    cdef double _cost(self, const Boundary* boundary) noexcept nogil:
        if not self.by_colour:
            return boundary.total / boundary.length
        cdef const double* a = &self.colours[boundary.regions[0], 0]
        cdef const double* b = &self.colours[boundary.regions[1], 0]
        cdef double distance = 0
        cdef Py_ssize_t channel
        for channel in range(1, self.colours.shape[1]):
            distance += (a[channel] / a[0] - b[channel] / b[0]) ** 2
        return distance * a[0] * b[0] / (a[0] + b[0])

    cdef uint64_t _entry(self, int32_t index) noexcept nogil:
        return <uint64_t>to_key(self._cost(&self.boundaries[index])) << 32 | <uint64_t>index

    cdef void _sift(self, Py_ssize_t place, uint64_t entry) noexcept nogil:
        """Put `entry` into the heap's hole at `place`, moving the hole up or down to suit."""
        cdef uint64_t* heap = self.heap
        cdef Py_ssize_t other, child
        while True:
            other = (place - 1) // 4
            if not place or heap[other] < entry:
                other = 4 * place + 1
                for child in range(other + 1, min(other + 4, self.n_queued)):
                    other = child if heap[child] < heap[other] else other
                if other >= self.n_queued or entry < heap[other]:
                    break
            heap[place] = heap[other]
            self.boundaries[<uint32_t>heap[place]].place = place
            place = other
        heap[place] = entry
        self.boundaries[<uint32_t>entry].place = place

    cdef void _unhash(self, const Boundary* boundary) noexcept nogil:
        self._link(boundary.regions[0], boundary.regions[1])[0] = boundary.chain

    cdef void _drop(self, Boundary* boundary) noexcept nogil:
        boundary.length = 0
        self.n_queued -= 1
        if boundary.place < self.n_queued:
            self._sift(boundary.place, self.heap[self.n_queued])

    cdef Py_ssize_t _join(self, Boundary* boundary) noexcept nogil:
        """Merge the boundary's two regions, and return how many boundaries that moved."""
        cdef int side = self.degrees[boundary.regions[0]] < self.degrees[boundary.regions[1]]
        cdef int32_t kept = boundary.regions[side], lost = boundary.regions[1 - side]
        cdef int32_t half = self.heads[lost], index
        cdef int32_t* link
        cdef Boundary* twin
        cdef Py_ssize_t channel
        self._unhash(boundary)
        self._drop(boundary)
        while half != NONE:
            index, side = half >> 1, half & 1
            boundary = &self.boundaries[index]
            half = boundary.next[side]
            if not boundary.length:
                continue
            self._unhash(boundary)
            link = self._link(kept, boundary.regions[1 - side])
            if link[0] == NONE:
                boundary.regions[side], boundary.chain, link[0] = kept, NONE, index
                self._enlist(index, side)
                continue
            twin = &self.boundaries[link[0]]
            if boundary.length > twin.length:
                twin.origin = boundary.origin
            twin.total += boundary.total
            twin.length += boundary.length
            self._drop(boundary)
            self._sift(twin.place, self._entry(link[0]))
        if self.by_colour:
            for channel in range(self.colours.shape[1]):
                self.colours[kept, channel] += self.colours[lost, channel]
            half = self.heads[kept]
            while half != NONE:
                boundary = &self.boundaries[half >> 1]
                if boundary.length:
                    self._sift(boundary.place, self._entry(half >> 1))
                half = boundary.next[half & 1]
        return self.degrees[lost]

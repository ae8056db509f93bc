"""Merge nodes along sorted edges, and order them so that every region is a range.

A merge appends the smaller row of nodes to the larger, and notes where it starts in there.
Going back through the merges then gives each row its place. In `nodes`, a root holds minus its
size and any other node its parent, until the places overwrite them.
"""

from edges cimport Edge, pick, prefetch, to_key, to_weight
from libc.stdint cimport int32_t, uint8_t, uint32_t
from unions cimport BATCH, approach_roots, find


cdef enum:
    AHEAD = 32


cdef inline int32_t _unite(int32_t* nodes, int32_t a, int32_t b) noexcept nogil:
    """Hang the smaller of two roots under the larger, and return the larger."""
    cdef int32_t larger = pick(nodes[a] <= nodes[b], a, b)
    nodes[larger] = nodes[a] + nodes[b]
    nodes[a ^ b ^ larger] = larger
    return larger


def lower_small_merges(
    uint32_t[:, ::1] sorted_edges, int32_t[::1] node_space, Py_ssize_t min_area, float floor
):
    """Lower to `floor` each merge that has a side of fewer than `min_area` pixels."""
    cdef Edge* edges = <Edge*>&sorted_edges[0, 0]
    cdef int32_t* nodes = &node_space[0]
    cdef Py_ssize_t count = sorted_edges.shape[0], i
    cdef int32_t a, b
    cdef bint small
    cdef int32_t ends[2 * BATCH]
    with nogil:
        for i in range(count):
            if i % BATCH == 0:
                approach_roots(nodes, edges + i, min(count - i, BATCH), ends)
            a, b = find(nodes, ends[2 * (i % BATCH)]), find(nodes, ends[2 * (i % BATCH) + 1])
            if a != b:
                small = -max(nodes[a], nodes[b]) < min_area
                edges[i].key = pick(small, to_key(floor), edges[i].key)
                _unite(nodes, a, b)


def merge(
    const uint32_t[:, ::1] sorted_edges,
    int32_t[::1] node_space,
    uint32_t[:, ::1] out,
    int32_t[::1] offsets,
    Py_ssize_t n_merges,
):
    """Merge along the edges, and return the number of merges so far.

    A merge goes into `out` as its key, the root that it appended and the root that remains.
    Unless `offsets` is None, that gets the length of the latter's row.
    """
    cdef const Edge* edges = <const Edge*>&sorted_edges[0, 0]
    cdef Edge* done = <Edge*>&out[0, 0]
    cdef int32_t* nodes = &node_space[0]
    cdef Py_ssize_t count = sorted_edges.shape[0], i
    cdef int32_t a, b, larger
    cdef int32_t ends[2 * BATCH]
    cdef bint append = offsets is not None
    with nogil:
        for i in range(count):
            if i % BATCH == 0:
                approach_roots(nodes, edges + i, min(count - i, BATCH), ends)
            a, b = find(nodes, ends[2 * (i % BATCH)]), find(nodes, ends[2 * (i % BATCH) + 1])
            if a == b:
                continue
            if append:
                offsets[n_merges] = -min(nodes[a], nodes[b])
            larger = _unite(nodes, a, b)
            done[n_merges] = Edge(edges[i].key, a ^ b ^ larger, larger)
            n_merges += 1
    return n_merges


def place_roots(int32_t[::1] nodes, const uint8_t[::1] inside):
    """Lay the islands end to end from place 1, and return the number of places."""
    cdef Py_ssize_t i
    cdef int32_t place = 1, size
    cdef bint masked = inside is not None
    with nogil:
        for i in range(nodes.shape[0]):
            if nodes[i] >= 0:
                continue
            if masked and not inside[i]:
                nodes[i] = 0
            else:
                size, nodes[i] = -nodes[i], place
                place += size
    return place - 1


def place_rows(const uint32_t[:, ::1] done, int32_t[::1] offsets, int32_t[::1] places):
    """Undo the merges from the last. Each offset turns into the index of its merge's join level.

    If `offsets` is None, the nodes that were merged share one place.
    """
    cdef Py_ssize_t i
    cdef int32_t place
    cdef bint append = offsets is not None
    with nogil:
        for i in range(done.shape[0] - 1, -1, -1):
            prefetch(&places[done[max(i - AHEAD, 0), 1]])
            prefetch(&places[done[max(i - AHEAD, 0), 2]])
            place = places[done[i, 2]]
            if append:
                place += offsets[i]
                offsets[i] = place - 1
            places[done[i, 1]] = place


def fill_join_levels(
    const uint32_t[:, ::1] done, const int32_t[::1] merges, float[::1] join_levels
):
    """Write each merge's level at its index in the join levels."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(done.shape[0]):
            join_levels[merges[i]] = to_weight(done[i, 0])

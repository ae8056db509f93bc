"""Merge nodes along sorted edges, and order them so that every region is a range.

A merge appends the smaller row of nodes to the larger, and notes where it starts in there.
Going back through the merges then gives each row its place. In `nodes`, a root holds minus its
size and any other node its parent, until the places overwrite them. An edge whose second end is
~p appends the pixel p, which has no entry in `nodes`.
"""

from edges cimport Edge, pick, prefetch, to_key, to_weight
from libc.stdint cimport int32_t, uint8_t, uint32_t
from unions cimport RING, Pair, roots_of, start_climbs, unite


cdef enum:
    AHEAD = 32
    CHUNK = 1024


def lower_small_merges(
    const uint32_t[:, ::1] sorted_edges,
    int32_t[::1] node_space,
    Py_ssize_t min_area,
    float floor,
    uint32_t[:, ::1] out,
):
    """Copy the edges that merge two nodes, and return their count.

    Those with a side of fewer than `min_area` pixels are lowered to `floor`.
    """
    cdef const Edge* edges = <const Edge*>&sorted_edges[0, 0]
    cdef Edge* kept = <Edge*>&out[0, 0]
    cdef int32_t* nodes = &node_space[0]
    cdef Py_ssize_t count = sorted_edges.shape[0], n_kept = 0, i
    cdef Edge edge
    cdef int32_t smaller
    cdef Pair pair
    cdef Pair ring[RING]
    with nogil:
        start_climbs(edges, count, ring)
        for i in range(count):
            pair = roots_of(nodes, edges, i, count, ring)
            edge = edges[i]
            smaller = -max(nodes[pair.a], nodes[pair.b])
            edge.key = pick(smaller < min_area, to_key(floor), edge.key)
            kept[n_kept] = edge
            n_kept += pair.a != pair.b
            unite(nodes, pair, edge.v < 0)
    return n_kept


def merge(
    const uint32_t[:, ::1] sorted_edges,
    int32_t[::1] node_space,
    uint32_t[:, ::1] out,
    int32_t[::1] offsets,
    Py_ssize_t n_merges,
):
    """Merge along the edges, and return the number of merges so far.

    A merge goes into `out` as its key, the root that remains and the root or pixel that it
    appended. Unless `offsets` is None, that gets the length of the former's row. It needs room
    for one more than the merges.
    """
    cdef const Edge* edges = <const Edge*>&sorted_edges[0, 0]
    cdef Edge* done = <Edge*>&out[0, 0]
    cdef int32_t* nodes = &node_space[0]
    cdef Py_ssize_t count = sorted_edges.shape[0], i
    cdef Edge edge
    cdef int32_t larger, appended, is_pixel
    cdef Pair pair
    cdef Pair ring[RING]
    cdef bint append = offsets is not None
    with nogil:
        start_climbs(edges, count, ring)
        for i in range(count):
            pair = roots_of(nodes, edges, i, count, ring)
            edge = edges[i]
            is_pixel = edge.v < 0
            if append:
                offsets[n_merges] = -min(nodes[pair.a], nodes[pair.b])
            larger = unite(nodes, pair, is_pixel)
            appended = pick(is_pixel, edge.v, pair.a ^ pair.b ^ larger)
            done[n_merges] = Edge(edge.key, larger, appended)
            n_merges += is_pixel | (pair.a != pair.b)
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


def place_rows(const uint32_t[:, ::1] merged, const int32_t[::1] offsets, int32_t[::1] places):
    """Undo the merges from the last, and give each node that they appended its place.

    If `offsets` is None, the nodes that were merged share one place.
    """
    cdef const Edge* done = <const Edge*>&merged[0, 0]
    cdef Py_ssize_t stop = merged.shape[0], count, i, k
    cdef int32_t of_nodes[CHUNK]
    cdef bint append = offsets is not None
    with nogil:
        while stop > 0:
            count = 0
            for i in range(stop - 1, max(stop - CHUNK, 0) - 1, -1):
                of_nodes[count] = i
                count += done[i].v >= 0
            for k in range(count):
                i = of_nodes[min(k + AHEAD, count - 1)]
                prefetch(&places[done[i].u])
                prefetch(&places[done[i].v])
                i = of_nodes[k]
                places[done[i].v] = places[done[i].u] + (offsets[i] if append else 0)
            stop -= CHUNK


def fill_join_levels(
    const uint32_t[:, ::1] merged,
    const int32_t[::1] places,
    int32_t[::1] offsets,
    float[::1] join_levels,
    int32_t[::1] leaves,
):
    """Write each merge's join level, and the leaf of each pixel that was appended.

    Each offset turns into the index of its merge's join level.
    """
    cdef const Edge* done = <const Edge*>&merged[0, 0]
    cdef Py_ssize_t count = merged.shape[0], i, later
    cdef int32_t nowhere
    cdef int32_t* targets[2]
    targets[:] = [&nowhere, &leaves[0]]
    with nogil:
        for i in range(count):
            prefetch(&places[done[min(i + 2 * AHEAD, count - 1)].u])
            offsets[i] += places[done[i].u] - 1
        for i in range(count):
            later = min(i + AHEAD, count - 1)
            prefetch(&join_levels[offsets[later]])
            prefetch(&leaves[max(~done[later].v, 0)])
            join_levels[offsets[i]] = to_weight(done[i].key)
            targets[done[i].v < 0][max(~done[i].v, 0)] = offsets[i] + 1

"""Merge nodes along sorted edges, and line them up so that every region is a range.

A merge appends the smaller row of nodes to the larger. Each node remembers its distance from
its parent in the union-find forest, so its place is the sum of those on the way to the root.
"""

from edges cimport Edge, pick, prefetch, to_key, to_weight
from libc.stdint cimport int32_t, uint8_t, uint32_t


cdef enum:
    AHEAD = 24


# Python holds these as the rows of an int32 array of shape (n, 2).
cdef struct Node:
    int32_t parent  # for a root, minus its size
    int32_t offset


cdef inline int32_t _find(Node* nodes, int32_t node) noexcept nogil:
    """The root of a node, halving the path on the way."""
    cdef int32_t parent = nodes[node].parent, above
    while parent >= 0:
        above = nodes[parent].parent
        if above < 0:
            return parent
        nodes[node].offset += nodes[parent].offset
        nodes[node].parent = above
        node, parent = above, nodes[above].parent
    return node


cdef inline void _look_ahead(
    const Node* nodes, const Edge* edges, Py_ssize_t left
) noexcept nogil:
    if left > AHEAD:
        prefetch(&nodes[edges[AHEAD].u])
        prefetch(&nodes[edges[AHEAD].v])
        prefetch(&nodes[max(nodes[edges[AHEAD // 2].u].parent, 0)])
        prefetch(&nodes[max(nodes[edges[AHEAD // 2].v].parent, 0)])


cdef inline int32_t _unite(Node* nodes, int32_t a, int32_t b, bint append) noexcept nogil:
    """Hang the smaller of two roots under the larger, and return the smaller."""
    cdef int32_t larger = pick(nodes[a].parent <= nodes[b].parent, a, b)
    cdef int32_t smaller = a ^ b ^ larger, size = -nodes[larger].parent
    nodes[larger].parent += nodes[smaller].parent
    nodes[smaller] = Node(larger, size if append else 0)
    return smaller


def key_of(float weight):
    """The integer that a weight sorts by."""
    return to_key(weight)


def weight_of(uint32_t key):
    """The weight that a key stands for."""
    return to_weight(key)


def lower_small_merges(
    uint32_t[:, ::1] sorted_edges, int32_t[:, ::1] node_space, Py_ssize_t min_area, uint32_t floor
):
    """Give the key `floor` to each merge that has a side of fewer than `min_area` pixels."""
    cdef Edge* edges = <Edge*>&sorted_edges[0, 0]
    cdef Node* nodes = <Node*>&node_space[0, 0]
    cdef Py_ssize_t count = sorted_edges.shape[0], i
    cdef int32_t a, b
    with nogil:
        for i in range(count):
            _look_ahead(nodes, edges + i, count - i)
            a, b = _find(nodes, edges[i].u), _find(nodes, edges[i].v)
            if a != b:
                edges[i].key = pick(
                    -max(nodes[a].parent, nodes[b].parent) < min_area, floor, edges[i].key
                )
                _unite(nodes, a, b, False)


def merge(
    uint32_t[:, ::1] sorted_edges,
    Py_ssize_t start,
    Py_ssize_t stop,
    Py_ssize_t n_merges,
    int32_t[:, ::1] node_space,
    bint append,
):
    """Merge along a stretch of the edges, and return the number of merges so far.

    Without `append` the nodes come to share one place. Each merge overwrites the next edge from
    the front, with its key and the first node of the row that it appended.
    """
    cdef Edge* edges = <Edge*>&sorted_edges[0, 0]
    cdef Node* nodes = <Node*>&node_space[0, 0]
    cdef Py_ssize_t i
    cdef int32_t a, b
    with nogil:
        for i in range(start, stop):
            _look_ahead(nodes, edges + i, stop - i)
            a, b = _find(nodes, edges[i].u), _find(nodes, edges[i].v)
            if a != b:
                edges[n_merges].key = edges[i].key
                edges[n_merges].u = _unite(nodes, a, b, append)
                n_merges += 1
    return n_merges


def place_roots(int32_t[:, ::1] nodes, const uint8_t[::1] inside):
    """Lay the islands end to end from place 1, and return the number of places."""
    cdef Py_ssize_t i
    cdef int32_t place = 1
    cdef bint masked = inside is not None
    with nogil:
        for i in range(nodes.shape[0]):
            if nodes[i, 0] < 0 and (not masked or inside[i]):
                nodes[i, 1] = place
                place -= nodes[i, 0]
    return place - 1


def place_nodes(const int32_t[:, ::1] node_space, Py_ssize_t start, int32_t[::1] out):
    """The places of the nodes from `start` on."""
    cdef const Node* nodes = <const Node*>&node_space[0, 0]
    cdef Py_ssize_t i
    cdef int32_t node, place, parent, _
    with nogil:
        for i in range(out.shape[0]):
            node, place = start + i, 0
            for _ in range(3):  # as far as most nodes are from their root, without a branch
                parent = nodes[node].parent
                place += pick(parent >= 0, nodes[node].offset, 0)
                node = pick(parent >= 0, parent, node)
            while node >= 0:
                place += nodes[node].offset
                node = nodes[node].parent
            out[i] = place


def place_merges(
    const uint32_t[:, ::1] done, const int32_t[::1] places, int32_t[::1] merges, float[::1] gaps
):
    """Put each merge's level in the gap before the row that it appended."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(done.shape[0]):
            merges[i] = places[done[i, 1]] - 1
        for i in range(done.shape[0]):
            gaps[merges[i]] = to_weight(done[i, 0])

# Union-find for edges that come in order of weight, and so from all over the image.
#
# A root's parent is negative. The ends of an edge climb towards their roots some edges ahead of
# their turn, so that no load waits for memory and no branch is guessed wrong.

from edges cimport Edge, pick, prefetch
from libc.stdint cimport int32_t


cdef enum:
    LEAD = 16  # the edges that pass between two steps of the climb
    RING = 4 * LEAD


cdef struct Pair:
    int32_t a
    int32_t b


cdef inline int32_t find(int32_t* nodes, int32_t node) noexcept nogil:
    """The root of a node. Those on the way come to point at it."""
    cdef int32_t root = node, above
    while nodes[root] >= 0:
        root = nodes[root]
    while node != root:
        above = nodes[node]
        nodes[node] = root
        node = above
    return root


cdef inline int32_t unite(int32_t* nodes, Pair roots, int32_t n_pixels) noexcept nogil:
    """Hang the smaller of two roots under the larger, and return that.

    If they are the same, it grows by `n_pixels`.
    """
    cdef int32_t a = roots.a, b = roots.b
    cdef int32_t larger = pick(nodes[a] <= nodes[b], a, b)
    cdef int32_t size = nodes[a] + pick(a == b, -n_pixels, nodes[b])
    nodes[a ^ b ^ larger] = larger
    nodes[larger] = size
    return larger


cdef inline Pair _ends(Edge edge) noexcept nogil:
    return Pair(edge.u, pick(edge.v < 0, edge.u, edge.v))


cdef inline int32_t _above(const int32_t* nodes, int32_t node) noexcept nogil:
    """A node's parent, or a root itself."""
    cdef int32_t parent = nodes[node]
    return parent ^ ((parent ^ node) & (parent >> 31))


cdef inline Pair _climb(const int32_t* nodes, Pair pair) noexcept nogil:
    return Pair(_above(nodes, pair.a), _above(nodes, pair.b))


cdef inline Pair _fetch(const int32_t* nodes, Pair pair) noexcept nogil:
    prefetch(&nodes[pair.a])
    prefetch(&nodes[pair.b])
    return pair


cdef inline void start_climbs(const Edge* edges, Py_ssize_t count, Pair* ring) noexcept nogil:
    """Prepare the RING pairs that `roots_of` works with."""
    cdef Py_ssize_t i
    for i in range(min(count, RING)):
        ring[i] = _ends(edges[i])


cdef inline Pair roots_of(
    int32_t* nodes, const Edge* edges, size_t i, size_t count, Pair* ring
) noexcept nogil:
    """The roots of both ends of edge i, for each i in turn. A pixel counts as the first end."""
    if i + 3 * LEAD < count:
        ring[(i + 3 * LEAD) % RING] = _fetch(nodes, _ends(edges[i + 3 * LEAD]))
        ring[(i + 2 * LEAD) % RING] = _fetch(nodes, _climb(nodes, ring[(i + 2 * LEAD) % RING]))
        ring[(i + LEAD) % RING] = _fetch(nodes, _climb(nodes, ring[(i + LEAD) % RING]))
    cdef Pair pair = _climb(nodes, ring[i % RING])
    if (nodes[pair.a] & nodes[pair.b]) >= 0:
        pair = _ends(edges[i])
        pair = Pair(find(nodes, pair.a), find(nodes, pair.b))
    return pair

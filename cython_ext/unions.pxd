# Union-find for edges that come in order of weight, and so from all over the image.
#
# A root's parent is negative. Roots are looked for a batch at a time: those loads do not wait
# for one another, and the merging loop is left with branches that the processor guesses right.

from edges cimport Edge, pick, prefetch
from libc.stdint cimport int32_t


cdef enum:
    BATCH = 128
    HOPS = 3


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


cdef inline void approach_roots(
    int32_t* nodes, const Edge* edges, Py_ssize_t count, int32_t* ends
) noexcept nogil:
    """For both ends of at most BATCH edges, a node at or near the root."""
    cdef int32_t parents[2 * BATCH]
    cdef int32_t above
    cdef Py_ssize_t i, hop
    for i in range(count):
        ends[2 * i], ends[2 * i + 1] = edges[i].u, edges[i].v
        prefetch(&nodes[ends[2 * i]])
        prefetch(&nodes[ends[2 * i + 1]])
    for hop in range(HOPS):
        for i in range(2 * count):
            above = nodes[ends[i]]
            ends[i] = pick(above < 0, ends[i], above)
            prefetch(&nodes[ends[i]])
        if hop == 0:
            for i in range(2 * count):
                parents[i] = ends[i]
    for i in range(2 * count):  # shorten the paths for next time
        above = nodes[parents[i]]
        nodes[parents[i]] = pick(above < 0, above, ends[i])

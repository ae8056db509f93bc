"""Spread markers over a graph, always across the lowest pass: a seeded watershed.

Among equal passes the shorter way wins, so rivals share flat ground evenly.
"""

import numpy as np

from edges cimport to_key
from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t


cdef struct Offer:
    float height
    float distance  # travelled at this height
    int32_t marker
    int32_t place  # in the heap, or one of:

cdef enum:
    UNSEEN = -1
    CLOSED = -2


cdef struct Entry:
    uint64_t key
    int32_t node


cdef struct Queue:
    Offer* offers  # the best one for each node
    Entry* heap
    Py_ssize_t count


def seeded_watershed(
    const int32_t[::1] starts,
    const int32_t[::1] heads,
    const float[::1] passes,
    const float[:, ::1] centres,
    const uint8_t[::1] is_open,
    const int32_t[::1] nodes,
    const int32_t[::1] markers,
    const float[::1] heights,
    const float[:, ::1] places,
):
    """The marker that reaches each open node first, or 0.

    Seed i lies in nodes[i] at places[i], and acts once the flood has risen to heights[i]. It acts
    on that node's neighbours too, so it spreads even if a rival takes the node.
    """
    cdef Py_ssize_t i, count = is_open.shape[0]
    cdef int32_t[::1] result = np.zeros(count, np.int32)
    cdef uint8_t[::1] offer_space = np.empty(count * sizeof(Offer), np.uint8)
    cdef uint8_t[::1] heap_space = np.empty(count * sizeof(Entry), np.uint8)
    cdef Queue queue = Queue(<Offer*>&offer_space[0], <Entry*>&heap_space[0], 0)
    cdef int32_t node, arc, other
    cdef float height, distance
    cdef Offer won
    with nogil:
        for i in range(count):
            queue.offers[i] = Offer(INFINITY, INFINITY, 0, UNSEEN if is_open[i] else CLOSED)
        for i in range(nodes.shape[0]):
            node = nodes[i]
            offer(&queue, node, heights[i], apart(&places[i, 0], &centres[node, 0]), markers[i])
            for arc in range(starts[node], starts[node + 1]):
                distance = apart(&places[i, 0], &centres[heads[arc], 0])
                offer(&queue, heads[arc], max(heights[i], passes[arc]), distance, markers[i])
        while queue.count:
            node = pop(&queue)
            won = queue.offers[node]
            result[node] = won.marker
            for arc in range(starts[node], starts[node + 1]):
                other, height = heads[arc], passes[arc]
                if queue.offers[other].place != CLOSED and height <= queue.offers[other].height:
                    distance = apart(&centres[node, 0], &centres[other, 0])
                    distance += won.distance if height == won.height else 0
                    offer(&queue, other, height, distance, won.marker)
    return np.asarray(result)


cdef inline float apart(const float* a, const float* b) noexcept nogil:
    cdef float z = a[0] - b[0], y = a[1] - b[1], x = a[2] - b[2]
    return sqrtf(z * z + y * y + x * x)


cdef inline void offer(
    Queue* queue, int32_t node, float height, float distance, int32_t marker
) noexcept nogil:
    """Queue a marker for a node, unless that has as good an offer."""
    cdef Offer* best = &queue.offers[node]
    cdef Entry entry = Entry(key_of(height, distance), node)
    cdef Py_ssize_t place = best.place
    if place == CLOSED or entry.key >= key_of(best.height, best.distance):
        return
    best.height, best.distance, best.marker = height, distance, marker
    if place == UNSEEN:
        place, queue.count = queue.count, queue.count + 1
    rise(queue, place, entry)


cdef inline uint64_t key_of(float height, float distance) noexcept nogil:
    return <uint64_t>to_key(height) << 32 | <uint32_t>to_key(distance)


cdef inline void settle(Queue* queue, Py_ssize_t place, Entry entry) noexcept nogil:
    queue.heap[place] = entry
    queue.offers[entry.node].place = place


cdef inline void rise(Queue* queue, Py_ssize_t place, Entry entry) noexcept nogil:
    while place and entry.key < queue.heap[(place - 1) // 2].key:
        settle(queue, place, queue.heap[(place - 1) // 2])
        place = (place - 1) // 2
    settle(queue, place, entry)


cdef inline int32_t pop(Queue* queue) noexcept nogil:
    """Close the node with the best offer. The hole sinks to the bottom, for the last entry."""
    cdef int32_t node = queue.heap[0].node
    cdef Py_ssize_t place = 0, child = 1
    queue.count -= 1
    while child < queue.count:
        child += queue.heap[child + 1].key < queue.heap[child].key and child + 1 < queue.count
        settle(queue, place, queue.heap[child])
        place, child = child, 2 * child + 1
    rise(queue, place, queue.heap[queue.count])
    queue.offers[node].place = CLOSED
    return node

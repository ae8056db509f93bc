"""The minimum cut of a graph, by Boykov and Kolmogorov's two search trees.

One tree grows from the source and one from the sink, along arcs with room left. Where they meet,
flow is pushed, and the nodes that this cuts off look for another parent in their tree.
"""

import numpy as np

from libc.stdint cimport int8_t, int32_t


cdef enum:
    FREE = 0
    SOURCE = 1
    SINK = -1

cdef enum:  # in place of an arc to the parent
    ROOT = -1
    ORPHAN = -2


cdef struct Node:
    double excess  # room from the source if positive, to the sink if negative
    int32_t parent  # the arc to it
    int32_t checked  # the push after which `depth` was last known to be true
    int32_t depth
    int8_t tree
    int8_t is_active


cdef struct Ring:
    int32_t* items
    Py_ssize_t room, first, count


cdef inline void put(Ring* ring, int32_t item) noexcept nogil:
    cdef Py_ssize_t place = ring.first + ring.count
    ring.items[place if place < ring.room else place - ring.room] = item
    ring.count += 1


cdef inline int32_t take(Ring* ring) noexcept nogil:
    cdef int32_t item = ring.items[ring.first]
    ring.first = ring.first + 1 if ring.first + 1 < ring.room else 0
    ring.count -= 1
    return item


cdef struct Flow:
    const int32_t* starts
    const int32_t* heads
    const int32_t* twins
    float* room
    Node* nodes
    Ring active, orphans
    int32_t pushes


def source_side(
    const int32_t[::1] starts,
    const int32_t[::1] heads,
    const int32_t[::1] twins,
    float[::1] capacities,
    const double[::1] gains,
):
    """The least set of nodes for which their `gains`, less the arcs that leave them, is highest.

    Node i has arcs starts[i] to starts[i + 1], and `twins` gives each arc's reverse. Gains may be
    infinite. The capacities are used up.
    """
    cdef Py_ssize_t i, count = gains.shape[0]
    cdef int8_t[::1] space = np.empty(count * sizeof(Node), np.int8)
    cdef int32_t[:, ::1] rings = np.empty((2, count), np.int32)
    cdef Flow flow
    cdef int8_t tree
    result = np.asarray(gains) > 0
    cdef int8_t[::1] chosen = result.view(np.int8)
    if not heads.shape[0]:
        return result
    flow.starts, flow.heads, flow.twins = &starts[0], &heads[0], &twins[0]
    flow.room, flow.nodes, flow.pushes = &capacities[0], <Node*>&space[0], 0
    flow.active, flow.orphans = Ring(&rings[0, 0], count, 0, 0), Ring(&rings[1, 0], count, 0, 0)
    with nogil:
        for i in range(count):
            tree = (gains[i] > 0) - (gains[i] < 0)
            flow.nodes[i] = Node(gains[i], ROOT, 0, 1, tree, False)
            if tree != FREE:
                activate(&flow, i)
        while flow.active.count:
            grow(&flow, take(&flow.active))
        for i in range(count):
            chosen[i] = flow.nodes[i].tree == SOURCE
    return result


cdef inline void activate(Flow* flow, int32_t index) noexcept nogil:
    if not flow.nodes[index].is_active:
        flow.nodes[index].is_active = True
        put(&flow.active, index)


cdef inline int32_t outward(Flow* flow, int32_t arc, int8_t tree) noexcept nogil:
    """The arc that carries flow if the head of `arc` is a child of its tail in this tree."""
    return arc if tree == SOURCE else flow.twins[arc]


cdef void grow(Flow* flow, int32_t index) noexcept nogil:
    """Take in a node's free neighbours, and push flow to those of the other tree."""
    cdef Node* node = &flow.nodes[index]
    cdef Node* other
    cdef int32_t arc = flow.starts[index]
    node.is_active = False
    while node.tree != FREE and arc < flow.starts[index + 1]:
        other = &flow.nodes[flow.heads[arc]]
        if other.tree == node.tree or flow.room[outward(flow, arc, node.tree)] <= 0:
            arc += 1
        elif other.tree == FREE:
            other.tree, other.parent = node.tree, flow.twins[arc]
            other.checked, other.depth = node.checked, node.depth + 1
            activate(flow, flow.heads[arc])
        else:
            push(flow, outward(flow, arc, node.tree))
            while flow.orphans.count:
                adopt(flow, take(&flow.orphans))


cdef void push(Flow* flow, int32_t bridge) noexcept nogil:
    """Fill the path from the source over `bridge` to the sink."""
    cdef int32_t tail = flow.heads[flow.twins[bridge]], head = flow.heads[bridge]
    cdef double amount = min(flow.room[bridge], narrowest(flow, tail), narrowest(flow, head))
    flow.pushes += 1
    send(flow, bridge, amount)
    drain(flow, tail, amount)
    drain(flow, head, amount)


cdef double narrowest(Flow* flow, int32_t index) noexcept nogil:
    """The least room between a node and its terminal."""
    cdef Node* node = &flow.nodes[index]
    cdef double least = 1e300
    while node.parent != ROOT:
        least = min(least, flow.room[outward(flow, node.parent, -node.tree)])
        node = &flow.nodes[flow.heads[node.parent]]
    return min(least, node.excess * node.tree)


cdef inline void send(Flow* flow, int32_t arc, double amount) noexcept nogil:
    flow.room[arc] -= amount
    flow.room[flow.twins[arc]] += amount


cdef void drain(Flow* flow, int32_t index, double amount) noexcept nogil:
    """Send flow between a node and its terminal. Nodes behind a full arc become orphans."""
    cdef Node* node
    cdef int32_t arc, above
    while True:
        node = &flow.nodes[index]
        if node.parent == ROOT:
            node.excess -= amount * node.tree
            if node.excess == 0:
                abandon(flow, index)
            return
        arc, above = outward(flow, node.parent, -node.tree), flow.heads[node.parent]
        send(flow, arc, amount)
        if flow.room[arc] <= 0:
            abandon(flow, index)
        index = above


cdef inline void abandon(Flow* flow, int32_t index) noexcept nogil:
    flow.nodes[index].parent = ORPHAN
    put(&flow.orphans, index)


cdef void adopt(Flow* flow, int32_t index) noexcept nogil:
    """Give an orphan the parent nearest to the terminal, or free it and orphan its children."""
    cdef Node* node = &flow.nodes[index]
    cdef Node* other
    cdef int32_t arc, depth, best = ORPHAN, least = 0
    for arc in range(flow.starts[index], flow.starts[index + 1]):
        if flow.nodes[flow.heads[arc]].tree == node.tree:
            if flow.room[outward(flow, arc, -node.tree)] > 0:
                depth = depth_of(flow, flow.heads[arc])
                if depth and (best == ORPHAN or depth < least):
                    best, least = arc, depth
    if best != ORPHAN:
        node.parent, node.checked, node.depth = best, flow.pushes, least + 1
        return
    for arc in range(flow.starts[index], flow.starts[index + 1]):
        other = &flow.nodes[flow.heads[arc]]
        if other.tree == node.tree:
            if flow.room[outward(flow, arc, -node.tree)] > 0:
                activate(flow, flow.heads[arc])
            if other.parent == flow.twins[arc]:
                abandon(flow, flow.heads[arc])
    node.tree = FREE


cdef int32_t depth_of(Flow* flow, int32_t index) noexcept nogil:
    """The steps from a node to its terminal, or 0 if an orphan is in the way."""
    cdef Node* node = &flow.nodes[index]
    cdef int32_t depth = 0, left
    while node.checked != flow.pushes and node.parent >= 0:
        node = &flow.nodes[flow.heads[node.parent]]
        depth += 1
    if node.parent == ORPHAN:
        return 0
    if node.parent == ROOT:
        node.checked, node.depth = flow.pushes, 1
    depth += node.depth
    node, left = &flow.nodes[index], depth
    while node.checked != flow.pushes:
        node.checked, node.depth = flow.pushes, left
        node, left = &flow.nodes[flow.heads[node.parent]], left - 1
    return depth

"""The minimum spanning forest of one band of pixels, by Borůvka's method.

The first round is steepest descent, which leaves the catchment basins. Later rounds find the
saddles that join them. The loops select by arithmetic, because on real images their
branches cannot be predicted.
"""

from descent cimport Grid, descend, grid_of, offset_of, plane_of
from edges cimport Edge, pick, to_key
from libc.math cimport INFINITY
from libc.stdint cimport UINT64_MAX, int32_t, uint8_t, uint32_t, uint64_t


# An edge between two components of the current round.
cdef struct Link:
    uint32_t key
    int32_t a
    int32_t b
    uint32_t origin  # the pixel in the band, and above bit ORIGIN_BITS the direction


cdef enum:
    ORIGIN_BITS = 24


cdef inline void _flatten(int32_t* parent, Py_ssize_t count) noexcept nogil:
    """Point each node of a forest straight at its root."""
    cdef Py_ssize_t i
    cdef int32_t root, node, above
    for i in range(count):
        parent[i] = parent[parent[i]]
    for i in range(count - 1, -1, -1):
        parent[i] = parent[parent[parent[i]]]
    for i in range(count):
        root = parent[parent[i]]
        if parent[root] != root:
            while parent[root] != root:
                root = parent[root]
            node = parent[i]
            while node != root:
                above = parent[node]
                parent[node] = root
                node = above
        parent[i] = root


cdef inline bint _stays(Py_ssize_t target, Py_ssize_t count) noexcept nogil:
    return <size_t>target < <size_t>count


def label_basins(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    const uint8_t[::1] inside,
    Py_ssize_t start,
    int32_t[::1] labels,
    float[::1] bottoms,
    int32_t[:, ::1] scratch,
):
    """Number the band's basins from 0, with -1 outside the mask, and return their count.

    A pixel that descends out of the band starts a basin of its own. So does a pair on a
    plateau. Such basins spill at their bottom, and flooding gives them no importance.
    """
    cdef Grid grid = grid_of(values, directions)
    cdef Py_ssize_t count = labels.shape[0], i
    cdef int32_t* step = &scratch[0, 0]
    cdef int32_t* parent = &scratch[1, 0]
    cdef int32_t* number = step
    cdef int32_t target, n_basins = 0
    cdef bint masked = inside is not None
    with nogil:
        descend(&grid, start, count, &bottoms[0], step)
        for i in range(count):
            target = pick(_stays(i + step[i], count), i + step[i], i)
            parent[i] = pick((step[target] == -step[i]) & (target > i), i, target)
        _flatten(parent, count)
        for i in range(count):
            if masked and not inside[start + i]:
                number[i] = -1
                continue
            number[i] = n_basins
            bottoms[n_basins] = bottoms[i]
            n_basins += parent[i] == i
        for i in range(count):
            labels[i] = number[parent[i]]
    return n_basins


cdef inline void _offer(uint64_t* best, const Link* link, Py_ssize_t index) noexcept nogil:
    """Let a link compete for the lowest of both its components."""
    cdef uint64_t bid = <uint64_t>link.key << 32 | <uint64_t>index
    best[link.a] = min(best[link.a], bid)
    best[link.b] = min(best[link.b], bid)


cdef Py_ssize_t _gather(
    const Grid* grid, Py_ssize_t start, Py_ssize_t count, const int32_t* labels, Link* links
) noexcept nogil:
    """List the edges inside the band that join two basins."""
    cdef Py_ssize_t d, i, offset, n_links = 0
    cdef const float* weights
    cdef int32_t a, b
    cdef float weight
    for d in range(grid.n_directions):
        weights, offset = plane_of(grid, d) + start, offset_of(grid, d)
        for i in range(count - offset):
            a, b, weight = labels[i], labels[i + offset], weights[i]
            links[n_links] = Link(to_key(weight), a, b, d << ORIGIN_BITS | i)
            n_links += (a != b) & (weight < INFINITY)
    return n_links


def span_basins(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    Py_ssize_t start,
    const int32_t[::1] labels,
    Py_ssize_t n_nodes,
    uint32_t[:, ::1] link_space,
    uint64_t[::1] best_space,
    int32_t[:, ::1] scratch,
    uint32_t[:, ::1] out,
):
    """Write the saddles that span the band's basins, then every edge that leaves it forwards.

    Returns their count. Their ends are pixels of the whole image.
    """
    cdef Grid grid = grid_of(values, directions)
    cdef Py_ssize_t count = labels.shape[0], n_out = 0, n_links, kept, i, d, offset
    cdef Link* links = <Link*>&link_space[0, 0]
    cdef uint64_t* best = &best_space[0]
    cdef int32_t* parent = &scratch[0, 0]
    cdef int32_t* number = &scratch[1, 0]
    cdef Edge* saddles = <Edge*>&out[0, 0]
    cdef const float* weights
    cdef Link link
    cdef int32_t other, pixel, n_roots
    with nogil:
        n_links = _gather(&grid, start, count, &labels[0], links)
        while n_links:
            for i in range(n_nodes):
                best[i] = UINT64_MAX
            for i in range(n_links):
                _offer(best, &links[i], i)
            n_roots = 0
            for i in range(n_nodes):
                if best[i] == UINT64_MAX:  # a finished island: no link asks for its number
                    parent[i] = i
                    continue
                link = links[<uint32_t>best[i]]
                other = link.a ^ link.b ^ i
                parent[i] = pick((best[other] == best[i]) & (other > i), i, other)
                pixel = start + (link.origin & ((1 << ORIGIN_BITS) - 1))
                offset = offset_of(&grid, link.origin >> ORIGIN_BITS)
                saddles[n_out] = Edge(link.key, pixel, pixel + offset)
                n_out += parent[i] != i
                number[i] = n_roots
                n_roots += parent[i] == i
            _flatten(parent, n_nodes)
            for i in range(n_nodes):
                parent[i] = number[parent[i]]
            kept = 0
            for i in range(n_links):
                link = links[i]
                link.a, link.b = parent[link.a], parent[link.b]
                links[kept] = link
                kept += link.a != link.b
            n_links, n_nodes = kept, n_roots
        for d in range(grid.n_directions):
            weights, offset = plane_of(&grid, d), offset_of(&grid, d)
            for i in range(start + max(count - offset, 0), start + count):
                if weights[i] < INFINITY:
                    saddles[n_out] = Edge(to_key(weights[i]), i, i + offset)
                    n_out += 1
    return n_out


def list_descents(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    Py_ssize_t start,
    Py_ssize_t count,
    int32_t[:, ::1] scratch,
    uint32_t[:, ::1] out,
):
    """Write the edges that span each basin of the band, and return their count."""
    cdef Grid grid = grid_of(values, directions)
    cdef int32_t* step = &scratch[0, 0]
    cdef float* low = <float*>&scratch[1, 0]
    cdef Edge* edges = <Edge*>&out[0, 0]
    cdef Py_ssize_t i, target, n_out = 0
    with nogil:
        descend(&grid, start, count, low, step)
        for i in range(count):
            target = pick(_stays(i + step[i], count), i + step[i], i)
            edges[n_out] = Edge(to_key(low[i]), start + i, start + target)
            n_out += (target != i) & ((step[target] != -step[i]) | (target < i))
    return n_out

"""The minimum spanning forest of one band of pixels, by Borůvka's method.

The first round is steepest descent, which leaves the catchment basins. Later rounds find the
saddles that join them. The loops select by arithmetic, because on real images their
branches cannot be predicted.
"""

from descent cimport Grid, descend, grid_of, offset_of, plane_of
from edges cimport Edge, pick, to_key
from libc.math cimport INFINITY, fabsf
from libc.stdint cimport UINT64_MAX, int32_t, uint8_t, uint32_t, uint64_t


# An edge between two components of the current round.
cdef struct Link:
    uint32_t key
    int32_t a
    int32_t b
    uint32_t origin  # the pixel in the band, and above bit ORIGIN_BITS the direction


cdef enum:
    ORIGIN_BITS = 24


cdef inline void _label_trees(
    int32_t* parent, const int32_t* number, Py_ssize_t count, int32_t* labels
) noexcept nogil:
    """Give each node of a forest the number of its root."""
    cdef Py_ssize_t i
    cdef int32_t root, node, above
    for i in range(count):
        parent[i] = parent[parent[i]]
    for i in range(count - 1, -1, -1):
        parent[i] = parent[parent[parent[i]]]
    for i in range(count):
        parent[i] = root = parent[parent[i]]
        if parent[root] != root:
            while parent[root] != root:
                root = parent[root]
            node = i
            while node != root:
                above = parent[node]
                parent[node] = root
                node = above
        labels[i] = number[root]


cdef void _point_down(
    const Grid* grid, Py_ssize_t start, Py_ssize_t count, float* low, int32_t* step, int32_t* parent
) noexcept nogil:
    """The pixel of the band that each descends to. One that starts a basin points at itself."""
    cdef Py_ssize_t i, d, offset
    cdef int32_t pixel, target
    cdef bint is_pair
    descend(grid, start, count, low, step)
    for pixel in range(<int32_t>count):  # vectorised
        target = pixel + step[pixel]
        parent[pixel] = pick(<uint32_t>target < <uint32_t>count, target, pixel)
    for d in range(grid.n_directions):
        offset = offset_of(grid, d)
        for i in range(count - offset):  # vectorised
            is_pair = (step[i] == <int32_t>offset) & (step[i + offset] == -<int32_t>offset)
            parent[i] = pick(is_pair, i, parent[i])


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
    cdef int32_t* number = &scratch[0, 0]
    cdef int32_t* parent = &scratch[1, 0]
    cdef float* low = &bottoms[0]
    cdef int32_t n_basins = 0
    cdef bint masked = inside is not None
    with nogil:
        _point_down(&grid, start, count, low, number, parent)
        if not masked:
            for i in range(count):
                number[i], low[n_basins] = n_basins, low[i]
                n_basins += parent[i] == i
        else:
            for i in range(count):
                number[i], low[n_basins] = pick(inside[start + i] != 0, n_basins, -1), low[i]
                n_basins += (parent[i] == i) & (inside[start + i] != 0)
        _label_trees(parent, number, count, &labels[0])
    return n_basins


cdef inline void _offer(uint64_t* best, const Link* link, Py_ssize_t index) noexcept nogil:
    """Let a link compete for the lowest of both its components."""
    cdef uint64_t bid = <uint64_t>link.key << 32 | <uint64_t>index
    best[link.a] = min(best[link.a], bid)
    best[link.b] = min(best[link.b], bid)


cdef inline void _drop_highest(
    const float* weights,
    const float* opposite,
    const float* first_side,
    const float* second_side,
    Py_ssize_t count,
    int32_t* wanted,
) noexcept nogil:
    """An edge that is higher than the rest of a square is in no minimum spanning forest."""
    cdef Py_ssize_t i
    for i in range(count):  # vectorised
        wanted[i] &= weights[i] <= max(opposite[i], first_side[i], second_side[i])


cdef Py_ssize_t _gather(
    const Grid* grid,
    Py_ssize_t start,
    Py_ssize_t count,
    const int32_t* labels,
    float* crossings,
    int32_t* wanted,
    Link* links,
) noexcept nogil:
    """List the edges inside the band that join two basins, but for most that cannot be saddles.

    `crossings` gets the band's weights, with minus infinity inside the basins.
    """
    cdef Py_ssize_t d, e, i, k, offset, across, n_squares, n_wanted, n_links = 0
    cdef const float* weights
    cdef const float* sides
    cdef float* plane
    cdef float weight
    for d in range(grid.n_directions):
        weights, offset = plane_of(grid, d) + start, offset_of(grid, d)
        plane = crossings + d * count
        for i in range(count - offset):  # vectorised
            weight = weights[i]
            plane[i] = weight if labels[i] != labels[i + offset] else -<float>INFINITY
    for d in range(grid.n_directions):
        weights, offset, n_wanted = crossings + d * count, offset_of(grid, d), 0
        for i in range(count - offset):  # vectorised
            wanted[i] = fabsf(weights[i]) < <float>INFINITY
        for k in range(1, min(grid.n_directions, 3)):
            e = (d + k) % grid.n_directions
            sides, across = crossings + e * count, offset_of(grid, e)
            n_squares = count - offset - across
            _drop_highest(weights, weights + across, sides, sides + offset, n_squares, wanted)
            _drop_highest(
                weights + across, weights, sides, sides + offset, n_squares, wanted + across
            )
        for i in range(count - offset):  # from flags to a list, in place
            k, wanted[n_wanted] = wanted[i], i
            n_wanted += k
        for k in range(n_wanted):
            i = wanted[k]
            links[n_links + k] = Link(
                to_key(weights[i]), labels[i], labels[i + offset], d << ORIGIN_BITS | i
            )
        n_links += n_wanted
    return n_links


def span_basins(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    Py_ssize_t start,
    const int32_t[::1] labels,
    Py_ssize_t n_nodes,
    float[::1] crossings,
    uint32_t[:, ::1] link_space,
    uint64_t[::1] best_space,
    int32_t[:, ::1] scratch,
    uint32_t[:, ::1] out,
):
    """Write the saddles that span the band's basins, then every edge that leaves it forwards.

    Returns their count. Their ends are basins of the band, or ~p for a pixel p beyond it.
    """
    cdef Grid grid = grid_of(values, directions)
    cdef Py_ssize_t count = labels.shape[0], n_out = 0, n_links, kept, i, d, offset
    cdef Link* links = <Link*>&link_space[0, 0]
    cdef uint64_t* best = &best_space[0]
    cdef int32_t* parent = &scratch[0, 0]
    cdef int32_t* number = &scratch[1, 0]
    cdef int32_t* merged = &scratch[2, 0]
    cdef Edge* saddles = <Edge*>&out[0, 0]
    cdef const float* weights
    cdef Link link
    cdef int32_t other, pixel, n_roots
    with nogil:
        n_links = _gather(&grid, start, count, &labels[0], &crossings[0], parent, links)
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
                pixel = link.origin & ((1 << ORIGIN_BITS) - 1)
                offset = offset_of(&grid, link.origin >> ORIGIN_BITS)
                saddles[n_out] = Edge(link.key, labels[pixel], labels[pixel + offset])
                n_out += parent[i] != i
                number[i] = n_roots
                n_roots += parent[i] == i
            _label_trees(parent, number, n_nodes, merged)
            kept = 0
            for i in range(n_links):
                link = links[i]
                link.a, link.b = merged[link.a], merged[link.b]
                links[kept] = link
                kept += link.a != link.b
            n_links, n_nodes = kept, n_roots
        for d in range(grid.n_directions):
            weights, offset = plane_of(&grid, d), offset_of(&grid, d)
            for i in range(start + max(count - offset, 0), start + count):
                if weights[i] < INFINITY:
                    saddles[n_out] = Edge(to_key(weights[i]), labels[i - start], ~(i + offset))
                    n_out += 1
    return n_out


def name_saddles(
    uint32_t[:, ::1] band_saddles,
    int32_t base,
    const int32_t[::1] labels,
    const int32_t[::1] bases,
    int band_bits,
):
    """Turn the ends that `span_basins` wrote into basins of the whole image."""
    cdef Edge* saddles = <Edge*>&band_saddles[0, 0]
    cdef Py_ssize_t i
    cdef int32_t v
    with nogil:
        for i in range(band_saddles.shape[0]):
            v = saddles[i].v
            saddles[i].u += base
            saddles[i].v = base + v if v >= 0 else bases[~v >> band_bits] + labels[~v]


def list_descents(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    Py_ssize_t start,
    const int32_t[::1] labels,
    int32_t base,
    float floor,
    int32_t[:, ::1] scratch,
    uint32_t[:, ::1] out,
):
    """Write an edge (basin, ~p) for each pixel p that descends above `floor`. Return their count.

    The pixel that starts a basin has none. Of equal weights, a pixel comes after the one that it
    descends to, so that a basin is connected as it grows.
    """
    cdef Grid grid = grid_of(values, directions)
    cdef int32_t* parent = &scratch[1, 0]
    cdef float* low = <float*>&scratch[2, 0]
    cdef Edge* edges = <Edge*>&out[0, 0]
    cdef Py_ssize_t count = labels.shape[0], i, target, n_out = 0
    with nogil:
        _point_down(&grid, start, count, low, &scratch[0, 0], parent)
        for i in range(count):
            target = parent[i]
            edges[n_out] = Edge(to_key(low[i]), base + labels[i], ~(start + i))
            if (target > i) & (low[target] == low[i]) & (parent[target] != target):
                # The target goes first. It descends to a pixel before this one, which is listed.
                edges[n_out + 1] = edges[n_out]
                edges[n_out].v, parent[target] = ~(start + target), target
                n_out += low[i] > floor
            n_out += (target != i) & (low[i] > floor)
    return n_out

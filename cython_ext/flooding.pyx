"""Flood the basins in order of weight, and give each saddle its extinction value.

Most pixels are under water before their basin spills, so they are summed up basin by basin.
Only the late ones wait in the sorted queue, beside the saddles.
"""

from descent cimport Grid, descend, grid_of, offset_of, plane_of
from edges cimport Edge, pick, prefetch, to_key, to_weight
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    AREA
    DYNAMICS
    VOLUME
    PARENTS

cdef enum:
    PIXEL = -1  # the second end of a queue entry that stands for a late pixel
    AHEAD = 24
    FIRST_STEP = 1 << 30  # the step of the origin, with room for outliers on both sides

ATTRIBUTES = {"area": AREA, "dynamics": DYNAMICS, "volume": VOLUME, "parents": PARENTS}


# A component of the flooded graph. Python holds these as rows of four uint64.
cdef struct Lake:
    int32_t parent  # for a root, ~area
    float bottom  # its lowest weight
    float surface  # the weight of its last saddle
    float before  # its attribute just below that weight, or for WS-Parents below `step`
    double heights  # the sum over its pixels of their lowest weight less the bottom
    int32_t nodes  # the nodes of its min-tree that are not minima
    uint32_t step  # the rounded weight of the topmost node


# How WS-Parents rounds weights. A scale of 0 keeps them exact.
cdef struct Steps:
    double origin
    double scale


cdef inline uint32_t _step(const Steps* steps, float weight) noexcept nogil:
    if steps.scale == 0:
        return to_key(weight)
    cdef double step = (weight - steps.origin) * steps.scale + (FIRST_STEP + 0.5)
    return <int32_t>min(max(step, 0.0), 2.0 * FIRST_STEP - 1)


cdef inline uint32_t _count_bits(uint32_t bits) noexcept nogil:
    bits -= bits >> 1 & 0x55555555U
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24


cdef inline uint32_t _top_bit(uint32_t bits) noexcept nogil:
    """The index of the highest bit that is set: the exponent of the number as a float."""
    return (to_key(<float>(bits & ~(bits >> 1))) >> 23 & 255) - 127


def name_saddles(
    const uint32_t[:, ::1] saddles,
    const int32_t[::1] labels,
    const int32_t[::1] bases,
    int band_bits,
    uint32_t[:, ::1] out,
):
    """Copy saddles with their ends turned from pixels into basins of the whole image."""
    cdef Py_ssize_t i
    cdef uint32_t u, v
    with nogil:
        for i in range(saddles.shape[0]):
            u, v = saddles[i, 1], saddles[i, 2]
            out[i, 0] = saddles[i, 0]
            out[i, 1] = bases[u >> band_bits] + labels[u]
            out[i, 2] = bases[v >> band_bits] + labels[v]


def fill_basins(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    Py_ssize_t start,
    const int32_t[::1] labels,
    const float[::1] bottoms,
    const uint32_t[:, ::1] saddles,
    int32_t base,
    Steps steps,
    uint64_t[:, ::1] lake_space,
    int32_t[:, ::1] scratch,
    uint32_t[:, ::1] out,
):
    """Fill each basin of a band until it spills. Write the late pixels, and return their count.

    Until the last loop, a lake's `surface` is where it spills and `nodes` has a bit for each
    step that it has reached. A pixel more than 31 steps up is therefore late too.
    """
    cdef Grid grid = grid_of(values, directions)
    cdef Py_ssize_t count = labels.shape[0], n_basins = bottoms.shape[0], n_late = 0, i, d, offset
    cdef Lake* lakes = <Lake*>&lake_space[base, 0]
    cdef Lake* lake
    cdef Edge* late = <Edge*>&out[0, 0]
    cdef float* low = <float*>&scratch[0, 0]
    cdef const float* weights
    cdef float weight
    cdef uint32_t rise
    cdef bint early
    with nogil:
        for i in range(n_basins):
            lakes[i] = Lake(~0, bottoms[i], INFINITY, 0, 0, 1, _step(&steps, bottoms[i]))
        for i in range(saddles.shape[0]):
            for d in range(1, 3):
                if saddles[i, d] < base + n_basins:
                    lake = &lakes[saddles[i, d] - base]
                    lake.surface = min(lake.surface, to_weight(saddles[i, 0]))
        for d in range(grid.n_directions):  # the edges that come in from earlier bands
            weights, offset = plane_of(&grid, d), offset_of(&grid, d)
            for i in range(max(offset - start, 0), min(offset, count)):
                if labels[i] >= 0:
                    lake = &lakes[labels[i]]
                    lake.surface = min(lake.surface, weights[start + i - offset])

        descend(&grid, start, count, low, &scratch[1, 0])
        for i in range(count):
            weight = low[i]
            if weight == INFINITY:
                continue
            lake = &lakes[labels[i]]
            rise = _step(&steps, weight) - lake.step
            early = (weight < lake.surface) & (rise < 32)
            lake.parent -= early
            lake.heights += early * (<double>weight - lake.bottom)
            lake.nodes |= <uint32_t>early << (rise & 31)
            late[n_late] = Edge(to_key(weight), base + labels[i], PIXEL)
            n_late += 1 - early

        for i in range(n_basins):
            lake = &lakes[i]
            lake.surface = lake.bottom
            lake.step += _top_bit(lake.nodes)
            lake.nodes = _count_bits(lake.nodes) - 1
            lake.before = lake.nodes
    return n_late


cdef inline int32_t _find(Lake* lakes, int32_t node) noexcept nogil:
    cdef int32_t root = node, above
    while lakes[root].parent >= 0:
        root = lakes[root].parent
    while node != root:
        above = lakes[node].parent
        lakes[node].parent = root
        node = above
    return root


cdef inline float _measure(
    const Lake* lake, float weight, uint32_t step, int attribute
) noexcept nogil:
    """The lake's attribute just below `weight`. It is 0 if the lake holds no minimum there."""
    cdef double depth = <double>weight - lake.bottom
    if weight == lake.bottom:
        return 0
    if attribute == PARENTS:
        return pick(step == lake.step, max(<int32_t>lake.before, 1), 1 + lake.nodes)
    if weight == lake.surface:
        return lake.before
    if attribute == AREA:
        return ~lake.parent
    return min(depth if attribute == DYNAMICS else ~lake.parent * depth - lake.heights, FLT_MAX)


cdef inline void _join(
    Lake* lake, const Lake* other, float weight, uint32_t step, int attribute
) noexcept nogil:
    cdef float bottom = min(lake.bottom, other.bottom)
    cdef int32_t level_a, level_b
    if attribute == VOLUME:
        lake.heights += (
            other.heights
            + ~lake.parent * (<double>lake.bottom - bottom)
            + ~other.parent * (<double>other.bottom - bottom)
        )
    elif attribute == PARENTS:
        # Top nodes at this step become one, which is a minimum only if both were.
        level_a, level_b = lake.step == step, other.step == step
        lake.nodes += (
            other.nodes
            - (level_a & (lake.nodes > 0))
            - (level_b & (other.nodes > 0))
            + 1 - (level_a & level_b & (lake.nodes + other.nodes == 0))
        )
        lake.step = step
    lake.bottom = bottom
    lake.surface = weight
    lake.parent -= ~other.parent


def flood(
    const uint32_t[:, ::1] queue,
    uint64_t[:, ::1] lake_space,
    int attribute,
    Steps steps,
    uint32_t[:, ::1] out,
):
    """Go through a stretch of the queue, in which saddles come before pixels of their weight.

    Writes each saddle that joins two lakes, keyed by the smaller attribute. Returns their count.
    """
    cdef const Edge* entries = <const Edge*>&queue[0, 0]
    cdef Lake* lakes = <Lake*>&lake_space[0, 0]
    cdef Edge* saddles = <Edge*>&out[0, 0]
    cdef Py_ssize_t count = queue.shape[0], n_out = 0, i
    cdef Edge entry
    cdef Lake* lake
    cdef int32_t a, b, larger
    cdef uint32_t step = 0
    cdef float weight, value_a, value_b
    with nogil:
        for i in range(count):
            if i + AHEAD < count:
                prefetch(&lakes[entries[i + AHEAD].u])
                prefetch(&lakes[max(entries[i + AHEAD].v, 0)])
                entry = entries[i + AHEAD // 2]
                prefetch(&lakes[max(lakes[entry.u].parent, 0)])
                prefetch(&lakes[max(lakes[max(entry.v, 0)].parent, 0)])
            entry = entries[i]
            weight = to_weight(entry.key)
            if attribute == PARENTS:
                step = _step(&steps, weight)
            a = _find(lakes, entry.u)
            if entry.v == PIXEL:
                lake = &lakes[a]
                lake.parent -= 1
                if attribute == VOLUME:
                    lake.heights += <double>weight - lake.bottom
                elif attribute == PARENTS:
                    lake.before = pick(step == lake.step, <int32_t>lake.before, 1 + lake.nodes)
                    lake.nodes += step != lake.step
                    lake.step = step
                continue
            b = _find(lakes, entry.v)
            if a == b:
                continue
            value_a = _measure(&lakes[a], weight, step, attribute)
            value_b = _measure(&lakes[b], weight, step, attribute)
            saddles[n_out] = Edge(to_key(min(value_a, value_b)), entry.u, entry.v)
            n_out += 1
            larger = pick(lakes[a].parent <= lakes[b].parent, a, b)
            b ^= a ^ larger
            _join(&lakes[larger], &lakes[b], weight, step, attribute)
            lakes[larger].before = max(value_a, value_b)
            lakes[b].parent = larger
    return n_out

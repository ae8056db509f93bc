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
    AHEAD = 32
    FIRST_STEP = 1 << 30  # the step of the origin, with room for outliers on both sides

ATTRIBUTES = {"area": AREA, "dynamics": DYNAMICS, "volume": VOLUME, "parents": PARENTS}


# A component of the flooded graph. Python holds these as rows of LAKE_WORDS uint64.
cdef struct Lake:
    int32_t parent  # for a root, ~area
    float bottom  # its lowest weight
    float surface  # the weight of its last saddle
    int32_t area_before  # just below the surface
    double heights  # the sum over its pixels of their lowest weight less the bottom
    float volume_before  # just below the surface
    int32_t nodes  # the nodes of its min-tree that are not minima
    int32_t parents_before  # just below `step`
    uint32_t step  # the rounded weight of the topmost node

LAKE_WORDS = sizeof(Lake) // 8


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
            lakes[i] = Lake(~0, bottoms[i], INFINITY, 0, 0, 0, 1, 0, _step(&steps, bottoms[i]))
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
            lake.parents_before = max(lake.nodes, 1)
    return n_late


cdef inline int32_t _other_end(Edge entry) noexcept nogil:
    return pick(entry.v == PIXEL, entry.u, entry.v)


cdef inline int32_t _above(const Lake* lakes, int32_t node) noexcept nogil:
    """A lake's parent, or a root itself."""
    return pick(lakes[node].parent < 0, node, lakes[node].parent)


cdef inline int32_t _find(Lake* lakes, int32_t node) noexcept nogil:
    """The root. It is seldom more than two steps up, and those take no branch."""
    cdef int32_t parent = _above(lakes, node), root = _above(lakes, parent), above
    if lakes[root].parent >= 0:
        while lakes[root].parent >= 0:
            root = lakes[root].parent
        while node != root:
            above = lakes[node].parent
            lakes[node].parent = root
            node = above
    return root


cdef inline void _fetch(const Lake* lake) noexcept nogil:
    prefetch(lake)
    prefetch(&lake.step)  # may lie in the next cache line


# Each `_extinguish` measures two lakes just below the weight at which they meet, notes the larger
# value in the first, which takes the other in, and returns the smaller. A lake that already
# met others at this weight is worth the most of its parts. One whose bottom is at this weight
# holds no minimum, and is worth 0.


cdef inline float _extinguish_area(Lake* a, const Lake* b, float weight) noexcept nogil:
    cdef int32_t first = pick(a.surface == weight, a.area_before, ~a.parent)
    cdef int32_t second = pick(b.surface == weight, b.area_before, ~b.parent)
    a.area_before = max(first, second)
    return min(first, second)


cdef inline float _extinguish_dynamics(const Lake* a, const Lake* b, float weight) noexcept nogil:
    return min(<double>weight - max(a.bottom, b.bottom), FLT_MAX)


cdef inline float _volume(const Lake* lake, float weight) noexcept nogil:
    if lake.surface == weight:
        return lake.volume_before
    return min(~lake.parent * (<double>weight - lake.bottom) - lake.heights, FLT_MAX)


cdef inline float _extinguish_volume(Lake* a, const Lake* b, float weight) noexcept nogil:
    cdef float first = _volume(a, weight), second = _volume(b, weight)
    cdef double bottom = min(a.bottom, b.bottom)
    a.heights += b.heights + ~a.parent * (a.bottom - bottom) + ~b.parent * (b.bottom - bottom)
    a.volume_before = max(first, second)
    return min(first, second)


cdef inline int32_t _parents(const Lake* lake, uint32_t step) noexcept nogil:
    return pick(lake.step == step, lake.parents_before, 1 + lake.nodes)


cdef inline float _extinguish_parents(
    Lake* a, const Lake* b, float weight, uint32_t step
) noexcept nogil:
    cdef int32_t first = _parents(a, step), second = _parents(b, step)
    cdef int32_t level_a = a.step == step, level_b = b.step == step
    # Top nodes at this step become one, which is a minimum only if both were.
    a.nodes += (
        b.nodes
        - (level_a & (a.nodes > 0))
        - (level_b & (b.nodes > 0))
        + 1 - (level_a & level_b & (a.nodes + b.nodes == 0))
    )
    a.step, a.parents_before = step, max(first, second)
    return pick(max(a.bottom, b.bottom) == weight, 0, min(first, second))


def flood(
    const uint32_t[:, ::1] queue,
    uint64_t[:, ::1] lake_space,
    Steps steps,
    const int32_t[::1] attributes,
    uint32_t[:, :, ::1] out,
    Py_ssize_t n_out,
):
    """Go through a stretch of the queue, in which saddles come before pixels of their weight.

    Each saddle that joins two lakes goes into `out` once for each of the attributes, keyed by
    the smaller value. Returns their number so far.
    """
    cdef const Edge* entries = <const Edge*>&queue[0, 0]
    cdef Lake* lakes = <Lake*>&lake_space[0, 0]
    cdef Py_ssize_t count = queue.shape[0], i
    cdef Edge* saddles[4]
    cdef Edge entry
    cdef Lake* lake
    cdef const Lake* other
    cdef int32_t a, b, larger
    cdef uint32_t step = 0
    cdef float weight
    saddles[:] = [NULL, NULL, NULL, NULL]
    for i in range(attributes.shape[0]):
        saddles[attributes[i]] = <Edge*>&out[i, 0, 0]
    with nogil:
        for i in range(count):
            if i + AHEAD < count:
                entry = entries[i + AHEAD]
                _fetch(&lakes[entry.u])
                _fetch(&lakes[_other_end(entry)])
                entry = entries[i + AHEAD // 2]
                _fetch(&lakes[_above(lakes, entry.u)])
                _fetch(&lakes[_above(lakes, _other_end(entry))])
            entry = entries[i]
            weight = to_weight(entry.key)
            if saddles[<int>PARENTS]:
                step = _step(&steps, weight)
            a = _find(lakes, entry.u)
            if entry.v == PIXEL:
                lake = &lakes[a]
                lake.parent -= 1
                lake.heights += <double>weight - lake.bottom
                lake.parents_before = _parents(lake, step)
                lake.nodes += step != lake.step
                lake.step = step
                continue
            b = _find(lakes, entry.v)
            if a == b:
                continue
            larger = pick(lakes[a].parent <= lakes[b].parent, a, b)
            b ^= a ^ larger
            lake, other = &lakes[larger], &lakes[b]
            if saddles[<int>AREA]:
                entry.key = to_key(_extinguish_area(lake, other, weight))
                saddles[<int>AREA][n_out] = entry
            if saddles[<int>DYNAMICS]:
                entry.key = to_key(_extinguish_dynamics(lake, other, weight))
                saddles[<int>DYNAMICS][n_out] = entry
            if saddles[<int>VOLUME]:
                entry.key = to_key(_extinguish_volume(lake, other, weight))
                saddles[<int>VOLUME][n_out] = entry
            if saddles[<int>PARENTS]:
                entry.key = to_key(_extinguish_parents(lake, other, weight, step))
                saddles[<int>PARENTS][n_out] = entry
            n_out += 1
            lake.bottom, lake.surface = min(lake.bottom, other.bottom), weight
            lake.parent -= ~other.parent
            lakes[b].parent = larger
    return n_out

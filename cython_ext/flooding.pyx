"""Flood the basins in order of weight, and give each saddle its extinction value.

Most pixels are under water before their basin spills, so they are summed up basin by basin.
Only the others, the late pixels, wait in the sorted queue beside the saddles.
"""

from descent cimport Grid, descend, grid_of, offset_of, plane_of
from edges cimport Edge, floor_log2, pick, prefetch, to_key, to_weight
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


# A component of the flooded graph. Python holds these as rows of COMPONENT_WORDS uint64.
cdef struct Component:
    int32_t parent  # for a root, ~area
    float bottom  # its lowest weight
    float surface  # the weight of its last saddle
    int32_t area_before  # just below the surface
    double heights  # the sum over its pixels of their lowest weight less the bottom
    float volume_before  # just below the surface
    int32_t nodes  # the nodes of its min-tree that are not minima
    int32_t parents_before  # just below `step`
    uint32_t step  # the rounded weight of the topmost node

COMPONENT_WORDS = sizeof(Component) // 8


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
    uint64_t[:, ::1] component_space,
    int32_t[:, ::1] scratch,
    uint32_t[:, ::1] out,
):
    """Fill each basin of a band until it spills. Write the late pixels, and return their count.

    Until the last loop, a basin's `surface` is where it spills and `nodes` has a bit for each
    step that it has reached. A pixel more than 31 steps up is therefore late too.
    """
    cdef Grid grid = grid_of(values, directions)
    cdef Py_ssize_t count = labels.shape[0], n_basins = bottoms.shape[0], n_late = 0, i, d, offset
    cdef Component* components = <Component*>&component_space[base, 0]
    cdef Component* component
    cdef Edge* late = <Edge*>&out[0, 0]
    cdef float* low = <float*>&scratch[0, 0]
    cdef const float* weights
    cdef float weight
    cdef uint32_t rise
    cdef bint early
    with nogil:
        for i in range(n_basins):
            components[i] = Component(
                ~0, bottoms[i], INFINITY, 0, 0, 0, 1, 0, _step(&steps, bottoms[i])
            )
        for i in range(saddles.shape[0]):
            for d in range(1, 3):
                if saddles[i, d] < base + n_basins:
                    component = &components[saddles[i, d] - base]
                    component.surface = min(component.surface, to_weight(saddles[i, 0]))
        for d in range(grid.n_directions):  # the edges that come in from earlier bands
            weights, offset = plane_of(&grid, d), offset_of(&grid, d)
            for i in range(max(offset - start, 0), min(offset, count)):
                if labels[i] >= 0:
                    component = &components[labels[i]]
                    component.surface = min(component.surface, weights[start + i - offset])

        descend(&grid, start, count, low, &scratch[1, 0])
        for i in range(count):
            weight = low[i]
            if weight == INFINITY:
                continue
            component = &components[labels[i]]
            rise = _step(&steps, weight) - component.step
            early = (weight < component.surface) & (rise < 32)
            component.parent -= early
            component.heights += early * (<double>weight - component.bottom)
            component.nodes |= <uint32_t>early << (rise & 31)
            late[n_late] = Edge(to_key(weight), base + labels[i], PIXEL)
            n_late += 1 - early

        for i in range(n_basins):
            component = &components[i]
            component.surface = component.bottom
            component.step += floor_log2(component.nodes)
            component.nodes = _count_bits(component.nodes) - 1
            component.parents_before = max(component.nodes, 1)
    return n_late


cdef inline int32_t _other_end(Edge entry) noexcept nogil:
    return pick(entry.v == PIXEL, entry.u, entry.v)


cdef inline int32_t _above(const Component* components, int32_t node) noexcept nogil:
    """A component's parent, or a root itself."""
    return pick(components[node].parent < 0, node, components[node].parent)


cdef inline int32_t _find(Component* components, int32_t node) noexcept nogil:
    """The root. It is seldom more than two steps up, and those take no branch."""
    cdef int32_t parent = _above(components, node), root = _above(components, parent), above
    if components[root].parent >= 0:
        while components[root].parent >= 0:
            root = components[root].parent
        while node != root:
            above = components[node].parent
            components[node].parent = root
            node = above
    return root


cdef inline void _fetch(const Component* component) noexcept nogil:
    prefetch(component)
    prefetch(&component.step)  # may lie in the next cache line


# Each `_extinguish` measures two components just below the weight at which they meet, notes the
# larger value in the first, which absorbs the other, and returns the smaller. One that already
# met others at this weight is worth the most of its parts. One whose bottom is at this weight
# holds no minimum, and is worth 0.


cdef inline float _extinguish_area(Component* a, const Component* b, float weight) noexcept nogil:
    cdef int32_t first = pick(a.surface == weight, a.area_before, ~a.parent)
    cdef int32_t second = pick(b.surface == weight, b.area_before, ~b.parent)
    a.area_before = max(first, second)
    return min(first, second)


cdef inline float _extinguish_dynamics(
    const Component* a, const Component* b, float weight
) noexcept nogil:
    return min(<double>weight - max(a.bottom, b.bottom), FLT_MAX)


cdef inline float _volume(const Component* component, float weight) noexcept nogil:
    if component.surface == weight:
        return component.volume_before
    return min(~component.parent * (<double>weight - component.bottom) - component.heights, FLT_MAX)


cdef inline float _extinguish_volume(Component* a, const Component* b, float weight) noexcept nogil:
    cdef float first = _volume(a, weight), second = _volume(b, weight)
    cdef double bottom = min(a.bottom, b.bottom)
    a.heights += b.heights + ~a.parent * (a.bottom - bottom) + ~b.parent * (b.bottom - bottom)
    a.volume_before = max(first, second)
    return min(first, second)


cdef inline int32_t _parents(const Component* component, uint32_t step) noexcept nogil:
    return pick(component.step == step, component.parents_before, 1 + component.nodes)


cdef inline float _extinguish_parents(
    Component* a, const Component* b, float weight, uint32_t step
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
    uint64_t[:, ::1] component_space,
    Steps steps,
    const int32_t[::1] attributes,
    uint32_t[:, :, ::1] out,
    Py_ssize_t n_out,
):
    """Go through a stretch of the queue, in which saddles come before pixels of their weight.

    Each saddle that joins two components goes into `out` once for each of the attributes, keyed by
    the smaller value. Returns their number so far.
    """
    cdef const Edge* entries = <const Edge*>&queue[0, 0]
    cdef Component* components = <Component*>&component_space[0, 0]
    cdef Py_ssize_t count = queue.shape[0], i
    cdef Edge* saddles[4]
    cdef Edge entry
    cdef Component* component
    cdef const Component* other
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
                _fetch(&components[entry.u])
                _fetch(&components[_other_end(entry)])
                entry = entries[i + AHEAD // 2]
                _fetch(&components[_above(components, entry.u)])
                _fetch(&components[_above(components, _other_end(entry))])
            entry = entries[i]
            weight = to_weight(entry.key)
            if saddles[<int>PARENTS]:
                step = _step(&steps, weight)
            a = _find(components, entry.u)
            if entry.v == PIXEL:
                component = &components[a]
                component.parent -= 1
                component.heights += <double>weight - component.bottom
                component.parents_before = _parents(component, step)
                component.nodes += step != component.step
                component.step = step
                continue
            b = _find(components, entry.v)
            if a == b:
                continue
            larger = pick(components[a].parent <= components[b].parent, a, b)
            b ^= a ^ larger
            component, other = &components[larger], &components[b]
            if saddles[<int>AREA]:
                entry.key = to_key(_extinguish_area(component, other, weight))
                saddles[<int>AREA][n_out] = entry
            if saddles[<int>DYNAMICS]:
                entry.key = to_key(_extinguish_dynamics(component, other, weight))
                saddles[<int>DYNAMICS][n_out] = entry
            if saddles[<int>VOLUME]:
                entry.key = to_key(_extinguish_volume(component, other, weight))
                saddles[<int>VOLUME][n_out] = entry
            if saddles[<int>PARENTS]:
                entry.key = to_key(_extinguish_parents(component, other, weight, step))
                saddles[<int>PARENTS][n_out] = entry
            n_out += 1
            component.bottom, component.surface = min(component.bottom, other.bottom), weight
            component.parent -= ~other.parent
            components[b].parent = larger
    return n_out

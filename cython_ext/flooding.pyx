"""Flood the basins in order of weight, and give each saddle its extinction value.

Most pixels are under water before their basin spills, so they are summed up basin by basin.
Only the others, the late pixels, wait in the sorted queue beside the saddles. `find_roots` tells
which components each entry of the queue concerns, and `flood` then measures one attribute.
"""

from descent cimport Grid, descend, grid_of, offset_of, plane_of
from edges cimport Edge, floor_log2, pick, prefetch, to_key, to_weight
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t
from unions cimport RING, Pair, roots_of, start_climbs, unite


cdef enum:
    AREA
    DYNAMICS
    VOLUME
    PARENTS

cdef enum:
    PIXEL = -1  # the second end of a queue entry that stands for a late pixel
    STEP = -2  # the same, for one that only WS-Parents counts
    AHEAD = 32
    FIRST_STEP = 1 << 30  # the step of the origin, with room for outliers on both sides


# What each attribute keeps for a component of the flooded graph. `bottom` is its lowest weight,
# `surface` the weight of its last saddle, and `before` its value just below that or below `step`.
cdef struct Area:
    int32_t area
    float surface
    int32_t before

cdef struct Dynamics:
    float bottom

cdef struct Volume:
    double heights  # the sum over its pixels of their lowest weight less the bottom
    int32_t area
    float bottom
    float surface
    float before

cdef struct Parents:
    float bottom
    int32_t nodes  # the nodes of its min-tree that are not minima
    uint32_t step  # the rounded weight of the topmost node
    int32_t before

# What becomes of a basin's minimum: at `weight` it meets the stronger one of basin `absorber`.
# While the basin is a component's root, `strongest` is the basin whose minimum is left in that.
cdef struct Fate:
    float extinction
    float weight
    int32_t absorber
    int32_t strongest

ctypedef fused Component:
    Area
    Dynamics
    Volume
    Parents

ctypedef fused Sized:
    Area
    Volume

ATTRIBUTES = {"area": AREA, "dynamics": DYNAMICS, "volume": VOLUME, "parents": PARENTS}
#: Python holds a component as a row of this many uint32.
WORDS = {
    "area": sizeof(Area) // 4,
    "dynamics": sizeof(Dynamics) // 4,
    "volume": sizeof(Volume) // 4,
    "parents": sizeof(Parents) // 4,
}


# How WS-Parents rounds weights. A scale of 0 keeps them exact.
cdef struct Steps:
    double origin
    double scale


# One band of the image. `low` is each pixel's lowest weight, and `base` its first basin's number.
cdef struct Band:
    Py_ssize_t n_pixels
    const int32_t* labels
    const float* low
    Py_ssize_t n_basins
    const float* bottoms
    const float* spills
    int32_t base


cdef inline uint32_t _step(Steps steps, float weight) noexcept nogil:
    if steps.scale == 0:
        return to_key(weight)
    cdef double step = (weight - steps.origin) * steps.scale + (FIRST_STEP + 0.5)
    return <int32_t>min(max(step, 0.0), 2.0 * FIRST_STEP - 1)


cdef inline uint32_t _count_bits(uint32_t bits) noexcept nogil:
    bits -= bits >> 1 & 0x55555555U
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24


def find_spills(
    const float[:, ::1] values,
    const int32_t[:, ::1] directions,
    Py_ssize_t start,
    const int32_t[::1] labels,
    const uint32_t[:, ::1] saddles,
    uint32_t base,
    float[::1] spills,
    float[::1] low,
):
    """Write the weight at which each basin of a band spills, and each pixel's lowest weight."""
    cdef Grid grid = grid_of(values, directions)
    cdef Py_ssize_t count = labels.shape[0], i, d, offset, basin
    cdef const float* weights
    with nogil:
        for i in range(spills.shape[0]):
            spills[i] = INFINITY
        for i in range(saddles.shape[0]):
            for d in range(1, 3):
                basin = saddles[i, d] - base
                if basin < spills.shape[0]:
                    spills[basin] = min(spills[basin], to_weight(saddles[i, 0]))
        for d in range(grid.n_directions):  # the edges that come in from earlier bands
            weights, offset = plane_of(&grid, d), offset_of(&grid, d)
            for i in range(max(offset - start, 0), min(offset, count)):
                if labels[i] >= 0:
                    spills[labels[i]] = min(spills[labels[i]], weights[start + i - offset])
        descend(&grid, start, count, &low[0], NULL)


cdef Py_ssize_t _fill_with_pixels(Band band, Sized* components, Edge* late) noexcept nogil:
    cdef Py_ssize_t i, n_late = 0
    cdef int32_t basin, early
    cdef float weight
    for i in range(band.n_basins):
        components[i].area, components[i].surface, components[i].before = 0, band.bottoms[i], 0
        if Sized is Volume:
            components[i].heights, components[i].bottom = 0, band.bottoms[i]
    for i in range(band.n_pixels):
        weight, basin = band.low[i], band.labels[i]
        if weight == INFINITY:
            continue
        early = weight < band.spills[basin]
        components[basin].area += early
        if Sized is Volume:
            components[basin].heights += early * (<double>weight - components[basin].bottom)
        late[n_late] = Edge(to_key(weight), band.base + basin, PIXEL)
        n_late += 1 - early
    return n_late


cdef Py_ssize_t _fill_with_steps(
    Band band, Steps steps, bint late_are_listed, Parents* components, uint32_t* rounded, Edge* late
) noexcept nogil:
    """Of a basin's pixels on one step, only one matters, and none on the step of its spill.

    Until the last loop, `nodes` has a bit for each of the first 32 steps that the basin has pixels
    on, and `before` is the step of its spill, counted likewise. Higher pixels are all listed.
    """
    cdef Py_ssize_t i, n_late = 0
    cdef Parents* component
    cdef uint32_t bottom, rise, bit, reached
    for i in range(band.n_basins):
        bottom = _step(steps, band.bottoms[i])
        rise = _step(steps, band.spills[i]) - bottom
        components[i] = Parents(band.bottoms[i], 1, bottom, min(rise, 31U))
    for i in range(band.n_pixels):  # vectorised
        rounded[i] = _step(steps, band.low[i])
    for i in range(band.n_pixels):
        if band.low[i] == INFINITY:
            continue
        component = &components[band.labels[i]]
        rise, reached = rounded[i] - component.step, component.nodes
        bit = <uint32_t>(rise < 32) << (rise & 31)
        component.nodes = reached | bit
        late[n_late].u = i
        if late_are_listed:
            n_late += (rise >= 32) & (band.low[i] < band.spills[band.labels[i]])
        else:
            n_late += (rise > <uint32_t>component.before) & ((reached & bit) == 0)
    for i in range(n_late):
        late[i] = Edge(to_key(band.low[late[i].u]), band.base + band.labels[late[i].u], STEP)
    for i in range(band.n_basins):
        component = &components[i]
        reached = component.nodes & ((2U << component.before) - 1)
        component.step += floor_log2(reached)
        component.nodes = _count_bits(reached) - 1
        component.before = max(component.nodes, 1)
    return n_late


def fill_basins(
    int attribute,
    const int32_t[::1] labels,
    const float[::1] low,
    const float[::1] bottoms,
    const float[::1] spills,
    int32_t base,
    Steps steps,
    bint late_are_listed,
    uint32_t[:, ::1] component_space,
    uint32_t[::1] scratch,
    uint32_t[:, ::1] out,
):
    """Fill each basin of a band until it spills. Write the late pixels, and return their count.

    With `late_are_listed`, those that area and volume need are in the queue already.
    """
    cdef Band band = Band(
        labels.shape[0], &labels[0], &low[0], bottoms.shape[0], &bottoms[0], &spills[0], base
    )
    cdef void* components = &component_space[base, 0]
    cdef Edge* late = <Edge*>&out[0, 0]
    cdef Py_ssize_t n_late = 0, i
    with nogil:
        if attribute == PARENTS:
            n_late = _fill_with_steps(
                band, steps, late_are_listed, <Parents*>components, &scratch[0], late
            )
        elif attribute == AREA:
            n_late = _fill_with_pixels(band, <Area*>components, late)
        elif attribute == VOLUME:
            n_late = _fill_with_pixels(band, <Volume*>components, late)
        else:
            for i in range(band.n_basins):
                (<Dynamics*>components)[i].bottom = bottoms[i]
    return 0 if late_are_listed and attribute != PARENTS else n_late


def find_roots(const uint32_t[:, ::1] queue, int32_t[::1] node_space, int32_t[:, ::1] roots):
    """Merge along a stretch of the queue. Write the root that remains, and the one that it absorbs.

    For a late pixel, or a saddle that closes a cycle, these are the same.
    """
    cdef const Edge* entries = <const Edge*>&queue[0, 0]
    cdef int32_t* nodes = &node_space[0]
    cdef int32_t* out = &roots[0, 0]
    cdef Py_ssize_t count = queue.shape[0], i
    cdef int32_t larger
    cdef Pair pair
    cdef Pair ring[RING]
    with nogil:
        start_climbs(entries, count, ring)
        for i in range(count):
            pair = roots_of(nodes, entries, i, count, ring)
            larger = unite(nodes, pair, 0)
            out[2 * i], out[2 * i + 1] = larger, pair.a ^ pair.b ^ larger


# Each `_extinguish` measures two components just below the weight at which they meet, lets the
# first absorb the other, and returns the smaller value. One that already met others at this
# weight is worth the most of its parts. One whose bottom is at this weight holds no minimum, and
# is worth 0.


cdef inline float _extinguish_area(Area* a, const Area* b, float weight) noexcept nogil:
    cdef int32_t first = pick(a.surface == weight, a.before, a.area)
    cdef int32_t second = pick(b.surface == weight, b.before, b.area)
    a[0] = Area(a.area + b.area, weight, max(first, second))
    return min(first, second)


cdef inline float _extinguish_dynamics(Dynamics* a, const Dynamics* b, float weight) noexcept nogil:
    cdef float higher = max(a.bottom, b.bottom)
    a.bottom = min(a.bottom, b.bottom)
    return min(<double>weight - higher, FLT_MAX)


cdef inline float _volume(const Volume* component, float weight) noexcept nogil:
    if component.surface == weight:
        return component.before
    return min(component.area * (<double>weight - component.bottom) - component.heights, FLT_MAX)


cdef inline float _extinguish_volume(Volume* a, const Volume* b, float weight) noexcept nogil:
    cdef float first = _volume(a, weight), second = _volume(b, weight)
    cdef float bottom = min(a.bottom, b.bottom)
    cdef double heights = (
        a.heights
        + b.heights
        + a.area * (<double>a.bottom - bottom)
        + b.area * (<double>b.bottom - bottom)
    )
    a[0] = Volume(heights, a.area + b.area, bottom, weight, max(first, second))
    return min(first, second)


cdef inline int32_t _parents(const Parents* component, uint32_t step) noexcept nogil:
    return pick(component.step == step, component.before, 1 + component.nodes)


cdef inline float _extinguish_parents(
    Parents* a, const Parents* b, float weight, uint32_t step
) noexcept nogil:
    cdef int32_t first = _parents(a, step), second = _parents(b, step)
    cdef int32_t level_a = a.step == step, level_b = b.step == step
    cdef bint holds_no_minimum = max(a.bottom, b.bottom) == weight
    # Top nodes at this step become one, which is a minimum only if both were.
    a.nodes += (
        b.nodes
        - (level_a & (a.nodes > 0))
        - (level_b & (b.nodes > 0))
        + 1 - (level_a & level_b & (a.nodes + b.nodes == 0))
    )
    a.bottom, a.step, a.before = min(a.bottom, b.bottom), step, max(first, second)
    return pick(holds_no_minimum, 0, min(first, second))


cdef inline float _worth(const Component* component, float weight, Steps steps) noexcept nogil:
    """The value that `_extinguish` compares, just below a weight."""
    if Component is Area:
        return pick(component.surface == weight, component.before, component.area)
    elif Component is Dynamics:
        return -component.bottom
    elif Component is Volume:
        return _volume(component, weight)
    else:
        return 0 if component.bottom == weight else _parents(component, _step(steps, weight))


cdef inline void _note_fate(
    Fate* fates, int32_t root, int32_t other, bint root_wins, float value, float weight
) noexcept nogil:
    cdef int32_t winner = fates[root if root_wins else other].strongest
    cdef Fate* loser = &fates[fates[other if root_wins else root].strongest]
    loser.extinction, loser.weight, loser.absorber = value, weight, winner
    fates[root].strongest = winner


cdef inline void _fetch(Component* component) noexcept nogil:
    prefetch(component)
    if Component is Area or Component is Volume:
        prefetch(&component.before)  # may lie in the next cache line


cdef Py_ssize_t _flood(
    const Edge* entries,
    const int32_t* roots,
    Py_ssize_t count,
    Component* components,
    Steps steps,
    Edge* saddles,
    Fate* fates,
) noexcept nogil:
    cdef Py_ssize_t i, n_out = 0
    cdef Component* a
    cdef Component* b
    cdef Edge entry
    cdef uint32_t step
    cdef float weight, value
    cdef bint a_wins = False
    for i in range(count):
        if i + AHEAD < count:
            _fetch(&components[roots[2 * (i + AHEAD)]])
            _fetch(&components[roots[2 * (i + AHEAD) + 1]])
        entry, a, b = entries[i], &components[roots[2 * i]], &components[roots[2 * i + 1]]
        weight = to_weight(entry.key)
        if a != b:
            if fates != NULL:
                a_wins = _worth(a, weight, steps) >= _worth(b, weight, steps)
            if Component is Area:
                value = _extinguish_area(a, b, weight)
            elif Component is Dynamics:
                value = _extinguish_dynamics(a, b, weight)
            elif Component is Volume:
                value = _extinguish_volume(a, b, weight)
            else:
                value = _extinguish_parents(a, b, weight, _step(steps, weight))
            saddles[n_out] = Edge(to_key(value), entry.u, entry.v)
            n_out += 1
            if fates != NULL:
                _note_fate(fates, roots[2 * i], roots[2 * i + 1], a_wins, value, weight)
        elif Component is Area:
            a.area += entry.v == PIXEL
        elif Component is Volume:
            a.area += entry.v == PIXEL
            a.heights += (entry.v == PIXEL) * (<double>weight - a.bottom)
        elif Component is Parents:
            if entry.v < 0:
                step = _step(steps, weight)
                a.before = _parents(a, step)
                a.nodes += step != a.step
                a.step = step
    return n_out


def flood(
    int attribute,
    const uint32_t[:, ::1] queue,
    const int32_t[:, ::1] root_pairs,
    uint32_t[:, ::1] component_space,
    Steps steps,
    uint32_t[:, ::1] out,
    uint32_t[:, ::1] fate_space=None,
):
    """Go through a stretch of the queue, in which saddles come before pixels of their weight.

    Each saddle that joins two components goes into `out`, keyed by the smaller value of the
    attribute. Returns their count. `fate_space` has a Fate for each basin, if they are wanted.
    """
    cdef const Edge* entries = <const Edge*>&queue[0, 0]
    cdef const int32_t* roots = &root_pairs[0, 0]
    cdef void* components = &component_space[0, 0]
    cdef Edge* saddles = <Edge*>&out[0, 0]
    cdef Fate* fates = NULL if fate_space is None else <Fate*>&fate_space[0, 0]
    cdef Py_ssize_t count = queue.shape[0]
    with nogil:
        if attribute == AREA:
            count = _flood(entries, roots, count, <Area*>components, steps, saddles, fates)
        elif attribute == DYNAMICS:
            count = _flood(entries, roots, count, <Dynamics*>components, steps, saddles, fates)
        elif attribute == VOLUME:
            count = _flood(entries, roots, count, <Volume*>components, steps, saddles, fates)
        else:
            count = _flood(entries, roots, count, <Parents*>components, steps, saddles, fates)
    return count

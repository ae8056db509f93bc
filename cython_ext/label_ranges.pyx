"""Algorithm 1 on a hierarchy whose regions are ranges of leaves.

A marked leaf takes the widest region that holds no rival marker. That region ends at the first
join levels as high as the one where it would meet its nearest rival on either side. So the
cost follows the number of marked leaves, not the size or depth of the tree.
"""

from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int32_t, int64_t


cdef enum:
    FAN_BITS = 4
    FAN = 1 << FAN_BITS
    MAX_TIERS = 16

FAN_OUT = FAN


# Tier 0 is the join levels. Each entry of a higher tier is the largest of FAN entries below it.
cdef struct Tiers:
    const float* rows[MAX_TIERS]


def fill_tier(const float[::1] below, float[::1] above):
    """The largest of each FAN entries."""
    cdef Py_ssize_t i, j
    cdef float largest
    with nogil:
        for i in range(above.shape[0]):
            largest = -INFINITY
            for j in range(i * FAN, min((i + 1) * FAN, below.shape[0])):
                largest = max(largest, below[j])
            above[i] = largest


cdef float _largest(const Tiers* tiers, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """The largest of the join levels from `start` up to `stop`."""
    cdef float largest = -INFINITY
    cdef Py_ssize_t tier = 0, i
    while stop - start > 2 * FAN:
        for i in range(start, (start + FAN - 1) & -FAN):
            largest = max(largest, tiers.rows[tier][i])
        for i in range(stop & -FAN, stop):
            largest = max(largest, tiers.rows[tier][i])
        start, stop, tier = (start + FAN - 1) >> FAN_BITS, stop >> FAN_BITS, tier + 1
    for i in range(start, stop):
        largest = max(largest, tiers.rows[tier][i])
    return largest


cdef Py_ssize_t _next_at_least(
    const Tiers* tiers, Py_ssize_t index, float level, int direction
) noexcept nogil:
    """Where the join levels first reach `level`, going either way from `index`.

    The infinite levels at both ends stop the search.
    """
    cdef Py_ssize_t tier = 0, entry = 0 if direction > 0 else FAN - 1
    while tiers.rows[tier][index] < level:
        index += direction
        if index & (FAN - 1) == entry:
            index, tier = index >> FAN_BITS, tier + 1
    while tier:
        index, tier = index * FAN + entry, tier - 1
        while tiers.rows[tier][index] < level:
            index += direction
    return index


cdef Tiers _tiers(
    const float[::1] join_levels, const float[::1] upper, const int64_t[::1] tier_starts
):
    cdef Tiers tiers
    cdef Py_ssize_t tier
    tiers.rows[0] = &join_levels[0]
    for tier in range(tier_starts.shape[0]):
        tiers.rows[tier + 1] = &upper[tier_starts[tier]]
    return tiers


def levels_between(
    const float[::1] join_levels,
    const float[::1] upper,
    const int64_t[::1] tier_starts,
    const int32_t[:, ::1] pairs,
    float[::1] out,
):
    """Write the level at which each sorted pair of leaves joins, or -infinity for one leaf."""
    cdef Tiers tiers = _tiers(join_levels, upper, tier_starts)
    cdef Py_ssize_t i
    with nogil:
        for i in range(pairs.shape[0]):
            out[i] = _largest(&tiers, pairs[i, 0], pairs[i, 1])


def regions_below(
    const float[::1] join_levels,
    const float[::1] upper,
    const int64_t[::1] tier_starts,
    const int32_t[::1] leaves,
    const float[::1] levels,
    int32_t[:, ::1] out,
):
    """Write the first and the last leaf of the widest region around each leaf below its level."""
    cdef Tiers tiers = _tiers(join_levels, upper, tier_starts)
    cdef Py_ssize_t i
    with nogil:
        for i in range(leaves.shape[0]):
            out[i, 0] = _next_at_least(&tiers, leaves[i] - 1, levels[i], -1) + 1
            out[i, 1] = _next_at_least(&tiers, leaves[i], levels[i], 1)


def list_chain(
    const float[::1] join_levels,
    const float[::1] upper,
    const int64_t[::1] tier_starts,
    int32_t leaf,
    int32_t[:, ::1] out,
):
    """Write the first and the last leaf of each region around a leaf, and return how many."""
    cdef Tiers tiers = _tiers(join_levels, upper, tier_starts)
    cdef Py_ssize_t count = 0, before = leaf - 1, last = leaf
    cdef float level
    with nogil:
        while True:
            out[count, 0], out[count, 1] = before + 1, last
            count += 1
            level = min(join_levels[before], join_levels[last])
            if level == INFINITY:
                break
            level = nextafterf(level, INFINITY)
            before = _next_at_least(&tiers, before, level, -1)
            last = _next_at_least(&tiers, last, level, 1)
    return count


def label_ranges(
    const float[::1] join_levels,
    const float[::1] upper,
    const int64_t[::1] tier_starts,
    const int32_t[::1] marked,
    const int32_t[::1] owners,
    const int32_t[::1] blocked,
    int32_t[:, ::1] out,
):
    """Write the objects' ranges as first leaf, leaf after the last, and owner; return how many.

    `marked` and `blocked` are sorted leaves, and a leaf is listed once for each of its owners.
    Owners below 2, and leaves that are blocked or shared, get no range.
    """
    cdef Tiers tiers = _tiers(join_levels, upper, tier_starts)
    cdef Py_ssize_t count = marked.shape[0], n_out = 0, i = 0, end = 0, block = 0
    cdef int32_t leaf, owner, left = 0, right = 0, first, stop, beyond = join_levels.shape[0]
    cdef float level
    with nogil:
        while i < count:
            leaf, owner = marked[i], owners[i]
            if owner < 2:
                i += 1
                continue
            if i >= end:  # a new run of one owner, between two rivals
                left, end = marked[i - 1] if i else 0, i
                while end < count and owners[end] == owner:
                    end += 1
            right = marked[end] if end < count else beyond
            while block < blocked.shape[0] and blocked[block] < leaf:
                left = max(left, blocked[block])
                block += 1
            if block < blocked.shape[0]:
                right = min(right, blocked[block])
            if left == leaf or right == leaf:
                i += 1
                continue
            level = min(_largest(&tiers, left, leaf), _largest(&tiers, leaf, right))
            first = _next_at_least(&tiers, leaf - 1, level, -1) + 1
            stop = _next_at_least(&tiers, leaf, level, 1) + 1
            out[n_out, 0], out[n_out, 1], out[n_out, 2] = first, stop, owner
            n_out += 1
            while i < count and marked[i] < stop:
                i += 1
    return n_out


def fill_ranges(const int32_t[:, ::1] ranges, int32_t[::1] table):
    """Write each range's owner over its leaves."""
    cdef Py_ssize_t i, leaf
    with nogil:
        for i in range(ranges.shape[0]):
            for leaf in range(ranges[i, 0], ranges[i, 1]):
                table[leaf] = ranges[i, 2]


cdef inline int32_t _owner_at(
    const int32_t[:, ::1] ranges, Py_ssize_t* index, int32_t leaf, int32_t* stop
) noexcept nogil:
    """The owner of `leaf` or 0, moving `index` on, and lowering `stop` to where that changes."""
    while index[0] < ranges.shape[0] and ranges[index[0], 1] <= leaf:
        index[0] += 1
    if index[0] == ranges.shape[0]:
        return 0
    if ranges[index[0], 0] > leaf:
        stop[0] = min(stop[0], ranges[index[0], 0])
        return 0
    stop[0] = min(stop[0], ranges[index[0], 1])
    return ranges[index[0], 2]


def compare_ranges(
    const int32_t[:, ::1] old, const int32_t[:, ::1] new, int32_t beyond, int32_t[:, ::1] out
):
    """Write the ranges whose owner differs, with the new owner or 0; return how many."""
    cdef Py_ssize_t in_old = 0, in_new = 0, n_out = 0
    cdef int32_t leaf = 1, stop, before, after
    with nogil:
        while leaf < beyond:
            stop = beyond
            before = _owner_at(old, &in_old, leaf, &stop)
            after = _owner_at(new, &in_new, leaf, &stop)
            if before != after:
                out[n_out, 0], out[n_out, 1], out[n_out, 2] = leaf, stop, after
                n_out += 1
            leaf = stop
    return n_out

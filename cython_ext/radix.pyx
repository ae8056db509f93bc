"""A stable radix sort of edges: one pass into buckets, then two in cache for each bucket."""

from edges cimport Edge, to_key, to_weight
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset


cdef enum:
    DIGIT_BITS = 10
    DIGITS = 1 << DIGIT_BITS
    BUCKET_SHIFT = 2 * DIGIT_BITS
    FEW = 48

BUCKETS = 1 << (32 - BUCKET_SHIFT)


def key_of(float weight):
    """The integer that a weight sorts by."""
    return to_key(weight)


def weight_of(uint32_t key):
    """The weight that a key stands for."""
    return to_weight(key)


def count_buckets(const uint32_t[:, ::1] edges, int64_t[::1] counts):
    """Add up how many of the edges fall in each bucket."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(edges.shape[0]):
            counts[edges[i, 0] >> BUCKET_SHIFT] += 1


def fill_buckets(const uint32_t[:, ::1] edges, int64_t[::1] cursors, uint32_t[:, ::1] out):
    """Copy each edge to its bucket's cursor, and advance that."""
    cdef const Edge* source = <const Edge*>&edges[0, 0]
    cdef Edge* target = <Edge*>&out[0, 0]
    cdef int64_t* cursor = &cursors[0]
    cdef Py_ssize_t i
    cdef uint32_t bucket
    with nogil:
        for i in range(edges.shape[0]):
            bucket = source[i].key >> BUCKET_SHIFT
            target[cursor[bucket]] = source[i]
            cursor[bucket] += 1


cdef void _insertion_sort(Edge* edges, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Edge edge
    for i in range(1, count):
        edge, j = edges[i], i
        while j and edges[j - 1].key > edge.key:
            edges[j] = edges[j - 1]
            j -= 1
        edges[j] = edge


cdef void _sort_bucket(Edge* edges, Edge* spare, Py_ssize_t count) noexcept nogil:
    cdef uint32_t cursors[2][DIGITS]
    cdef uint32_t* cursor
    cdef uint32_t digit, total, varying = 0
    cdef Edge* source = edges
    cdef Py_ssize_t i
    cdef int place, shift
    for i in range(count):  # vectorised
        varying |= edges[i].key ^ edges[0].key
    if not varying:
        return
    memset(cursors, 0, sizeof(cursors))
    for i in range(count):
        cursors[0][edges[i].key & (DIGITS - 1)] += 1
        cursors[1][edges[i].key >> DIGIT_BITS & (DIGITS - 1)] += 1
    for place in range(2):
        shift, cursor, total = place * DIGIT_BITS, cursors[place], 0
        if not varying >> shift & (DIGITS - 1):
            continue
        for i in range(DIGITS):
            cursor[i], total = total, total + cursor[i]
        for i in range(count):
            digit = source[i].key >> shift & (DIGITS - 1)
            spare[cursor[digit]] = source[i]
            cursor[digit] += 1
        source, spare = spare, source
    if source != edges:
        memcpy(edges, source, count * sizeof(Edge))


def sort_buckets(uint32_t[:, ::1] edges, const int64_t[::1] bounds, uint32_t[:, ::1] spare):
    """Sort the edges between each two bounds. `spare` has room for the largest bucket."""
    cdef Py_ssize_t bucket, count
    with nogil:
        for bucket in range(bounds.shape[0] - 1):
            count = bounds[bucket + 1] - bounds[bucket]
            if count > FEW:
                _sort_bucket(<Edge*>&edges[bounds[bucket], 0], <Edge*>&spare[0, 0], count)
            elif count:
                _insertion_sort(<Edge*>&edges[bounds[bucket], 0], count)

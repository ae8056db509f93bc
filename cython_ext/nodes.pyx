"""A hierarchy as an array of parents, in which each node comes before its parent."""

from edges cimport Edge, prefetch, to_key
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from unions cimport find

ctypedef fused value_t:
    uint8_t
    uint16_t
    int32_t
    int64_t
    float
    double

ctypedef fused total_t:
    int32_t
    int64_t
    double


cdef enum:
    SUM, MIN, MAX

cdef enum:
    AHEAD = 32
    SHORT = 4
    BLOCK = 768
    APART = 24
    MAX_AXES = 64  # as in NumPy

# Row i * step of some values is folded into row `targets[i]` of the totals.
cdef struct Rows:
    const int32_t* targets
    Py_ssize_t count
    Py_ssize_t step
    bint in_order

FOLDS = {"sum": SUM, "min": MIN, "max": MAX}


def link_nodes(
    const float[::1] join_levels,
    const int32_t[::1] merges,
    int32_t[::1] above,
    int32_t[::1] stack,
    int32_t[::1] parents,
    double[::1] altitudes,
):
    """Make one node of the merges that meet at one level, and return the number of nodes.

    Until it has its number, a node goes by the index of its first join level. `above` starts as
    zeros, and gets that index for the parent of each leaf and then of each such node.
    """
    cdef int32_t n_leaves = merges.shape[0] + 1, count = n_leaves, depth = 0, child, index, i
    cdef int32_t* numbers = &stack[0]
    with nogil:
        for index in range(1, n_leaves + 1):
            child = index - 1
            while depth and (
                index == n_leaves or join_levels[stack[depth - 1]] < join_levels[index]
            ):
                depth -= 1
                above[child], child = stack[depth], n_leaves + stack[depth]
            if not depth or join_levels[stack[depth - 1]] > join_levels[index]:
                stack[depth] = index
                depth += 1
            above[child] = stack[depth - 1]
        for i in range(n_leaves - 1):
            index = merges[i]
            numbers[index], altitudes[count] = count, join_levels[index]
            parents[count] = above[n_leaves + index]
            count += parents[count] > 0
        numbers[n_leaves] = count - 1  # the root is its own parent
        for i in range(count):
            parents[i] = numbers[above[i] if i < n_leaves else parents[i]]
    return count


cdef inline total_t _folded(total_t total, total_t value, int how) noexcept nogil:
    """MIN and MAX pass over NaN: a test for it would bring a branch into the loops."""
    if how == SUM:
        return total + value
    if how == MIN:
        return value if value < total else total
    return value if value > total else total


cdef inline void _fold_row(
    total_t* totals, const value_t* values, Py_ssize_t width, int how
) noexcept nogil:
    """Short rows are read whole before they are written, so that they can be vectors."""
    cdef total_t row[SHORT]
    cdef Py_ssize_t c
    if width > SHORT:
        for c in range(width):
            totals[c] = _folded(totals[c], <total_t>values[c], how)
        return
    for c in range(width):
        row[c] = _folded(totals[c], <total_t>values[c], how)
    for c in range(width):
        totals[c] = row[c]


cdef inline void _fold_rows(
    Rows rows, const value_t* values, Py_ssize_t width, int how, total_t* totals
) noexcept nogil:
    """Neighbours often share a target and would wait for each other, so they are taken apart."""
    cdef const int32_t* targets = rows.targets
    cdef Py_ssize_t start = 0, ahead, i, j, k, step = width * rows.step
    while not rows.in_order and start + 2 * BLOCK <= rows.count:
        for k in range(APART):
            ahead = start + BLOCK + k * (BLOCK // APART)
            for j in range(0, BLOCK // APART * step, 8):
                prefetch(values + ahead * step + j)
            for j in range(BLOCK // APART):
                prefetch(totals + targets[ahead + j] * width)
                i = start + j * APART + k
                _fold_row(totals + targets[i] * width, values + i * step, width, how)
        start += BLOCK
    for i in range(start, rows.count):
        prefetch(totals + targets[min(i + AHEAD, rows.count - 1)] * width)
        _fold_row(totals + targets[i] * width, values + i * step, width, how)


cdef inline void _fold(
    Rows rows, const value_t* values, Py_ssize_t width, int how, total_t* totals
) noexcept nogil:
    """Each common case compiles to a loop of its own."""
    if width == 1 and how == SUM:
        _fold_rows(rows, values, 1, SUM, totals)
    elif width == 1 and how == MIN:
        _fold_rows(rows, values, 1, MIN, totals)
    elif width == 1:
        _fold_rows(rows, values, 1, MAX, totals)
    elif width == 3 and how == SUM:
        _fold_rows(rows, values, 3, SUM, totals)
    elif width == 4 and how == MIN:
        _fold_rows(rows, values, 4, MIN, totals)
    else:
        _fold_rows(rows, values, width, how, totals)


def count_labels(const int32_t[::1] labels, int64_t[::1] counts):
    """Add each pixel to its label's count."""
    cdef Rows rows = Rows(&labels[0], labels.shape[0], 0, False)
    cdef int64_t one = 1
    with nogil:
        _fold_rows(rows, &one, 1, SUM, &counts[0])


def fold_pixels(
    const int32_t[::1] labels, const value_t[:, ::1] values, int how, double[:, ::1] totals
):
    """Fold each pixel's values into the row of its label."""
    cdef Rows rows = Rows(&labels[0], labels.shape[0], 1, False)
    with nogil:
        _fold(rows, &values[0, 0], values.shape[1], how, &totals[0, 0])


def fold_nodes(const int32_t[::1] parents, int how, total_t[:, ::1] totals):
    """Fold each node's row into its parent's, from the leaves up."""
    cdef Rows rows = Rows(&parents[0], parents.shape[0] - 1, 1, True)
    with nogil:
        _fold(rows, &totals[0, 0], totals.shape[1], how, &totals[0, 0])


def divide_rows(double[:, ::1] totals, const int64_t[::1] areas):
    """Turn sums into means."""
    cdef Py_ssize_t i, c, width = totals.shape[1]
    cdef double* row = &totals[0, 0]
    cdef double area
    with nogil:
        for i in range(totals.shape[0]):
            area = areas[i]
            for c in range(width):
                row[i * width + c] /= area


def add_ancestors(const int32_t[::1] parents, total_t[::1] totals):
    """Add each parent's value to its children's, from the root down."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(parents.shape[0] - 2, -1, -1):
            totals[i] += totals[parents[i]]


cdef inline void _bound_row(
    const int32_t* labels, int32_t count, const int32_t* row, Py_ssize_t ndim, int32_t* boxes
) noexcept nogil:
    cdef int32_t box[2 * MAX_AXES]
    cdef int32_t step[2 * MAX_AXES]
    cdef Py_ssize_t x, axis
    for axis in range(ndim):
        box[axis], box[ndim + axis] = row[axis], -1 - row[axis]
        step[axis], step[ndim + axis] = axis == ndim - 1, -(axis == ndim - 1)
    for x in range(count):
        _fold_row(boxes + 2 * ndim * labels[x], &box[0], 2 * ndim, MIN)
        _fold_row(&box[0], &step[0], 2 * ndim, SUM)


def bound_pixels(const int32_t[:, ::1] labels, const int32_t[:, ::1] rows, int32_t[:, ::1] boxes):
    """Widen each label's box, which holds its starts and then its stops with a minus sign.

    `rows` holds the coordinates of the first pixel in each row of `labels`.
    """
    cdef Py_ssize_t row
    cdef int32_t count = labels.shape[1]
    with nogil:
        for row in range(labels.shape[0]):
            if rows.shape[1] == 2:
                _bound_row(&labels[row, 0], count, &rows[row, 0], 2, &boxes[0, 0])
            else:
                _bound_row(&labels[row, 0], count, &rows[row, 0], rows.shape[1], &boxes[0, 0])


def find_sides(
    uint32_t[:, ::1] sorted_edges,
    const int32_t[::1] parents,
    const double[::1] altitudes,
    const double[::1] attribute,
    int32_t[::1] sets,
    int32_t[:, ::1] state,
    int32_t[:, ::1] sides,
):
    """Flood along the edges, which join leaves of the quasi-flat zones, numbered from 1.

    For an edge that joins two components, `sides` gets the node that each was just below the
    edge's weight. Any other edge keeps its -1. Of the nodes that have met at one weight, the one
    with the highest attribute stands for all. A set's `state` is its present node, and that one.
    """
    cdef const Edge* edges = <const Edge*>&sorted_edges[0, 0]
    cdef Py_ssize_t i, side
    cdef int32_t roots[2]
    cdef int32_t node = 0, larger
    with nogil:
        for i in range(sorted_edges.shape[0]):
            roots[0], roots[1] = find(&sets[0], edges[i].u), find(&sets[0], edges[i].v)
            if roots[0] == roots[1]:
                continue
            for side in range(2):
                node = state[roots[side], 0]
                if to_key(<float>altitudes[node]) == edges[i].key:
                    sides[i, side] = state[roots[side], 1]
                else:
                    sides[i, side], node = node, parents[node]
            side = sets[roots[1]] < sets[roots[0]]
            larger = roots[side]
            sets[larger] += sets[roots[1 - side]]
            sets[roots[1 - side]] = larger
            state[larger, 0] = node
            state[larger, 1] = sides[i, <int>(attribute[sides[i, 1]] > attribute[sides[i, 0]])]

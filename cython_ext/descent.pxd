# Steepest descent: each pixel's lowest edge.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t


cdef struct Grid:
    const float* values  # one plane of `size` weights for each direction
    Py_ssize_t size
    const int32_t* directions  # pairs of plane and flat offset, by falling offset
    Py_ssize_t n_directions


cdef inline Grid grid_of(const float[:, ::1] values, const int32_t[:, ::1] directions) noexcept:
    cdef Grid grid
    grid.values = &values[0, 0]
    grid.size = values.shape[1]
    grid.n_directions = directions.shape[0]
    grid.directions = &directions[0, 0] if grid.n_directions else NULL
    return grid


cdef inline const float* plane_of(const Grid* grid, Py_ssize_t d) noexcept nogil:
    return grid.values + grid.directions[2 * d] * grid.size


cdef inline int32_t offset_of(const Grid* grid, Py_ssize_t d) noexcept nogil:
    return grid.directions[2 * d + 1]


cdef inline void _keep_lower(
    const float* weights, int32_t offset, Py_ssize_t count, float* low, int32_t* step
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float weight, lowest
    for i in range(count):  # vectorised
        weight, lowest = weights[i], low[i]
        if step:
            step[i] ^= (step[i] ^ offset) & -<int32_t>(weight < lowest)
        low[i] = weight if weight < lowest else lowest


cdef inline void descend(
    const Grid* grid, Py_ssize_t start, Py_ssize_t count, float* low, int32_t* step
) noexcept nogil:
    """The weight and flat offset of the lowest edge of `count` pixels from `start`.

    Of equal edges the one that starts at the earlier pixel wins, so both ends of an edge rank
    it alike and the only cycles are pairs. A pixel with no edge gets infinity and 0.
    `step` may be NULL.
    """
    cdef Py_ssize_t done = 0, block, i, d, skip
    cdef int32_t offset
    while done < count:
        block = min(count - done, 2048)
        for i in range(block):
            low[i] = INFINITY
            if step:
                step[i] = 0
        for d in range(grid.n_directions):
            offset = offset_of(grid, d)
            skip = max(offset - start, 0)
            if skip < block:
                _keep_lower(
                    plane_of(grid, d) + start + skip - offset,
                    -offset, block - skip, low + skip, step + skip if step else NULL,
                )
        for d in range(grid.n_directions):
            _keep_lower(plane_of(grid, d) + start, offset_of(grid, d), block, low, step)
        done += block
        start += block
        low += block
        step = step + block if step else NULL

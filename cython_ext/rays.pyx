"""Walk straight lines through the leaves of a hierarchy, and note each boundary on the way."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_AXES = 64  # as in NumPy


def cast(
    const int32_t[::1] leaves,
    const float[:, ::1] weights,
    const int64_t[::1] shape,
    const int64_t[:, ::1] origins,
    const double[:, ::1] directions,
    int32_t[:, ::1] entered,
    float[:, ::1] crossed,
    int32_t[:, ::1] steps,
):
    """Fill a row for each ray: the leaves that it enters, over which weights, after how many steps.

    `weights` has a flat plane for each axis. A ray moves along one axis at a time, so each step
    is an edge. It ends where there is no edge, or when its row is full, and enters leaf 0 there.
    """
    cdef int ndim = shape.shape[0], axis, along
    cdef Py_ssize_t ray, count, pixel, beyond, walked
    cdef int64_t strides[MAX_AXES]
    cdef int64_t room[MAX_AXES]
    cdef double due[MAX_AXES]
    cdef double pace[MAX_AXES]
    cdef float weight
    with nogil:
        for ray in range(origins.shape[0]):
            pixel, beyond = 0, 1
            for axis in range(ndim - 1, -1, -1):
                pixel += origins[ray, axis] * beyond
                strides[axis], room[axis] = -beyond, origins[ray, axis]
                if directions[ray, axis] > 0:
                    strides[axis], room[axis] = beyond, shape[axis] - 1 - origins[ray, axis]
                pace[axis] = 1 / (fabs(directions[ray, axis]) + 1e-30)
                due[axis] = pace[axis] / 2
                beyond *= shape[axis]
            count = walked = 0
            while count < entered.shape[1] - 1:
                along = 0
                for axis in range(1, ndim):
                    if due[axis] < due[along]:
                        along = axis
                if room[along] == 0:
                    break
                beyond = pixel + strides[along]
                walked += 1
                if leaves[beyond] != leaves[pixel]:
                    weight = weights[along, min(pixel, beyond)]
                    if weight == INFINITY:
                        break
                    entered[ray, count], crossed[ray, count] = leaves[beyond], weight
                    steps[ray, count] = walked
                    count += 1
                pixel = beyond
                room[along] -= 1
                due[along] += pace[along]
            entered[ray, count], steps[ray, count] = 0, walked

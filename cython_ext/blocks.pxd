# A box of pixels in a grid of three axes. Images with fewer have leading axes of length 1.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t


ctypedef fused marker_t:
    uint8_t
    uint16_t
    uint32_t


cdef enum:
    BACKGROUND = 1


# Python passes these as ((z, y, x), (z, y, x)).
cdef struct Box:
    int32_t start[3]
    int32_t stop[3]


cdef inline Box to_box(object corners):
    cdef Box box
    cdef int axis
    for axis in range(3):
        box.start[axis], box.stop[axis] = corners[0][axis], corners[1][axis]
    return box


cdef inline Py_ssize_t volume(const Box* box) noexcept nogil:
    cdef Py_ssize_t depth = box.stop[0] - box.start[0]
    return depth * (box.stop[1] - box.start[1]) * (box.stop[2] - box.start[2])

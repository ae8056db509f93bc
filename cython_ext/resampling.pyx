"""The product of a small, banded matrix with some planes.

NumPy would hand it to BLAS, whose threads cost many times the work when the cores are busy.
"""


def mix_rows(const float[:, ::1] weights, const float[:, :, ::1] planes, float[:, :, ::1] out):
    """Add `weights @ plane` to `out`, for each plane."""
    cdef Py_ssize_t row, source, plane, column
    cdef float weight
    cdef const float* given
    cdef float* sums
    with nogil:
        for row in range(weights.shape[0]):
            for source in range(weights.shape[1]):
                weight = weights[row, source]
                if weight == 0:
                    continue
                for plane in range(planes.shape[0]):
                    given, sums = &planes[plane, source, 0], &out[plane, row, 0]
                    for column in range(planes.shape[2]):
                        sums[column] += weight * given[column]

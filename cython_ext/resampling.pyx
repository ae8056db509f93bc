"""Products of banded matrices with planes.

NumPy would hand them to BLAS, whose threads cost many times the work when the cores are busy.
"""

from libc.stdint cimport int32_t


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


def resize_rows(
    const float[:, ::1] plane,
    const int32_t[::1] starts,
    const float[:, ::1] taps,
    float[:, ::1] out,
):
    """Make each row of `out` the sum of the rows from its start on, weighted by its taps."""
    cdef Py_ssize_t row, tap, column
    cdef float weight
    cdef const float* given
    cdef float* sums
    with nogil:
        for row in range(out.shape[0]):
            sums = &out[row, 0]
            for column in range(out.shape[1]):
                sums[column] = 0
            for tap in range(taps.shape[1]):
                given, weight = &plane[starts[row] + tap, 0], taps[row, tap]
                for column in range(out.shape[1]):  # vectorised
                    sums[column] += weight * given[column]


def resize_columns(
    const float[:, ::1] plane,
    const int32_t[::1] starts,
    const float[:, ::1] taps,
    float[:, ::1] out,
):
    """As `resize_rows`, for the columns."""
    cdef Py_ssize_t row, column, block, lane, tap, n_taps = taps.shape[1]
    cdef const float* given
    cdef const float* weights
    cdef float sums[4]
    cdef float total
    with nogil:
        for row in range(out.shape[0]):
            for column in range(out.shape[1]):
                given, weights = &plane[row, starts[column]], &taps[column, 0]
                sums[:] = [0, 0, 0, 0]
                for block in range(n_taps // 4):
                    for lane in range(4):  # vectorised
                        sums[lane] += weights[4 * block + lane] * given[4 * block + lane]
                total = (sums[0] + sums[2]) + (sums[1] + sums[3])
                for tap in range(n_taps // 4 * 4, n_taps):
                    total += weights[tap] * given[tap]
                out[row, column] = total

"""One axis of the exact Euclidean distance transform.

The method is Felzenszwalb and Huttenlocher's, "Distance transforms of sampled functions" (2012).
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t


def spread_squares(
    const float[:, ::1] squares, double step, int32_t[::1] apexes, double[::1] starts,
    float[:, ::1] out,
):
    """Set out[line, i] to the least of squares[line, j] + (step * (i - j)) ** 2.

    That is the lower envelope of one parabola for each j. `apexes` and `starts` are scratch
    space as long as a line: the parabolas on the envelope, and where each takes over.
    """
    cdef Py_ssize_t line, i, j, top, at
    cdef double start, scale = step * step
    with nogil:
        for line in range(squares.shape[0]):
            top = -1
            for i in range(squares.shape[1]):
                if squares[line, i] == INFINITY:
                    continue
                start = -INFINITY
                while top >= 0:
                    j = apexes[top]
                    start = <double>squares[line, i] - squares[line, j]
                    start = (start / (scale * (i - j)) + i + j) / 2
                    if start > starts[top]:
                        break
                    top -= 1
                top += 1
                apexes[top], starts[top] = <int32_t>i, start
            if top < 0:
                out[line, :] = INFINITY
                continue
            at = 0
            for i in range(squares.shape[1]):
                while at < top and starts[at + 1] < i:
                    at += 1
                j = apexes[at]
                out[line, i] = <float>(squares[line, j] + scale * (i - j) * (i - j))

"""Sparse tables of the pixels that regions share with true regions."""

import numpy as np

from libc.stdint cimport int32_t


def tabulate(
    const int32_t[::1] rows,
    const int32_t[::1] columns,
    const int32_t[::1] counts,
    Py_ssize_t n_rows,
    Py_ssize_t n_columns,
):
    """Add up `counts` (1 each if None) by row and column, leaving out column 0.

    Returns where each row starts, and the column and the sum of each cell that is not empty.
    """
    cdef int32_t[::1] starts = np.zeros(n_rows + 1, np.int32)
    cdef int32_t[::1] cell_of = np.full(n_columns, -1, np.int32)
    cdef int32_t[::1] cell_columns = np.empty(rows.shape[0], np.int32)
    cdef int32_t[::1] sums = np.empty(rows.shape[0], np.int32)
    cdef int32_t[::1] ends = np.zeros(n_rows, np.int32)
    cdef Py_ssize_t i, row
    cdef int32_t column, at, total = 0, cells = 0
    cdef bint weighted = counts is not None
    with nogil:
        for i in range(rows.shape[0]):
            ends[rows[i]] += 1
        for row in range(n_rows):
            at = ends[row]
            ends[row] = total
            total += at
        for i in range(rows.shape[0]):
            at = ends[rows[i]]
            ends[rows[i]] = at + 1
            cell_columns[at] = columns[i]
            sums[at] = counts[i] if weighted else 1
        at = 0
        for row in range(n_rows):
            starts[row] = cells
            for i in range(at, ends[row]):
                column = cell_columns[i]
                if column == 0:
                    continue
                if cell_of[column] >= starts[row]:
                    sums[cell_of[column]] += sums[i]
                else:
                    cell_of[column] = cells
                    cell_columns[cells] = column
                    sums[cells] = sums[i]
                    cells += 1
            at = ends[row]
        starts[n_rows] = cells
    return (
        np.asarray(starts),
        np.asarray(cell_columns)[:cells].copy(),
        np.asarray(sums)[:cells].copy(),
    )

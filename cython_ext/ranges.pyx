"""Read a hierarchy whose regions are ranges of leaves: cuts and the binary tree."""

from libc.stdint cimport int32_t


def number_regions(const float[::1] join_levels, double level, int32_t[::1] table):
    """The label of each leaf after all merges up to `level`."""
    cdef Py_ssize_t leaf
    cdef int32_t label = 0
    with nogil:
        table[0] = 0
        for leaf in range(1, table.shape[0]):
            label += join_levels[leaf - 1] > level
            table[leaf] = label


def look_up(const int32_t[::1] table, const int32_t[::1] indices, int32_t[::1] out):
    """`table[indices]`, and 0 for a negative index."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(indices.shape[0]):
            out[i] = table[indices[i]] if indices[i] >= 0 else 0


def link_merges(
    const int32_t[::1] merges,
    int32_t[::1] node_at,
    int32_t[:, ::1] children,
    int32_t[::1] first,
    int32_t[::1] last,
):
    """Replay the merges. `node_at` holds the current node at both ends of each range."""
    cdef Py_ssize_t n_leaves = merges.shape[0] + 1, j, node
    cdef int32_t left, right
    with nogil:
        for node in range(n_leaves):
            first[node] = last[node] = node + 1
            node_at[node + 1] = node
        for j in range(merges.shape[0]):
            node, left, right = n_leaves + j, node_at[merges[j]], node_at[merges[j] + 1]
            children[j, 0], children[j, 1] = left, right
            first[node], last[node] = first[left], last[right]
            node_at[first[node]] = node_at[last[node]] = node

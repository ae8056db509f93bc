"""Thin boundaries, and match their pixels one to one with true ones.

Pictures are flattened and have an empty margin, so that no step from a boundary pixel leaves
them. A boundary is a list of pixels.
"""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

cdef enum:
    FREE = -1


def thin(
    const int32_t[::1] pixels, uint8_t[::1] picture, Py_ssize_t width, const uint8_t[::1] doomed
):
    """Draw `pixels` on `picture` and thin them there. Returns those that remain, in order.

    Bit s of doomed[neighbourhood] says whether a pixel goes in the passes of parity s. The
    neighbourhood has a bit for each neighbour, anticlockwise from the east.
    """
    cdef int32_t[::1] kept = np.array(pixels, np.int32)
    cdef int32_t[::1] gone = np.empty(pixels.shape[0], np.int32)
    cdef Py_ssize_t i, p, size = pixels.shape[0], n_kept, n_gone
    cdef int code, parity = 0, idle = 0
    with nogil:
        for i in range(size):
            picture[kept[i]] = 1
        while idle < 2:
            n_kept = n_gone = 0
            for i in range(size):
                p = kept[i]
                code = (
                    picture[p + 1] | picture[p - width + 1] << 1
                    | picture[p - width] << 2 | picture[p - width - 1] << 3
                    | picture[p - 1] << 4 | picture[p + width - 1] << 5
                    | picture[p + width] << 6 | picture[p + width + 1] << 7
                )
                code = doomed[code] >> parity & 1
                gone[n_gone] = kept[n_kept] = <int32_t>p
                n_gone += code
                n_kept += 1 - code
            for i in range(n_gone):
                picture[gone[i]] = 0
            size, parity = n_kept, 1 - parity
            idle = 0 if n_gone else idle + 1
    return np.asarray(kept)[:size]


cdef class Matching:
    """A largest matching between one true boundary and a found one that changes step by step.

    `truth` is sorted. The pixels within reach of p are p + lows[r] up to, but without,
    p + highs[r], for each row r of the disc; the rows come nearest first.
    """

    cdef const int32_t[::1] truth, lows, highs
    cdef int32_t[::1] before  # by pixel: the true pixels that precede it
    cdef int32_t[::1] partner  # by found pixel: an index into truth, or FREE
    cdef uint8_t[::1] near  # by pixel: whether a true pixel is within reach
    cdef int32_t[::1] suitor  # by true pixel: the found pixel that has it, or FREE
    cdef int32_t[::1] reached_from, queue
    cdef uint8_t[::1] seen
    cdef int32_t width

    def __init__(
        self,
        const int32_t[::1] truth,
        Py_ssize_t size,
        int32_t width,
        const int32_t[::1] lows,
        const int32_t[::1] highs,
    ):
        cdef Py_ssize_t i, row, p, done
        self.truth, self.width, self.lows, self.highs = truth, width, lows, highs
        self.before = np.repeat(
            np.arange(truth.shape[0] + 1, dtype=np.int32), np.diff(truth, prepend=-1, append=size)
        )
        self.partner = np.full(size, FREE, np.int32)
        self.near = np.zeros(size, np.uint8)
        self.suitor = np.full(truth.shape[0], FREE, np.int32)
        self.reached_from = np.empty(truth.shape[0], np.int32)
        self.queue = np.empty(truth.shape[0], np.int32)
        self.seen = np.zeros(truth.shape[0], np.uint8)
        with nogil:
            for row in range(lows.shape[0]):
                done = 0
                for i in range(truth.shape[0]):
                    for p in range(max(done, truth[i] + lows[row]), truth[i] + highs[row]):
                        self.near[p] = 1
                    done = truth[i] + highs[row]

    def update(self, const int32_t[::1] found, const uint8_t[::1] picture, uint8_t[::1] matched):
        """Match `found`, which `picture` shows, starting from the last matching.

        Sets matched[i] where found[i] has a partner, and returns the number of pairs.
        """
        cdef Py_ssize_t i, pairs = 0
        cdef int32_t p
        with nogil:
            for i in range(self.truth.shape[0]):
                self.seen[i] = 0
                p = self.suitor[i]
                if p != FREE and not picture[p]:
                    self.suitor[i] = self.partner[p] = FREE
            for i in range(found.shape[0]):
                p = found[i]
                if self.near[p] and self.partner[p] == FREE:
                    self.augment(p)
            for i in range(found.shape[0]):
                p = found[i]
                while p != FREE and self.near[p] and self.partner[p] == FREE:
                    p = self.displace(p)
            for i in range(found.shape[0]):
                if self.near[found[i]] and self.partner[found[i]] != FREE:
                    matched[i] = 1
                    pairs += 1
        return pairs

    cdef int augment(self, int32_t start) except -1 nogil:
        """Give `start` a partner if the others can make room, by the shortest chain of swaps.

        After a failure the true pixels that were seen stay marked: none leads to a free one.
        """
        cdef Py_ssize_t row, head = 0, tail = 0
        cdef int32_t p = start, t, free = FREE, given_up
        while True:
            for row in range(self.lows.shape[0]):
                for t in range(self.before[p + self.lows[row]], self.before[p + self.highs[row]]):
                    if self.suitor[t] == FREE:
                        if free == FREE or self.gap(p, t) < self.gap(p, free):
                            free = t
                    elif not self.seen[t]:
                        self.seen[t] = 1
                        self.reached_from[t] = p
                        self.queue[tail] = t
                        tail += 1
            if free != FREE:
                break
            if head == tail:
                return 0
            p = self.suitor[self.queue[head]]
            head += 1
        while True:
            given_up = self.partner[p]
            self.partner[p], self.suitor[free] = free, p
            if given_up == FREE:
                break
            free, p = given_up, self.reached_from[given_up]
        for head in range(tail):
            self.seen[self.queue[head]] = 0
        return 0

    cdef int32_t displace(self, int32_t p) except -2 nogil:
        """Let the spare pixel p take the partner of one that lies further from it.

        Returns the pixel that is now spare, or FREE if no pair gets shorter.
        """
        cdef Py_ssize_t row
        cdef int32_t t, best = FREE, spare, saving, most = 0
        for row in range(self.lows.shape[0]):
            for t in range(self.before[p + self.lows[row]], self.before[p + self.highs[row]]):
                saving = self.gap(self.suitor[t], t) - self.gap(p, t)
                if saving > most:
                    best, most = t, saving
        if best == FREE:
            return FREE
        spare = self.suitor[best]
        self.partner[spare], self.partner[p], self.suitor[best] = FREE, best, p
        return spare

    cdef inline int32_t gap(self, int32_t p, int32_t t) except -1 nogil:
        """The squared distance from pixel p to a true pixel within reach."""
        cdef int32_t apart = p - self.truth[t] if p > self.truth[t] else self.truth[t] - p
        cdef int32_t down = (apart + self.width // 2) // self.width
        cdef int32_t across = apart - down * self.width
        return down * down + across * across

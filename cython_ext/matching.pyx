"""Thin boundaries, and match their pixels one to one with true ones.

Pictures are flattened and have an empty margin, so that no step from a boundary pixel leaves
them. They hold a bit for each pixel, in rows of whole words. A boundary is a list of pixels.
A found pixel without a partner is spare, and a true one is free.
"""

import numpy as np

cimport cython
from edges cimport floor_log2, pick
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    FREE = -1
    UNREACHABLE = 1 << 30
    RUN = 8  # entries that are copied at once

LONGEST_ROW = 32


cdef inline bint _is_set(const uint64_t* picture, int32_t pixel) noexcept nogil:
    return picture[pixel >> 6] >> (pixel & 63) & 1


cdef inline uint64_t _bit(int32_t pixel) noexcept nogil:
    return <uint64_t>1 << (pixel & 63)


cdef inline uint64_t _east(const uint64_t* word) noexcept nogil:
    return word[0] >> 1 | word[1] << 63


cdef inline uint64_t _west(const uint64_t* word) noexcept nogil:
    return word[0] << 1 | (word - 1)[0] >> 63


cdef inline uint64_t _two_of(uint64_t a, uint64_t b, uint64_t c, uint64_t d) noexcept nogil:
    """Where at least two of the four are set."""
    return a & b | c & d | (a | b) & (c | d)


cdef inline uint64_t _deletable(const uint64_t* word, Py_ssize_t row, bint second) noexcept nogil:
    """The pixels of a word that a pass of Guo and Hall's algorithm A1 (1989) deletes."""
    cdef uint64_t e = _east(word), ne = _east(word - row), n = word[-row], nw = _west(word - row)
    cdef uint64_t w = _west(word), sw = _west(word + row), s = word[row], se = _east(word + row)
    cdef uint64_t a = ~e & (ne | n), b = ~n & (nw | w), c = ~w & (sw | s), d = ~s & (se | e)
    cdef uint64_t one_crossing = (a | b | c | d) & ~_two_of(a, b, c, d)
    cdef uint64_t no_end = (
        _two_of(e | ne, n | nw, w | sw, s | se) & _two_of(ne | n, nw | w, sw | s, se | e)
    )
    cdef uint64_t inner = (
        (e | ne) & (n | nw) & (w | sw) & (s | se) & (ne | n) & (nw | w) & (sw | s) & (se | e)
    )
    cdef uint64_t spared = (sw | s | ~nw) & w if second else (ne | n | ~se) & e
    return word[0] & one_crossing & no_end & ~inner & ~spared


def thin(const int32_t[::1] pixels, uint64_t[::1] picture, Py_ssize_t width):
    """Draw `pixels` on `picture` and thin them there. Returns those that remain, in order."""
    cdef int32_t[::1] kept = np.empty(pixels.shape[0], np.int32)
    cdef uint64_t[::1] deletable = np.empty(picture.shape[0], np.uint64)
    cdef uint64_t* words = &picture[0]
    cdef uint64_t changes
    cdef Py_ssize_t i, row = width // 64, end = picture.shape[0] - row - 1, count = 0
    cdef int idle = 0
    cdef bint second = False
    with nogil:
        for i in range(pixels.shape[0]):
            words[pixels[i] >> 6] |= _bit(pixels[i])
        while idle < 2:
            changes = 0
            for i in range(row + 1, end):
                deletable[i] = _deletable(words + i, row, second)
            for i in range(row + 1, end):
                words[i] ^= deletable[i]
                changes |= deletable[i]
            second, idle = not second, 0 if changes else idle + 1
        for i in range(pixels.shape[0]):
            kept[count] = pixels[i]
            count += _is_set(words, pixels[i])
    return np.asarray(kept)[:count]


@cython.final
cdef class Matching:
    """A largest matching between one true boundary and a found one that changes step by step.

    `truth` is sorted. The pixels within reach of p are p + lows[r] up to, but without,
    p + highs[r], for each row r of the disc. The rows come nearest first, and those longer than
    LONGEST_ROW in pieces.

    With `prefer_near`, pixels take the nearest partners that they can. Without, only the number
    of pairs has a meaning, and that is far quicker to find where boundaries are dense.
    """

    cdef const int32_t[::1] truth, lows, highs
    cdef int32_t[::1] before  # by pixel: the true pixels that precede it
    cdef int32_t[::1] partner  # by found pixel: an index into truth, or FREE
    cdef uint8_t[::1] near  # by pixel: whether a true pixel is within reach
    cdef int32_t[::1] taken_by  # by true pixel: the found pixel that has it, or FREE
    cdef int32_t[::1] reached_from, queue
    cdef uint64_t[::1] drawn, unseen  # pictures of true pixels
    cdef uint32_t[::1] masks, row_bits  # by row of the disc
    cdef int32_t[::1] row_starts, taken
    cdef int32_t[::1] swaps  # by true pixel: a lower bound on the swaps from it to a free one
    cdef int32_t[::1] offers, offered  # the swaps of the true pixels within reach, and which
    cdef uint64_t[::1] unreached  # a picture of found pixels
    cdef int32_t width
    cdef bint prefer_near

    def __init__(
        self,
        const int32_t[::1] truth,
        Py_ssize_t size,
        int32_t width,
        const int32_t[::1] lows,
        const int32_t[::1] highs,
        bint prefer_near,
    ):
        cdef Py_ssize_t i, row, p, done
        self.truth, self.width, self.lows, self.highs = truth, width, lows, highs
        self.before = np.repeat(
            np.arange(truth.shape[0] + 1, dtype=np.int32), np.diff(truth, prepend=-1, append=size)
        )
        self.partner = np.full(size, FREE, np.int32)
        self.near = np.zeros(size, np.uint8)
        self.taken_by = np.full(truth.shape[0], FREE, np.int32)
        self.reached_from = np.empty(truth.shape[0], np.int32)
        self.queue = np.empty(truth.shape[0], np.int32)
        self.drawn, self.unseen, self.unreached = np.zeros((3, size // 64), np.uint64)
        lengths = np.subtract(highs, lows, dtype=np.int64)
        self.masks = ((1 << lengths) - 1).astype(np.uint32)
        self.row_bits = np.empty(lows.shape[0], np.uint32)
        self.row_starts = np.empty(lows.shape[0], np.int32)
        self.swaps = np.zeros(truth.shape[0] + RUN, np.int32)
        self.offers, self.offered, self.taken = np.empty((3, lengths.sum() + RUN), np.int32)
        self.prefer_near = prefer_near
        with nogil:
            for i in range(truth.shape[0]):
                self.drawn[truth[i] >> 6] |= _bit(truth[i])
            for row in range(lows.shape[0]):
                done = 0
                for i in range(truth.shape[0]):
                    for p in range(max(done, truth[i] + lows[row]), truth[i] + highs[row]):
                        self.near[p] = 1
                    done = truth[i] + highs[row]

    def update(self, const int32_t[::1] found, const uint64_t[::1] picture, uint64_t[::1] matched):
        """Match `found`, which `picture` shows, starting from the last matching.

        Draws the pixels that have a partner on `matched`, and returns the number of pairs.
        """
        cdef int32_t[::1] spare = np.empty(found.shape[0], np.int32)
        cdef Py_ssize_t i, pairs = 0
        cdef int32_t p
        with nogil:
            self.unseen[:] = self.drawn
            for i in range(self.truth.shape[0]):
                p = self.taken_by[i]
                if p != FREE and not _is_set(&picture[0], p):
                    self.taken_by[i] = self.partner[p] = FREE
            if self.prefer_near:
                self.match_near(found)
            elif found.shape[0] > self.truth.shape[0] or not self.match_few(found, spare):
                self.match_many(picture, spare)
            for i in range(self.truth.shape[0]):
                p = self.taken_by[i]
                if p != FREE:
                    matched[p >> 6] |= _bit(p)
                    pairs += 1
        return pairs

    cdef Py_ssize_t take(self, uint64_t* picture, int32_t centre) except -1 nogil:
        """Move the picture's pixels within reach of `centre` to `taken`. Returns their count."""
        cdef const int32_t* lows = &self.lows[0]
        cdef const uint32_t* masks = &self.masks[0]
        cdef uint32_t* row_bits = &self.row_bits[0]
        cdef int32_t* row_starts = &self.row_starts[0]
        cdef Py_ssize_t row, n_rows = 0, count = 0
        cdef const uint64_t* word
        cdef uint32_t start, bits
        cdef int32_t p
        for row in range(self.lows.shape[0]):
            start = centre + lows[row]
            word = picture + (start >> 6)
            bits = masks[row] & (word[0] >> (start & 63) | word[1] << 1 << (~start & 63))
            row_bits[n_rows], row_starts[n_rows] = bits, start
            n_rows += bits != 0
        row = 0
        while row < n_rows:
            bits = row_bits[row]
            p = self.taken[count] = row_starts[row] + floor_log2(bits & (0 - bits))
            picture[p >> 6] ^= _bit(p)
            row_bits[row] = bits & (bits - 1)
            row += bits & (bits - 1) == 0
            count += 1
        return count

    cdef inline bint is_spare(self, int32_t p) except -1 nogil:
        return self.near[p] and self.partner[p] == FREE

    cdef int match_near(self, const int32_t[::1] found) except -1 nogil:
        """Make the matching a largest one, a pixel at a time, and then shorten its pairs."""
        cdef Py_ssize_t i
        cdef int32_t p
        for i in range(found.shape[0]):
            if self.is_spare(found[i]):
                self.augment(found[i], found.shape[0])
        for i in range(found.shape[0]):
            p = found[i]
            while p != FREE and self.is_spare(p):
                p = self.displace(p)
        return 0

    cdef bint match_few(self, const int32_t[::1] found, int32_t[::1] spare) except -1 nogil:
        """Try to make the matching a largest one without going through all of it.

        The swaps that were counted for the last boundary still show most pixels the way.
        """
        cdef Py_ssize_t i, count = 0, cost = 0, n_true = self.truth.shape[0]
        for i in range(found.shape[0]):
            if self.is_spare(found[i]):
                self.augment(found[i], 0)
                spare[count] = found[i]
                count += self.partner[found[i]] == FREE
        if not count:
            return True
        for i in range(n_true):
            self.swaps[i] = pick(self.taken_by[i] == FREE, 0, max(self.swaps[i], 1))
        self.advance(spare, count, min(32 * count, n_true // 16), False)
        for i in range(found.shape[0]):
            if self.is_spare(found[i]):
                cost += self.augment(found[i], found.shape[0]) * (self.partner[found[i]] != FREE)
                if cost > n_true // 2:
                    return False
        return True

    cdef Py_ssize_t augment(self, int32_t start, Py_ssize_t limit) except -1 nogil:
        """Give `start` a partner if the others can make room, by the shortest chain of swaps.

        After a failure the true pixels that were seen stay so: none leads to a free one.
        It gives up after trying `limit` others, and returns how many it tried.
        """
        cdef Py_ssize_t i, head = 0, tail = 0
        cdef int32_t p = start, t, free = FREE, given_up
        while True:
            for i in range(self.take(&self.unseen[0], p)):
                t = self.queue[tail] = self.before[self.taken[i]]
                self.reached_from[t] = p
                tail += 1
                if self.taken_by[t] == FREE:
                    if free == FREE or self.squared_gap(p, t) < self.squared_gap(p, free):
                        free = t
            if free != FREE:
                break
            if head == tail:
                return head
            if head == limit:
                break
            p = self.taken_by[self.queue[head]]
            head += 1
        while free != FREE:
            given_up = self.partner[p]
            self.partner[p], self.taken_by[free] = free, p
            free, p = given_up, self.reached_from[max(given_up, 0)]
        for i in range(tail):
            p = self.truth[self.queue[i]]
            self.unseen[p >> 6] |= _bit(p)
        return head

    cdef int match_many(self, const uint64_t[::1] picture, int32_t[::1] spare) except -1 nogil:
        """Make the matching a largest one by the push-relabel method.

        `spare` is work space with an entry for each found pixel.
        """
        cdef Py_ssize_t count = 1, cost
        while count:
            self.unreached[:] = picture
            count = self.relabel(spare, &cost)
            self.advance(spare, count, cost, True)
        return 0

    cdef int advance(
        self, int32_t[::1] spare, Py_ssize_t count, Py_ssize_t pushes, bint must_gain
    ) except -1 nogil:
        """Let the spare pixels take turns to oust a partner, about `pushes` times in all.

        They travel to the free true pixels together, and none searches the whole way by itself.
        With `must_gain`, they go on until at least one has arrived.
        """
        cdef Py_ssize_t i, left
        cdef int32_t ousted
        while count and (pushes > 0 or must_gain):
            left = 0
            for i in range(count):
                ousted = spare[left] = self.push(spare[i])
                left += (ousted != FREE) & (ousted != UNREACHABLE)
                must_gain &= ousted != FREE
            count, pushes = left, pushes - count
        return 0

    cdef Py_ssize_t relabel(self, int32_t[::1] spare, Py_ssize_t* cost) except -1 nogil:
        """Count the swaps from each true pixel to a free one, searching from all of those at once.

        Lists the spare pixels that it meets, and returns their count. It stops at the distance
        where it has them all, or far more than are free. `cost` gets its work, counted in pushes.
        """
        cdef Py_ssize_t i, head = 0, tail = 0, count = 0, enough, ring_end = 0
        cdef int32_t t, partner, least
        for t in range(self.truth.shape[0]):
            self.swaps[t] = UNREACHABLE
            if self.taken_by[t] == FREE:
                self.swaps[t], self.queue[tail] = 0, t
                tail += 1
        enough = min(4 * tail, spare.shape[0] - (self.truth.shape[0] - tail))
        while head < tail:
            if head == ring_end:
                if count >= enough:
                    break
                ring_end = tail
            t = self.queue[head]
            head += 1
            for i in range(self.take(&self.unreached[0], self.truth[t])):
                partner = self.partner[self.taken[i]]
                if partner == FREE:
                    spare[count] = self.taken[i]
                    count += 1
                else:
                    self.swaps[partner], self.queue[tail] = self.swaps[t] + 1, partner
                    tail += 1
        if head < tail:
            least = self.swaps[self.queue[head]] + 1
            for t in range(self.truth.shape[0]):
                self.swaps[t] = min(self.swaps[t], least)
        cost[0] = tail // 8
        return count

    cdef int32_t push(self, int32_t p) except -2 nogil:
        """Give the spare pixel p the true pixel within reach that is fewest swaps from a free one.

        Returns the pixel that had it, FREE if none did, or UNREACHABLE if there is no way.
        """
        cdef Py_ssize_t row, i, count = 0
        cdef int32_t t, stop, best, ousted, fewest = UNREACHABLE, second = UNREACHABLE
        cdef int32_t* offers = &self.offers[0]
        cdef int32_t* offered = &self.offered[0]
        for row in range(self.lows.shape[0]):  # copies in runs, as the rows' lengths are erratic
            t, stop = self.before[p + self.lows[row]], self.before[p + self.highs[row]]
            while True:
                memcpy(offers + count, &self.swaps[t], RUN * sizeof(int32_t))
                for i in range(RUN):
                    offered[count + i] = t + i
                count += min(stop - t, RUN)
                t += RUN
                if t >= stop:
                    break
        for i in range(count):
            fewest = min(fewest, offers[i])
        if fewest == UNREACHABLE:
            return UNREACHABLE
        i = 0
        while offers[i] != fewest:
            i += 1
        best, offers[i] = offered[i], UNREACHABLE
        for i in range(count):
            second = min(second, offers[i])
        ousted = self.taken_by[best]
        if ousted != FREE:
            self.partner[ousted] = FREE
        self.partner[p], self.taken_by[best] = best, p
        self.swaps[best] = min(second + 1, UNREACHABLE)
        return ousted

    cdef int32_t displace(self, int32_t p) except -2 nogil:
        """Let the spare pixel p take the partner of one that lies further from it.

        Returns the pixel that is now spare, or FREE if no pair gets shorter.
        """
        cdef Py_ssize_t row
        cdef int32_t t, best = FREE, spare, saving, most = 0
        for row in range(self.lows.shape[0]):
            for t in range(self.before[p + self.lows[row]], self.before[p + self.highs[row]]):
                saving = self.squared_gap(self.taken_by[t], t) - self.squared_gap(p, t)
                if saving > most:
                    best, most = t, saving
        if best == FREE:
            return FREE
        spare = self.taken_by[best]
        self.partner[spare], self.partner[p], self.taken_by[best] = FREE, best, p
        return spare

    cdef inline int32_t squared_gap(self, int32_t p, int32_t t) except -1 nogil:
        """The squared distance from pixel p to a true pixel within reach."""
        cdef int32_t apart = p - self.truth[t] if p > self.truth[t] else self.truth[t] - p
        cdef int32_t down = (apart + self.width // 2) // self.width
        cdef int32_t across = apart - down * self.width
        return down * down + across * across

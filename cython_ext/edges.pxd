# What the tree-building kernels share: edges whose weights sort as unsigned integers.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy


cdef extern from *:
    """
    #if defined(__GNUC__)
    #define hws_prefetch(address) __builtin_prefetch(address, 1)
    #elif defined(_M_X64)
    #include <xmmintrin.h>
    #define hws_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
    #else
    #define hws_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "hws_prefetch"(const void* address) noexcept nogil


# Python holds these as the rows of a uint32 array of shape (n, 3). A negative `v` is no node, but
# one pixel that joins `u`.
cdef struct Edge:
    uint32_t key
    int32_t u
    int32_t v


cdef inline uint32_t to_key(float weight) noexcept nogil:
    """An integer that orders as the weight does. Both zeros get the same one."""
    cdef uint32_t bits
    weight += <float>0
    memcpy(&bits, &weight, 4)
    return bits ^ (<uint32_t>(<int32_t>bits >> 31) | <uint32_t>1 << 31)


cdef inline float to_weight(uint32_t key) noexcept nogil:
    cdef float weight
    key ^= <uint32_t>(<int32_t>~key >> 31) | <uint32_t>1 << 31
    memcpy(&weight, &key, 4)
    return weight


cdef inline int32_t floor_log2(uint32_t number) noexcept nogil:
    """The number's exponent as a float. Clearing its second bit keeps that from rounding up."""
    return (to_key(<float>(number & ~(number >> 1))) >> 23 & 255) - 127


cdef inline int32_t pick(bint condition, int32_t yes, int32_t no) noexcept nogil:
    """`yes if condition else no`, without a branch for the processor to guess wrong."""
    return no ^ ((yes ^ no) & -<int32_t>condition)

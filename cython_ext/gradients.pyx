"""Colour conversion and differences between neighbours, in loops that the compiler vectorises."""

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int32_t, uint8_t

ctypedef fused sample:
    uint8_t
    double

ctypedef fused real:
    float
    double

cdef union Bits:
    float number
    int32_t pattern


def look_up(
    const sample[:, ::1] pixels, double black, double white, const float[::1] table,
    float[:, ::1] planes,
):
    """Spread pixels (n, 3) over planes (3, n), through a table that runs from black to white.

    Floats are clipped and interpolated. Bytes run from 0 to 255 and must fall on entries.
    """
    cdef Py_ssize_t i, channel, entry, last = table.shape[0] - 1, stride = last // 255
    cdef double position, scale = last / (white - black)
    with nogil:
        for i in range(pixels.shape[0]):
            for channel in range(3):
                if sample is uint8_t:
                    planes[channel, i] = table[pixels[i, channel] * stride]
                else:
                    position = (pixels[i, channel] - black) * scale
                    position = min(position, <double>last) if position > 0 else 0  # NaN too
                    entry = min(<Py_ssize_t>position, last - 1)
                    planes[channel, i] = <float>(
                        table[entry] + (position - entry) * (table[entry + 1] - table[entry])
                    )


cdef inline float compress(float ratio) noexcept nogil:
    """CIE's f: a cube root, straightened near black."""
    cdef float third = 1.0 / 3.0, four_thirds = 4.0 / 3.0, knee = 0.008856
    cdef float safe = ratio if ratio > knee else knee
    cdef float part = safe * third
    # A float's bits are nearly its logarithm, which gives safe ** (-1 / 3) to within 4%.
    # Three steps of Newton's method, none with a division, bring that to full precision.
    cdef Bits guess
    guess.number = safe
    guess.pattern = 0x54A21D2A - <int32_t>(<float>guess.pattern * third)
    cdef float root = guess.number
    root *= four_thirds - (part * root) * (root * root)
    root *= four_thirds - (part * root) * (root * root)
    root *= four_thirds - (part * root) * (root * root)
    cdef float curved = safe * root * root
    cdef float straight = <float>7.787 * ratio + <float>(16.0 / 116.0)
    return curved if ratio > knee else straight


cdef inline float mix(float a, float b, float c, float red, float green, float blue) noexcept nogil:
    return a * red + b * green + c * blue


def linear_rgb_to_lab(float[::1] first, float[::1] second, float[::1] third):
    """Turn planes of linear red, green and blue into L, a and b under D65, in place."""
    cdef Py_ssize_t i
    cdef float r, g, b, x, y, z
    with nogil:
        for i in range(first.shape[0]):
            r, g, b = first[i], second[i], third[i]
            x = compress(mix(0.412453 / 0.95047, 0.357580 / 0.95047, 0.180423 / 0.95047, r, g, b))
            y = compress(mix(0.212671, 0.715160, 0.072169, r, g, b))
            z = compress(mix(0.019334 / 1.08883, 0.119193 / 1.08883, 0.950227 / 1.08883, r, g, b))
            first[i] = <float>116 * y - <float>16
            second[i] = <float>500 * (x - y)
            third[i] = <float>200 * (y - z)


def distances(const real[:, ::1] planes, Py_ssize_t step, float[::1] out):
    """Set out[i] to the Euclidean distance between columns i and i + step, where both exist."""
    cdef Py_ssize_t i, channel, count = min(out.shape[0], planes.shape[1] - step)
    cdef real a, b, c
    with nogil:
        if planes.shape[0] == 1:
            for i in range(count):
                out[i] = <float>abs(planes[0, i] - planes[0, i + step])
        elif planes.shape[0] == 3:
            for i in range(count):
                a = planes[0, i] - planes[0, i + step]
                b = planes[1, i] - planes[1, i + step]
                c = planes[2, i] - planes[2, i + step]
                if real is float:
                    out[i] = sqrtf(a * a + b * b + c * c)
                else:
                    out[i] = <float>sqrt(a * a + b * b + c * c)
        else:
            for i in range(count):
                b = 0
                for channel in range(planes.shape[0]):
                    a = planes[channel, i] - planes[channel, i + step]
                    b += a * a
                out[i] = <float>sqrt(b)


cdef inline float _sobel_energy(
    const float* above, const float* row, const float* below,
    Py_ssize_t left, Py_ssize_t centre, Py_ssize_t right,
) noexcept nogil:
    """Half the square of Sobel's gradient, from the differences along the two diagonals."""
    cdef float down = below[centre] - above[centre], across = row[right] - row[left]
    cdef float falling = below[right] - above[left] + (down + across)
    cdef float rising = above[right] - below[left] + (across - down)
    return falling * falling + rising * rising


def colour_steps(const float[:, :, ::1] planes, Py_ssize_t first, float[:, ::1] out):
    """Sobel's gradient magnitude over all planes, from row `first` on. A step of d gives d."""
    cdef Py_ssize_t last = planes.shape[2] - 1, y, x, plane
    cdef const float* above
    cdef const float* row
    cdef const float* below
    cdef float* sums
    with nogil:
        for y in range(first, first + out.shape[0]):
            sums = &out[y - first, 0]
            for x in range(last + 1):
                sums[x] = 0
            for plane in range(planes.shape[0]):
                above, row = &planes[plane, max(y - 1, 0), 0], &planes[plane, y, 0]
                below = &planes[plane, min(y + 1, planes.shape[1] - 1), 0]
                sums[0] += _sobel_energy(above, row, below, 0, 0, min(1, last))
                for x in range(1, last):  # vectorised
                    sums[x] += _sobel_energy(above, row, below, x - 1, x, x + 1)
                if last:
                    sums[last] += _sobel_energy(above, row, below, last - 1, last, last)
            for x in range(last + 1):  # vectorised
                sums[x] = sqrtf(sums[x] * <float>0.125)


def lower_ridges(
    const float[::1] ridges, const float[::1] strongest, float snap, float noise, float[::1] steps
):
    """Replace each step by its ridge, less up to `snap` of that as it falls short of the strongest.

    The results are clipped to run from 0 to 1.
    """
    cdef Py_ssize_t i
    cdef float shortfall, height
    with nogil:
        for i in range(steps.shape[0]):  # vectorised
            shortfall = (strongest[i] - steps[i]) / (strongest[i] + noise)
            height = ridges[i] * (<float>1 - snap * shortfall)
            steps[i] = min(max(height, <float>0), <float>1)

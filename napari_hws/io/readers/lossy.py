"""Whether a compression has changed the pixels' values, which would ruin labels and markers."""

import re

import tifffile
from tifffile import COMPRESSION

#: These change values, or may do so without a plain sign of it.
_LOSSY = (
    *(COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY),
    *(COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.JPEG_2000_LOSSY),
    *(COMPRESSION.JPEGXR, COMPRESSION.JPEGXR_NDPI, COMPRESSION.JETRAW),
)
_HEADER_BYTES = 1024


def is_lossy_tiff(page: tifffile.TiffPage) -> bool:
    """Some codecs can be lossy or exact. The header of the first strip or tile then decides."""
    if page.compression in (COMPRESSION.WEBP, COMPRESSION.WEBP_DEPRECATED):
        is_lossy = is_lossy_webp
    elif page.compression in (COMPRESSION.JPEG2000, COMPRESSION.APERIO_JP2000_RGB):
        is_lossy = _is_lossy_jpeg_2000
    elif page.compression in (COMPRESSION.JPEGXL, COMPRESSION.JPEGXL_DNG):
        is_lossy = _is_lossy_jpeg_xl
    else:
        return page.compression in _LOSSY
    file = page.parent.filehandle
    file.seek(next(filter(None, page.dataoffsets), 0))  # a blank tile may have no data
    return is_lossy(file.read(_HEADER_BYTES))


def is_lossy_webp(content: bytes) -> bool:
    """Whether the first chunk of pixels is in the lossy format."""
    found = re.search(b"VP8[ L]", content)
    return found is None or found[0] == b"VP8 "


def _is_lossy_jpeg_2000(content: bytes) -> bool:
    """The 14th byte of the COD segment names the wavelet, and 1 is the reversible one."""
    segment = content.find(b"\xff\x52")
    return content[segment + 13 : segment + 14] != b"\x01"


def _is_lossy_jpeg_xl(content: bytes) -> bool:
    """Lossy files hold their colours as XYB. An unusual header, too, counts as lossy."""
    found = re.search(b"(?:^|jxlc|jxlp....)\xff\x0a", content, re.DOTALL)
    if found is None or b"jbrd" in content[: found.start()]:  # that box comes from a JPEG
        return True
    bits = int.from_bytes(content[found.end() :], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    is_small = take(1)

    def skip_side() -> None:
        take(5 if is_small else (9, 13, 18, 30)[take(2)])

    skip_side()
    if not take(3):  # no fixed ratio gives the width
        skip_side()
    if take(1) or take(1):  # all defaults, which include XYB; or a preview, animation and the like
        return True

    def skip_depth() -> None:
        is_float = take(1)
        take(6 * (take(2) == 3) + 4 * is_float)

    skip_depth()
    take(1)  # whether 16 bits are enough to decode it
    n_extra_channels = take(2)
    if n_extra_channels > 1:
        return True
    if n_extra_channels and not take(1):  # it is not the default, which is alpha of 8 bits
        if take(2):  # it is not alpha
            return True
        skip_depth()
        if take(4):  # it is subsampled, or has a name
            return True
        take(1)  # whether the colours are multiplied by it
    return bool(take(1))

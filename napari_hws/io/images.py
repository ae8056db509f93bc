"""Read images as people save them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from napari_hws.core.errors import InputError
from napari_hws.io.stored import CHANNEL_AXES, Decoded, Pixels, StoredImage

#: Formats that are not read. A file of one is named, so that it is not passed over in silence.
_UNREAD = {".czi": "Zeiss CZI", ".nd2": "Nikon ND2", ".lif": "Leica LIF", ".mrc": "MRC"}
_UNREAD |= {".h5": "HDF5", ".hdf5": "HDF5", ".npy": "NumPy"}
#: How the names of image files end, for picking them out of a folder.
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm"),
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".svs"),
    *_UNREAD,
)

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An image and what its file says about it.

    Attributes
    ----------
    data
        The pixels: upright, at their full depth, in true colours and without alpha.
    axes
        A letter for each axis: T (time), Z, Y, X, C (stains) or S (red, green and blue).
    spacing, origin, unit
        The size of a pixel and the position of the first, along each axis but the channels', and
        their unit such as "µm", or None. The size is 1 along time and where the file states none.
        Where only Z lacks one, it has that of X.
    interval, time_unit
        The time from one time point to the next and its unit such as "s", or None.
    """

    data: Pixels
    axes: str
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    unit: str | None = None
    interval: float | None = None
    time_unit: str | None = None

    @property
    def channel_axis(self) -> int | None:
        """The axis of the colours or stains: -1 if it is the last, None if there is none."""
        axis = next((i for i, letter in enumerate(self.axes) if letter in CHANNEL_AXES), None)
        return -1 if axis == len(self.axes) - 1 else axis

    @property
    def rgb(self) -> bool:
        """Whether the last axis holds red, green and blue."""
        return self.axes.endswith("S")


def open_image(path: str | os.PathLike[str], is_overlay: bool = False) -> StoredImage:
    """Read a file's header. Now or on decoding, any fault is an InputError that names the file.

    In an overlay, such as markers or a mask, three planes saved from Python are slices, not RGB.
    """
    from napari_hws.io import pictures, tiff  # they take long to import

    file = Path(path)
    with _reading(file):
        with file.open("rb") as stream:
            start = stream.read(4)
        if not start:
            raise InputError(f"Cannot read {file}: the file is empty.")
        if start not in _TIFF_STARTS and file.suffix.lower() in _UNREAD:
            raise InputError(
                f"Cannot read {file}: napari-hws does not open {_UNREAD[file.suffix.lower()]} "
                "files. Save it as TIFF, for instance with Fiji or tifffile."
            )
        stored = (
            tiff.open_tiff(file, is_overlay)
            if start in _TIFF_STARTS
            else pictures.open_picture(file)
        )

    def decode(on_disk: bool) -> Decoded:
        with _reading(file):
            return stored.decode(on_disk)

    return replace(stored, decode=decode)


def load_image(stored: StoredImage, on_disk: bool = False) -> ImageFile:
    """Decode an opened image. With `on_disk`, a TIFF's pixels are mapped rather than held."""
    place = stored.calibration
    sizes = place.spacing, place.origin, place.unit, place.interval, place.time_unit
    return ImageFile(stored.decode(on_disk).data, stored.axes, *sizes)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from PIL import UnidentifiedImageError
    from PIL.Image import DecompressionBombError

    try:
        yield
    except InputError:
        raise
    except DecompressionBombError as error:
        raise InputError(f"{path} has too many pixels for its format. Save it as TIFF.") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"Cannot read {path}: it is damaged, or not a PNG, JPEG, BMP or TIFF image."
        ) from error
    except Exception as error:  # decoders raise errors of every kind on damaged files
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        cause = getattr(error, "strerror", None) or f"it is damaged or unsupported ({detail})"
        raise InputError(f"Cannot read {path}: {cause}.") from error

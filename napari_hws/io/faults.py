"""Any fault in reading or writing a file becomes one line that names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from napari_hws.core.errors import InputError
from napari_hws.core.progress import Cancelled


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any error in reading a file into an InputError that names the file."""
    from PIL import UnidentifiedImageError
    from PIL.Image import DecompressionBombError

    try:
        yield
    except (InputError, Cancelled, MemoryError):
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


@contextmanager
def writing(path: str | PathLike[str]) -> Iterator[None]:
    """Turn a failure to write into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error

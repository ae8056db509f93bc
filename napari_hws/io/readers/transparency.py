"""Drop alpha without losing the shapes that only alpha shows."""

import numpy as np

from napari_hws.io.stored import Decoded, Pixels

#: A colour this near the ground's, as a share of white, cannot be told from it.
_NEAR = 0.1


def white_of(dtype: np.dtype) -> float:
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def is_alpha(samples: Pixels) -> bool:
    """Whether a fourth sample is alpha and not a stain. Alpha is often opaque, or two-valued."""
    is_opaque = samples == white_of(samples.dtype)
    return bool(
        is_opaque.mean() >= 0.25 or (is_opaque.any() and (is_opaque | (samples == 0)).all())
    )


def flattened(decoded: Decoded, axes: str, sample: Decoded | None = None) -> Decoded:
    """The picture on a ground that its shapes stand out from, such as black ones on white.

    Lazy pixels stay lazy, and need a `sample` to choose the ground by.
    """
    if decoded.alpha is None or "C" in axes or (ground := _ground(sample or decoded)) is None:
        return decoded
    pixels, share = decoded.data, decoded.alpha.astype(np.float32) / white_of(decoded.alpha.dtype)
    share = share[..., None] if pixels.ndim > share.ndim else share
    mixed = pixels * share + ground * (1 - share)
    return Decoded((mixed if pixels.dtype.kind == "f" else mixed.round()).astype(pixels.dtype))


def _ground(decoded: Decoded) -> float | None:
    """None if the transparent pixels hide a picture, or a colour that no shape has."""
    alpha = decoded.alpha
    if alpha is None or alpha.min() == alpha.max():
        return None
    white, pixels = white_of(decoded.data.dtype), decoded.data.reshape(*alpha.shape, -1)
    is_hidden = alpha == alpha.min()
    hidden, shown = pixels[is_hidden], pixels[alpha > alpha.max() / 2].astype(np.float32)
    if len(hidden) < 2 or (hidden != hidden[0]).any():
        return None

    def n_lost(ground: object) -> int:
        return int(np.count_nonzero(np.abs(shown - ground).max(axis=-1) < _NEAR * white))

    return min((white, 0, white / 2), key=n_lost) if n_lost(hidden[0]) else None

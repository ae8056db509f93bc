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


def flattened(decoded: Decoded, axes: str) -> Decoded:
    """The picture on a ground that its shapes stand out from, such as black ones on white.

    Where the transparent pixels hide a picture and not one colour, that picture is kept.
    """
    alpha = decoded.alpha
    if alpha is None or alpha.min() == alpha.max():
        return decoded
    white, pixels = white_of(decoded.data.dtype), decoded.data.reshape(*alpha.shape, -1)
    is_hidden = alpha == alpha.min()
    hidden, shown = pixels[is_hidden], pixels[alpha > alpha.max() / 2].astype(np.float32)
    if len(hidden) < 2 or (hidden != hidden[0]).any() or "C" in axes:
        return decoded

    def n_lost(ground: object) -> int:
        return int(np.count_nonzero(np.abs(shown - ground).max(axis=-1) < _NEAR * white))

    if not n_lost(hidden[0]):
        return decoded
    ground = min((white, 0, white / 2), key=n_lost)
    share = alpha[..., None].astype(np.float32) / white_of(alpha.dtype)
    mixed = pixels * share + ground * (1 - share)
    mixed = mixed if pixels.dtype.kind == "f" else mixed.round()
    return Decoded(mixed.astype(pixels.dtype).reshape(decoded.data.shape))

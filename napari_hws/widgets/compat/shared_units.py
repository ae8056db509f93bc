"""While a dock is open, all layers are in the units of the image in sight.

With layers in nm and in µm, napari draws both in nm but gives the pointer's place to each as if
it were in its own unit, so the brush misses. With one in pixels, it warns at every change.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Layer

from napari_hws.io import units
from napari_hws.widgets.compat.rasters import moved_at_once, own_transform, set_transform


class _Loan(NamedTuple):
    own: Any  # the layer's transform in its own units
    lent: Any  # and in those of the image


class SharedUnits:
    """Converts a layer where it can, and otherwise only renames its unit. `give_back` undoes it."""

    def __init__(self) -> None:
        self._loans: WeakKeyDictionary[Layer, _Loan] = WeakKeyDictionary()

    def share(self, image: Sequence[Layer], others: Sequence[Layer], ours: Sequence[Layer]) -> None:
        """Put all layers in the units of `image`, which holds the layers of the image in sight.

        Only `others` get their own units back later. The image's lengths keep one common unit,
        and `ours` are laid on their image again anyway.
        """
        wanted = _common_units(every := [*image, *others, *ours])
        odd = [layer for layer in every if _names(layer) != wanted[-layer.ndim :]]
        with moved_at_once(odd):
            for layer in odd:
                if layer not in others:
                    _convert(layer, wanted)
                    continue
                self.give_back([layer])
                own = own_transform(layer)
                _convert(layer, wanted)
                self._loans[layer] = _Loan(own, own_transform(layer))

    def is_lent(self, layer: Layer | None) -> bool:
        """Whether a layer is in other units than its own."""
        return layer is not None and layer in self._loans

    def give_back(self, layers: Sequence[Layer]) -> bool:
        """Put layers in their own units again. Returns whether the scale of any has changed."""
        loans = {layer: self._loans.pop(layer) for layer in layers if layer in self._loans}
        has_changed = False
        with moved_at_once(loans):
            for layer, loan in loans.items():
                if _names(layer) != loan.lent.units:
                    continue
                before = own_transform(layer)
                if before == loan.lent:
                    set_transform(layer, loan.own)
                else:  # the user has moved it since
                    _convert(layer, loan.own.units)
                has_changed |= not np.allclose(before.steps(), own_transform(layer).steps(), atol=0)
        return has_changed


def _names(layer: Layer) -> tuple[str, ...]:
    return tuple(map(str, layer.units))


def _common_units(layers: Sequence[Layer]) -> tuple[str, ...]:
    """On each axis the unit of the first layer that has it, with one unit for all lengths."""
    names: tuple[str, ...] = ()
    for layer in layers:
        names = _names(layer)[: max(0, layer.ndim - len(names))] + names
    return tuple(next(one for one in names[::-1] if _factor(name, one)) for name in names)


def _convert(layer: Layer, names: tuple[str, ...]) -> None:
    if (old := _names(layer)) != (new := names[-layer.ndim :]):
        factors = [factor or 1 for factor in map(_factor, old, new)]
        set_transform(layer, own_transform(layer).converted(factors, new))


def _factor(old: str, new: str) -> float | None:
    return units.factor(units.symbol(old), units.symbol(new))

"""Units of length and time, as files and napari spell them."""

import re
from functools import cache
from typing import Any

#: These spellings are known without pint, which takes a second to load.
_USUAL = {"µm": "µm", "um": "µm", "μm": "µm", "micron": "µm", "microns": "µm", "micrometer": "µm"}
_USUAL |= {"nm": "nm", "mm": "mm", "A": "Å", "s": "s", "sec": "s"}
_NONE = ("", "pixel", "pixels", "px", "unit", "frame", "frames", "dimensionless")


@cache
def symbol(name: str | None) -> str | None:
    """One spelling for each unit, such as "µm", or None for pixels. Odd names stay as they are."""
    # ImageJ writes µ as an escape.
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), name or "").strip()
    if text.lower() in _NONE:
        return None
    if text in _USUAL or text.lower().startswith("micron"):
        return _USUAL.get(text, "µm")
    unit = _parsed(text) or (len(text) > 1 and _parsed(text.lower()))
    return f"{unit:~}".replace("\N{GREEK SMALL LETTER MU}", "µ") if unit else text


@cache
def factor(old: str | None, new: str | None) -> float | None:
    """What a number is multiplied by to go from one unit to another, or None if none is."""
    if old == new:
        return 1.0
    first, second = (_parsed(name) if name else None for name in (old, new))
    if not first or not second or first.dimensionality != second.dimensionality:
        return None
    return float(f"{(1 * first).to(second).magnitude:.14g}")


def if_length(name: str | None) -> str | None:
    """The name if it is a known unit of length, and otherwise None."""
    return name if factor(name, "µm") else None


def full_name(name: str) -> str:
    """A unit as OME spells it, such as "micrometer"."""
    return str(_parsed(name) or name)


def is_known(name: str) -> bool:
    """Whether pint, and so napari, knows this unit of length or time."""
    return _parsed(name) is not None


def _parsed(text: str) -> Any:
    """The pint unit of a name, if it is one of length or time.

    Only plain words are parsed, since pint would evaluate any formula.
    """
    import pint

    registry = pint.get_application_registry()
    if not text.isalpha() or len(text) > 30 or not registry.parse_unit_name(text):
        return None
    unit = registry.Unit(text)
    return unit if str(unit.dimensionality) in ("[length]", "[time]") else None

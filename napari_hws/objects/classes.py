"""Classes of objects, and how the lists of several images become one."""

import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from napari_hws.core.errors import InputError

#: A class mask has 8 bits, and keeps its last value for the objects that have no class.
MAX_CLASSES = 254
#: The colours of the first classes. Colour-blind users can tell them apart.
_COLOURS = ("#ffb000", "#56b4e9", "#00c090", "#f0e442", "#dc267f", "#785ef0", "#fe6100", "#ffffff")


@dataclass(frozen=True)
class ObjectClass:
    """A kind of object. Its number is its place in the list, from 1. `key` outlasts a renaming."""

    key: str
    name: str
    colour: str  # "#rrggbb"


def new_class(classes: Sequence[ObjectClass], name: str, colour: str | None) -> ObjectClass:
    """Make a class with a name and, by default, a colour that the other classes do not have."""
    if len(classes) >= MAX_CLASSES:
        raise InputError(f"There can be at most {MAX_CLASSES} classes.")
    free = [one for one in _COLOURS if all(other.colour != one for other in classes)]
    colour = colour or [*free, _COLOURS[len(classes) % len(_COLOURS)]][0]
    name = free_name("class", name, (other.name for other in classes))
    return ObjectClass(secrets.token_hex(4), name, checked_colour(colour))


def free_name(kind: str, name: str, taken: Iterable[str]) -> str:
    if not (text := str(name).strip()):
        raise InputError(f"A {kind} needs a name.")
    if text in taken:
        raise InputError(f'There is a {kind} named "{text}" already.')
    return text


def checked_colour(colour: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", str(colour)):
        raise InputError(f'A colour is written as "#rrggbb", not {colour!r}.')
    return colour.lower()


def united(
    first: Sequence[ObjectClass], more: Iterable[ObjectClass]
) -> tuple[tuple[ObjectClass, ...], dict[str, str]]:
    """The first classes and those of the others that are new, and each other one's key there."""
    classes, keys = list(first), {}
    for one in more:
        same = [known for known in classes if known.key == one.key]
        same += [known for known in classes if known.name == one.name]
        classes += [] if same else [one]
        keys[one.key] = [*same, one][0].key
    return tuple(classes), keys

"""The lines of a report, under the names and in the colours that the window gives them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.core.live import METHODS
from napari_hws.segmentation.gradients import GRADIENTS

#: Okabe and Ito's colours, which colour-blind users can tell apart, and a few more. The first
#: belong to PAPER_HIERARCHIES.
COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#3f7fd0", "#a8a000", "#8f8f8f")

#: A result's name: the hierarchy, which may be path/file.py:name, then the settings that vary.
_NAME = re.compile(r"(.*:[^/]*|[^/]*)/?(.*)", re.DOTALL)


class Entry(NamedTuple):
    """One variant's results. `kind` is its hierarchy, as the command names it."""

    name: str
    kind: str
    scores: dict[str, float]
    curves: dict[str, Any]


#: The entries of a figure, each with its colour.
Lines = Sequence[tuple[Entry, str]]


def entries_of(summary: Mapping[str, Any], curves: Mapping[str, Any], prefix: str) -> list[Entry]:
    """The entries of a run."""
    entries = []
    for key, scores in summary["results"].items():
        kind, varying = _NAME.findall(key)[0]
        words = [_setting_title(word) for word in varying.split("/") if word]
        title = ", ".join([_kind_title(kind, summary["settings"]), *words])
        entries.append(Entry(prefix + title, kind, scores, curves[key]))
    return entries


def coloured(entries: Sequence[Entry]) -> Lines:
    """Give each entry its own one of COLOURS, which must be enough.

    The paper's five hierarchies get their usual colours, unless an earlier entry has taken that.
    """
    own = dict(zip(PAPER_HIERARCHIES, COLOURS, strict=False))
    chosen = [own.pop(entry.kind, None) for entry in entries]
    spare = [*COLOURS[len(PAPER_HIERARCHIES) :], *own.values()]
    return [(entry, colour or spare.pop(0)) for entry, colour in zip(entries, chosen, strict=True)]


def _kind_title(kind: str, settings: Mapping[str, Any]) -> str:
    if kind in HIERARCHIES:
        return HIERARCHIES[kind].title
    if ":" in kind:
        name = kind.rpartition(":")[2]
        namesakes = [one for one in settings["hierarchies"] if one.endswith(f":{name}")]
        return name if len(namesakes) == 1 else kind
    if kind.startswith("combined-"):
        parts = [_kind_title(one, settings).removeprefix("WS-") for one in settings["hierarchies"]]
        how = kind.removeprefix("combined-").capitalize()
        return f"{how} of {' + '.join(parts) if len(parts) == 2 else len(parts)}"
    return Path(settings["ucm"]).name or kind


def _setting_title(word: str) -> str:
    if word in GRADIENTS:
        return GRADIENTS[word].title
    if word in METHODS:
        return METHODS[word].title
    if word.startswith("connectivity-"):
        return word.replace("-", " ")
    if word == "0":
        return "no filter"
    return f"filter {word} px" if word.isdigit() else f"filter {word}"

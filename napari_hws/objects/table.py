"""The rows of one set: its measurements, its relations to the other sets, and its tracks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from napari_hws.image.source import Source
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.measuring import Row, measure
from napari_hws.objects.movies import is_movie, with_track_columns
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.relations import parents_among
from napari_hws.objects.tracks import Tracks

#: The columns that are also given for an object without its children.
_OF_THE_REST = ("area ", "volume ", "mean ", "min ", "max ", "sum ")


def rows_of(
    source: Source,
    contents: Contents,
    known: dict[Any, list[Row]] | None = None,
    *,
    in_full: bool = False,
) -> list[Row]:
    """The rows of the present set. `known` and `in_full` are as for `measure`."""
    rows = measure(source, contents.objects, known, in_full=in_full)
    for columns in _relations(source, contents, in_full):
        rows = [Row(kept, cells | columns[kept]) for kept, cells in rows]
    if contents.lineage.mothers and is_movie(source.view) and len(source.view.time_point) == 1:
        parents, numbers = Tracks(contents, source.view).parents, contents.lineage.mothers
        every = with_track_columns((row.cells for row in rows), source.view, parents, numbers)
        rows = [Row(row.kept, cells) for row, cells in zip(rows, every, strict=True)]
    return rows


def _relations(
    source: Source, contents: Contents, in_full: bool
) -> Iterator[dict[KeptObject, dict[str, Any]]]:
    """For each other set, each object's parent and children there, and its rest without those."""
    names, own, view = list(contents.sets), contents.objects, source.view
    for name, others in contents.sets.items():
        if name == contents.set_name:
            continue
        is_later = names.index(name) > names.index(contents.set_name)  # cells follow their nuclei
        parents, children = parents_among(own, others, view, may_tie=is_later), defaultdict(list)
        for child, parent in parents_among(others, own, view, may_tie=not is_later).items():
            children[parent].append(child)
        rests = {
            rest: one
            for one in (own if children else ())
            for rest in _without(one, children.get(one))
        }
        measured = {
            rests[row.kept]: row.cells
            for row in measure(source, list(rests), in_full=in_full, with_shape=False)
        }
        titles = [
            title for title in next(iter(measured.values()), ()) if title.startswith(_OF_THE_REST)
        ]
        yield {
            one: {
                f"parent in {name}": parents[one].number if one in parents else None,
                f"children in {name}": len(children.get(one, ())),
                **{f"{title} without {name}": measured.get(one, {}).get(title) for title in titles},
            }
            for one in own
        }


def _without(one: KeptObject, children: list[KeptObject] | None) -> list[KeptObject]:
    return edits.less([one], children) if children else [one]

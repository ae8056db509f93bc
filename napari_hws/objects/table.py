"""The rows of one set: its measurements, its relations to the other sets, and its tracks."""

from collections import defaultdict
from typing import Any

from napari_hws.image.source import Source
from napari_hws.objects import edits
from napari_hws.objects.history import Contents
from napari_hws.objects.measuring import Row, measure
from napari_hws.objects.movies import is_movie, with_track_columns
from napari_hws.objects.patches import KeptObject
from napari_hws.objects.relations import parents_between
from napari_hws.objects.tracks import Tracks

#: The columns that are also given for an object without its children.
_OF_THE_REST = ("area ", "volume ", "mean ", "min ", "max ", "sum ")


def rows_of(
    source: Source,
    contents: Contents,
    known: dict[Any, Any] | None = None,
    *,
    in_full: bool = False,
) -> list[Row]:
    """The rows of the present set. `known` and `in_full` are as for `measure`."""
    known = {} if known is None else known
    rests = {name: dict(known.get(name, {})) for name in contents.sets if name != contents.set_name}
    rows = measure(source, contents.objects, known, in_full=in_full)
    known |= rests
    for name, own in rests.items():
        columns = _relations(source, contents, name, own, in_full)
        rows = [Row(kept, cells | columns[kept]) for kept, cells in rows]
    if contents.lineage.mothers and is_movie(source.view) and len(source.view.time_point) == 1:
        parents, numbers = Tracks(contents, source.view).parents, contents.lineage.mothers
        every = with_track_columns((row.cells for row in rows), source.view, parents, numbers)
        rows = [Row(row.kept, cells) for row, cells in zip(rows, every, strict=True)]
    return rows


def _relations(
    source: Source, contents: Contents, name: str, known: dict[Any, Any], in_full: bool
) -> dict[KeptObject, dict[str, Any]]:
    """Each object's parent and children in another set, and the measures of its rest without those.

    `known` has the rests of the last call, and gets the present ones.
    """
    own, names = contents.objects, list(contents.sets)
    sets = own, contents.sets[name]  # cells come after their nuclei
    is_later = names.index(name) > names.index(contents.set_name)
    parents, children = (
        parents_between(*(sets if is_later else sets[::-1]), source.view),
        defaultdict(list),
    )
    for child in contents.sets[name]:
        if child in parents:
            children[parents[child]].append(child)
    keys = {one: (one, *children.get(one, ())) for one in own if children}
    new = {
        rest: key
        for key in keys.values()
        if key not in known
        for rest in edits.less(key[:1], key[1:])
    }
    rests = {key: known.get(key, {}) for key in keys.values()}
    for rest, cells in measure(source, list(new), in_full=in_full, with_shape=False):
        rests[new[rest]] = {
            f"{t} without {name}": v for t, v in cells.items() if t.startswith(_OF_THE_REST)
        }
    known.clear()
    known |= rests
    blank = dict.fromkeys(next(filter(None, rests.values()), ()))
    return {
        one: {
            f"parent in {name}": parents[one].number if one in parents else None,
            f"children in {name}": len(children.get(one, ())),
            **(rests.get(keys.get(one, ())) or blank),
        }
        for one in own
    }

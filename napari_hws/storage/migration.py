"""Brings a file of format version 1 up to version 2, in memory."""

from typing import Any

import numpy as np

from napari_hws.core.markers import BACKGROUND
from napari_hws.storage.archive import Archive, require

#: Version 1 lists painted pixels. Those in one tile of this side, for 2 and 3 space axes, and
#: with one marker become a stroke, so that far-flung pixels make no huge mask.
_TILE_SIDES = {2: 128, 3: 32}
_MAX_LEVEL = 64


def from_version_1(old: dict[str, Any], archive: Archive) -> dict[str, Any]:
    """The contents of version 2. The masks of the strokes are added to the archive."""
    image, view = old["image"], old["view"]
    shape, roles, level = image["fingerprint"]["shape"], view["roles"], view.get("level", 0)
    require(len(shape) == len(roles), "the numbers of axes differ")
    require(0 <= level <= _MAX_LEVEL, "there is no such level")
    side = _TILE_SIDES.get(roles.count("space"), 1)
    tile = [side if role == "space" else 1 for role in roles]
    tables = list(dict.fromkeys([old["markers"], *(kept["markers"] for kept in old["objects"])]))
    strokes = {name: _strokes(archive, name, shape, tile) for name in tables}
    places = {name: index for index, name in enumerate(tables)}

    def named(name: str | None) -> dict[str, Any] | None:
        return None if name is None else {"name": name, "fingerprint": {"name": name, "shape": []}}

    crop = view.get("crop") and [
        span for span, role in zip(view["crop"], roles, strict=True) if role == "space"
    ]
    return {
        **old,
        "image": {**image, "name": image["fingerprint"]["name"]},
        "transform": image,
        # The shapes of the coarser levels were not saved. The image gives them.
        "view": {
            **view,
            "shapes": [shape] * (level + 1),
            "crop": crop,
            "time_point": view.get("frame", []),
            "rgb": max(view.get("channels") or [0]) > 0,  # so that any saved channel exists
        },
        "more_channels": list(map(named, view.get("more_channels", []))),
        "mask": named(view.get("mask")),
        "boundaries": named(view.get("boundaries")),
        "settings": {"method": "algorithm1", **old["settings"]},
        "strokes": strokes[old["markers"]],
        "reopened": [
            {"number": number, "time_point": None, "name": name}
            for number, name in old["reopened"].items()
        ],
        "stroke_lists": list(strokes.values()),
        "objects": [{**kept, "strokes": places[kept["markers"]]} for kept in old["objects"]],
    }


def _strokes(archive: Archive, name: str, shape: list[int], tile: list[int]) -> list[Any]:
    """Version 1 knew no order, so these are seeds, in the order of their markers."""
    rows = archive.array(name, "<i4")
    require(rows.shape[1:] == (len(shape) + 1,), f"{name} does not fit the image")
    points, markers = rows[:, :-1], rows[:, -1]
    is_inside = ((points >= 0) & (points < shape)).all()
    require(is_inside and (markers >= BACKGROUND).all(), f"{name} holds impossible markers")
    keys = np.column_stack([markers, points // tile])
    order = np.lexsort(keys.T[::-1])
    starts = 1 + np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1))
    strokes: list[Any] = []
    for group in np.split(order, starts) if len(order) else ():
        corner = points[group].min(axis=0)
        mask = np.zeros(points[group].max(axis=0) - corner + 1, bool)
        mask[tuple((points[group] - corner).T)] = True
        archive.added[key := f"{name} {len(strokes)}"] = mask
        place = {"grid": shape, "corner": corner.tolist(), "mask": key}
        strokes.append({"number": int(markers[group[0]]), "kind": "seed", **place})
    return strokes

"""Objects as GeoJSON, in pixels and with the properties that QuPath reads and writes."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.core.progress import checkpoint
from napari_hws.io.atomic import atomic_write
from napari_hws.io.outlines.shapes import Canvas, Identity, Region, Shape

_WITHOUT_AREA = ("Point", "MultiPoint", "LineString", "MultiLineString")


def write_geojson(path: Path, regions: Iterable[Region]) -> None:
    """A feature for each object, and in a volume for each of its slices."""
    features = [_feature(one, *place) for one in regions for place in one.slices()]
    with atomic_write(path) as file:
        file.write(json.dumps({"type": "FeatureCollection", "features": features}).encode())


def geojson_shapes(contents: Any, canvas: Canvas) -> Iterator[Shape]:
    """The shapes of a collection, a list of features, a feature or a bare geometry."""
    for feature in contents if isinstance(contents, list) else contents.get("features", [contents]):
        checkpoint()
        geometry, own = feature.get("geometry", feature) or {}, feature.get("properties") or {}
        kind = own.get("classification") or {}
        kind = kind if isinstance(kind, dict) else {"name": kind}
        colour = (
            "#" + bytes(kind["color"][:3]).hex() if isinstance(kind.get("color"), list) else None
        )
        class_name = kind.get("name") or ": ".join(kind.get("names", ()))
        identity = Identity.stated(own.get("metadata") or {}, own.get("name"), class_name, colour)
        plane = geometry.get("plane", {})  # QuPath leaves out the first
        pixels = canvas.filled(_polygons(geometry)) if geometry else None
        yield Shape(pixels, identity, int(plane.get("z", 0)), int(plane.get("t", 0)))


def _polygons(geometry: Any) -> list[Any]:
    match geometry["type"]:
        case "Polygon":
            return [geometry["coordinates"]]
        case "MultiPolygon":
            return list(geometry["coordinates"])
        case "GeometryCollection":
            return [polygon for one in geometry["geometries"] for polygon in _polygons(one)]
        case kind if kind in _WITHOUT_AREA:
            return []
    raise ValueError(f"GeoJSON has no geometry {geometry['type']!r}")


def _feature(region: Region, z: int | None, mask: np.ndarray) -> dict[str, Any]:
    from scipy import ndimage  # it takes long to import

    checkpoint()
    pieces, polygons, identity = ndimage.label(mask)[0], [], region.identity
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        rings = region.rings(pieces[box] == number, [part.start for part in box])
        rings.sort(key=lambda ring: ring[:, 0].min())  # the outer one comes first
        polygons.append([[*ring.tolist(), ring[0].tolist()] for ring in rings])
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    if z or region.frame:
        geometry["plane"] = {"c": -1, "z": z or 0, "t": region.frame or 0}
    notes = {key: str(value) for key, value in identity.notes.items()}
    own: dict[str, Any] = {"objectType": "annotation", "name": identity.name, "metadata": notes}
    if identity.colour:
        colour = list(bytes.fromhex(identity.colour[1:]))
        own["classification"] = {"name": identity.class_name, "color": colour}
    return {"type": "Feature", "geometry": geometry, "properties": own}

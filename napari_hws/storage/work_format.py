"""The layout of a saved file. See docs/file-format.md.

A change that an older release would misread needs a new VERSION, a migration, and a new file in
tests/annotation/saved.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, LAST_OBJECT
from napari_hws.core.refinement.prompts import Kind
from napari_hws.image.transform import Transform
from napari_hws.image.view import View
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.objects.classes import MAX_CLASSES, ObjectClass
from napari_hws.objects.history import FIRST_SET

FORMAT, VERSION = "napari-hws work", 3
#: More objects than this go into a table. A file without one is still of version 2.
MAX_LISTED = 10_000

_Index = Annotated[int, Field(ge=0)]
_Number = Annotated[int, Field(ge=1, le=LAST_OBJECT)]


# An array is stored beside the entries. Its field, such as `mask`, holds its name in the archive.
@dataclass
class PatchEntry:
    number: Annotated[int, Field(ge=BACKGROUND, le=LAST_OBJECT)]
    grid: tuple[int, ...]
    corner: tuple[_Index, ...]
    mask: str


@dataclass
class StrokeEntry(PatchEntry):
    kind: Kind


@dataclass
class ObjectEntry(PatchEntry):
    name: str
    strokes: _Index
    class_key: str = ""
    object_set: _Index = 0
    is_corrected: bool = False
    doubt: Annotated[float, Field(ge=0, le=1)] | None = None


@dataclass
class TableEntry:
    rows: str
    masks: str
    names: dict[int, str]
    doubts: str | None = None


@dataclass
class RasterEntry:
    name: str
    fingerprint: Fingerprint
    rgb: bool = False
    absolute_path: str | None = None
    relative_path: str | None = None
    levels: tuple[str, ...] = ()
    series: _Index | None = None
    channel_names: tuple[str, ...] = ()


@dataclass
class HierarchyEntry:
    leaves: str
    join_levels: str
    merges: str
    floor: float
    connectivity: int
    weights: str | None
    weights_are_levels: bool


@dataclass
class ReopenedEntry:
    number: Annotated[int, Field(ge=FIRST_OBJECT, le=LAST_OBJECT)]
    time_point: tuple[_Index, ...] | None
    name: str
    kept_as: Annotated[int, Field(ge=1, le=LAST_OBJECT)] | None = None
    class_key: str = ""


@dataclass
class ResultEntry:
    time_point: tuple[_Index, ...]
    objects: list[PatchEntry]


@dataclass
class ImportedEntry:
    name: str
    hierarchy: _Index
    view: View
    min_area: _Index


@dataclass
class CutEntry:
    title: str
    hierarchy: _Index
    view: View
    starts: str


@dataclass
class LineageEntry:
    mothers: dict[_Number, Annotated[int, Field(ge=0, le=LAST_OBJECT)]]
    doubts: list[tuple[_Index, _Number, Annotated[float, Field(ge=0, le=1)]]]
    fixed: list[tuple[_Index, _Number]]
    ended: list[tuple[_Index, _Number]]


@dataclass
class WorkEntry:
    image: RasterEntry
    transform: Transform
    view: View
    settings: dict[str, Any]
    strokes: list[StrokeEntry]
    stroke_lists: list[list[StrokeEntry]]
    objects: list[ObjectEntry]
    reopened: list[ReopenedEntry]
    more_channels: list[RasterEntry]
    mask: RasterEntry | None
    boundaries: RasterEntry | None
    results: list[ResultEntry] = field(default_factory=list)
    imported: ImportedEntry | None = None
    cuts: list[CutEntry] = field(default_factory=list)
    hierarchies: list[HierarchyEntry] = field(default_factory=list)
    cut_at: dict[Literal["regions", "level"], float] = field(default_factory=dict)
    truths: list[RasterEntry] | None = None
    ignore: tuple[int, ...] = ()
    checksum: int | None = None
    saved_as: tuple[str, str] | None = None
    classes: Annotated[tuple[ObjectClass, ...], Field(max_length=MAX_CLASSES)] = ()
    object_sets: tuple[str, ...] = (FIRST_SET,)
    present_set: _Index = 0
    present_class: str = ""
    object_table: TableEntry | None = None
    deleted: TableEntry | None = None
    lineages: dict[str, LineageEntry] = field(default_factory=dict)
    sets: dict[str, Any] = field(default_factory=dict)

"""The icons of the buttons. They are line drawings, so that they take any theme's colour."""

from functools import cache

from qtpy.QtCore import QByteArray
from qtpy.QtSvg import QSvgRenderer

_FILLED = 'fill="currentColor"'
_DASHED = 'stroke-dasharray="2.5 2.5"'
#: The SVG elements of each icon, on a square of 20 units. A tool's icon has the tool's name.
ICONS = {
    "object": f'<circle cx="10" cy="10" r="8"/><circle cx="10" cy="10" r="3.2" {_FILLED}/>',
    "background": '<circle cx="12.5" cy="7.5" r="5.5"/>'
    '<path d="M3 7q0 10 10 10" stroke-width="3.4"/>',
    "box": f'<rect x="2" y="3" width="16" height="14" {_DASHED}/><circle cx="10" cy="10" r="3.5"/>',
    "erase": '<path d="M7 17l-4.5-4.5l10-10l5.5 5.5l-9 9zh11M6.5 8.5l5.5 5.5"/>',
    "select": '<path d="M5 2v14l3.7-3.4l2.5 5.4l2.4-1.1l-2.5-5.3h4.9z"/>',
    "merge": '<path d="M10 6.2a5.2 5.2 0 1 0 0 7.6a5.2 5.2 0 1 0 0-7.6z"/>',
    "split": '<path d="M7 4a6 6 0 0 0 0 12zM13 4a6 6 0 0 1 0 12zM10 1v18"/>',
    "delete": '<path d="M3 5h14M8 5v-2.5h4v2.5M5 5l1 13h8l1-13M8.5 9v5M11.5 9v5"/>',
    "draw": '<path d="M3 17l1-4.5l10-10l3.5 3.5l-10 10zM12 4.5l3.5 3.5"/>',
    "join": '<circle cx="4" cy="10" r="3"/><circle cx="16" cy="10" r="3"/><path d="M7 10h6"/>',
    "cut": '<circle cx="4" cy="10" r="3"/><circle cx="16" cy="10" r="3"/><path d="M11.5 3l-3 14"/>',
    "mother": '<circle cx="4.5" cy="10" r="3.5"/><circle cx="16" cy="4" r="2.5"/>'
    '<circle cx="16" cy="16" r="2.5"/><path d="M8 8.5l5.5-3M8 11.5l5.5 3"/>',
    "finer": '<rect x="2.5" y="2.5" width="15" height="15" rx="2"/><path d="M10 3v14M10 10h7"/>',
    "coarser": '<rect x="2.5" y="2.5" width="15" height="15" rx="2"/>',
    "take_region": '<path d="M3 11l4.5 4.5L17 5"/>',
    "undo": '<path d="M7 3l-4 4l4 4M3 7h9a5 5 0 0 1 0 10h-4"/>',
    "redo": '<path d="M13 3l4 4l-4 4M17 7h-9a5 5 0 0 0 0 10h4"/>',
    "settings": '<path d="M2 5h16M2 10h16M2 15h16"/>'
    + "".join(
        f'<circle cx="{x}" cy="{y}" r="1.6" {_FILLED}/>' for x, y in ((6, 5), (14, 10), (8, 15))
    ),
}


@cache
def drawing(name: str, colour: str) -> QSvgRenderer:
    style = 'fill="none" stroke-width="1.5" stroke-linecap="round" stroke-linejoin="round"'
    svg = f'<svg viewBox="0 0 20 20"><g stroke="currentColor" {style}>{ICONS[name]}</g></svg>'
    return QSvgRenderer(QByteArray(svg.replace("currentColor", colour).encode()))

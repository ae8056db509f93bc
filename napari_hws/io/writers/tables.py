"""Tables for spreadsheets."""

import codecs
import csv
import math
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from numbers import Integral, Real
from os import PathLike

from napari_hws.io.atomic import atomic_write

#: A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(
    path: str | PathLike[str],
    rows: Iterable[Mapping[str, object]],
    first: Iterable[str] = (),
    *,
    are_alike: bool = False,
) -> None:
    """Write rows under a header of `first` and all their keys. No value or NaN is an empty cell.

    Text is quoted, and gets a leading apostrophe where it would run as a formula. The byte
    order mark tells Excel that the file is UTF-8. Rows that `are_alike` in their keys are not
    held in memory.
    """
    rest = iter(rows)
    head = list(islice(rest, 1 if are_alike else None))
    header = list(dict.fromkeys([*first, *(key for row in head for key in row)]))
    with atomic_write(path) as file:
        writer = csv.writer(
            codecs.getwriter("utf-8-sig")(file, "replace"), quoting=csv.QUOTE_NONNUMERIC
        )
        writer.writerow(map(_cell, header))
        writer.writerows([_cell(row.get(key)) for key in header] for row in chain(head, rest))


def _cell(value: object) -> str | float:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return "" if math.isnan(value) else float(value)
    text = "" if value is None else str(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text

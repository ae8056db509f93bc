"""The command line and the result files that the tables of `make bench` share."""

import argparse
import os
import platform
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import measure

RESULTS = Path(__file__).parent / "results"

Row = tuple[str, ...]
Value = TypeVar("Value")


class Table:
    """A Markdown table, and the choice of its rows from the command line."""

    def __init__(self, name: str, description: str | None, **options: dict) -> None:
        parser = argparse.ArgumentParser(
            description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        parser.add_argument("data", type=Path, help="the folder of the data sets")
        parser.add_argument("rows", nargs="*", help="regular expressions for the rows' names")
        parser.add_argument("--list", action="store_true", help="print the names, and stop")
        parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
        for option, details in options.items():
            parser.add_argument(f"--{option}", **details)
        self.options = parser.parse_intermixed_args()
        if self.options.cpu:
            measure.clock = measure.cpu_time
        # A run of some rows does not replace the whole table.
        choices = [word for word in sys.argv[1:] if Path(word) != self.options.data]
        self.path = RESULTS / ("-".join(re.findall(r"\w+", " ".join([name, *choices]))) + ".md")
        self._failed: list[str] = []

    def chosen(self, rows: Mapping[str, Value]) -> dict[str, Value]:
        """The rows that the command line names, or all."""
        pattern = "|".join(self.options.rows)
        found = {name: row for name, row in rows.items() if re.search(pattern, name, re.I)}
        if self.options.list:
            print(*found, sep="\n")
            sys.exit()
        return found or sys.exit(f"No row is named {pattern}. See --list.")

    def attempt(self, name: str, work: Callable[[], Value]) -> Value | None:
        """A failure does not cost the other rows. It gives None, and the exit status 1."""
        try:
            return work()
        except Exception:
            traceback.print_exc()
            self._failed.append(name)
            return None

    def write(self, titles: Row, rows: Iterable[Row]) -> None:
        """Write the table so far."""
        packages = ("napari-hws", "higra", "scikit-image", "numpy", "napari")
        versions = ", ".join(f"{name} {version(name)}" for name in packages)
        machine = f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores"
        clock = "CPU time" if self.options.cpu else "Wall time"
        lines = map(line, [titles, ("---",) * len(titles), *rows])
        RESULTS.mkdir(exist_ok=True)
        self.path.write_text("\n".join([f"{versions}, {machine}. {clock}.\n", *lines, ""]))

    def end(self) -> None:
        """Say where the table is, and what failed."""
        print(f"\nWrote {self.path}")
        if self._failed:
            sys.exit(f"Failed: {', '.join(self._failed)}")

    def run(self, titles: Row, parts: Mapping[str, Callable[[Path], Iterable[Row]]]) -> None:
        """Print and write the rows that the chosen parts yield from the data, as they come."""
        rows: list[Row] = []

        def take(name: str) -> None:
            for row in parts[name](self.options.data):
                print(line(row), flush=True)
                rows.append(row)
                self.write(titles, rows)

        for name in self.chosen(parts):
            self.attempt(name, lambda name=name: take(name))
        self.end()


def line(cells: Sequence[str]) -> str:
    """A row in Markdown."""
    return f"| {' | '.join(cells)} |"


def each(values: Mapping[str, float], form: str) -> str:
    """A figure for each name."""
    return ", ".join(f"{name} {value:{form}}" for name, value in values.items())

"""The folder beside a report, with each of its figures and tables as files."""

import json
import re
from pathlib import Path

from napari_hws.batch.benchmark.tables import Table
from napari_hws.core.errors import InputError
from napari_hws.io.atomic import atomic_write
from napari_hws.io.writers.tables import write_csv

#: Lists the files that a report wrote. Only those are ever replaced or removed.
INDEX = ".written.json"


class ReportFiles:
    """Collects the files of the report at `path`, and then writes them."""

    def __init__(self, path: Path) -> None:
        self.folder = path.with_name(f"{path.stem}-files")
        self._contents: dict[str, bytes | Table] = {}
        self._stems: set[str] = set()

    def add(self, name: str, **by_suffix: str | bytes | Table) -> str:
        """Add files of one name, made safe and unique, and return where they will be."""
        safe = "/".join(re.sub(r"[^\w-]+", "-", part)[:60] for part in name.split("/", 1))
        stem, count = safe, 1
        while stem.casefold() in self._stems:
            count += 1
            stem = f"{safe}-{count}"
        self._stems.add(stem.casefold())
        for suffix, content in by_suffix.items():
            encoded = content.encode(errors="replace") if isinstance(content, str) else content
            self._contents[f"{stem}.{suffix}"] = encoded
        return f"{self.folder.name}/{stem}.{', .'.join(by_suffix)}"

    def write(self) -> None:
        """Replace the files of an earlier report."""
        present = {one.relative_to(self.folder).as_posix() for one in self.folder.rglob("*.*")}
        earlier = present & self._earlier()
        if foreign := (present - earlier) & self._contents.keys():
            raise InputError(
                f"{self.folder / min(foreign)} is not from a report, and would be replaced. "
                "Move it away, and run this again."
            )
        self._write(INDEX, json.dumps(sorted({*earlier, *self._contents})).encode())
        for name, content in self._contents.items():
            self._write(name, content)
        for name in earlier - self._contents.keys():
            (self.folder / name).unlink()
        self._write(INDEX, json.dumps(sorted(self._contents)).encode())

    def _earlier(self) -> set[str]:
        try:
            return set(json.loads((self.folder / INDEX).read_bytes()))
        except (OSError, ValueError, TypeError):
            return set()

    def _write(self, name: str, content: bytes | Table) -> None:
        if isinstance(content, Table):
            write_csv(self.folder / name, content.records())
            return
        with atomic_write(self.folder / name) as file:
            file.write(content)

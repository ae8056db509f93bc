"""Keeps each image's rows until the table is whole, so that a stopped run goes on where it was."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_hws.batch.jobs import Job
from napari_hws.core.errors import InputError
from napari_hws.io.faults import writing
from napari_hws.io.fingerprints import FileStamp

Rows = list[dict[str, Any]]


class KeptRows:
    """A hidden file beside the table, with a line for each image. A cut-off line is passed over."""

    def __init__(self, table: Path) -> None:
        self._path, self._rows = table.with_name(f".{table.name}.rows"), dict[str, Rows]()
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    self._rows.update(json.loads(line))

    def of(self, job: Job) -> Rows | None:
        """A job's rows, if its image, mask, settings and labels are as they were then."""
        if self._rows and all(part.output_exists for part in job.parts):
            with suppress(InputError):  # the job will report it
                return self._rows.get(_key(job))
        return None

    def add(self, job: Job, rows: Rows) -> None:
        with suppress(InputError), writing(self._path):  # the table itself may still be written
            line = json.dumps({_key(job): rows})
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{line}")

    def clear(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _key(job: Job) -> str:
    files = filter(None, (job.mask, *(part.output for part in job.parts)))
    return job.digest(job.open("none"), [FileStamp.of(path).state for path in files])

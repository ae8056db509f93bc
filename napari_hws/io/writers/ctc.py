"""Tracks in the layout of the Cell Tracking Challenge's results."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from napari_hws.core.errors import InputError
from napari_hws.io.atomic import atomic_write

#: The end of the name of a folder of results.
ENDING = "_RES"
_HIGHEST = 2**16 - 1


def ctc_files(folder: Path, n_frames: int) -> list[Path]:
    """The table of tracks, and then each frame's mask."""
    digits = max(3, len(str(n_frames - 1)))
    return [folder / "res_track.txt", *(folder / f"mask{t:0{digits}}.tif" for t in range(n_frames))]


def write_track_table(
    path: Path, times: Mapping[int, Sequence[int]], parents: Mapping[int, int]
) -> dict[tuple[int, int], int]:
    """Write the table for each track's sorted time points. Returns each place's label in the masks.

    The layout knows no gap, so a track goes on after one under a new label, as its own daughter.
    """
    free = (label for label in count(1) if label not in times)
    labels, rows = dict[tuple[int, int], int](), dict[int, list[int]]()
    for number, own in sorted(times.items(), key=lambda track: track[1][0]):
        label = labels[times[parents[number]][-1], parents[number]] if number in parents else 0
        for before, time in zip([None, *own], own, strict=False):
            if before != time - 1:
                new = number if before is None and number <= _HIGHEST else next(free)
                rows[new], label = [new, time, time, label], new
            labels[time, number], rows[label][2] = label, time
    if len(rows) > _HIGHEST:
        raise InputError(f"The Cell Tracking Challenge's layout holds {_HIGHEST:,} tracks at most.")
    with atomic_write(path) as file:
        file.writelines(b"%d %d %d %d\n" % tuple(row) for row in sorted(rows.values()))
    return labels

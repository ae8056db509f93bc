"""`napari-hws detect` block by block, beside the same volume in memory.

usage: python benchmarks/large_detection.py DATA [SIDE]
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np
import psutil
import tifffile

import napari_hws as hws

COMMAND = [sys.executable, "-c", "from napari_hws.cli import main; main()", "detect"]


def detect(image: Path, out: Path) -> np.ndarray:
    """Print the time, and the most memory and disk that the command and its workers held."""
    start, peak, disk = perf_counter(), 0, 0
    command = psutil.Popen([*COMMAND, image, "-o", out], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.Error):
            every = [command, *command.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in every))
        if not disk and any(out.parent.glob(".*-blocks-*/*/numbers-*")):  # nothing large follows
            disk = sum(file.stat().st_size for file in out.parent.glob(".*-blocks-*/**/*"))
        sleep(0.05)
    seconds, labels = perf_counter() - start, hws.read_image(out).data
    room = f"{peak / 1e9:.2f} GB of memory, {disk / 1e9:.2f} GB on disk"
    print(f"{out.name}: {labels.max()} objects, {seconds:.0f} s, {room}", flush=True)
    return labels


def main() -> None:
    side = int(sys.argv[2]) if len(sys.argv) > 2 else 512
    nuclei = tifffile.imread(Path(sys.argv[1], "microscopy", "nuclei-3d", "image.tif"))
    with TemporaryDirectory() as name:
        image = Path(name, "image.tif")
        volume = np.pad(nuclei, [(0, side - length) for length in nuclei.shape], "wrap")
        tifffile.imwrite(image, volume, tile=(128, 128), metadata={"axes": "ZYX"})
        in_blocks, whole = (detect(image, Path(name, out)) for out in ("blocks.zarr", "whole.tif"))
    print(hws.instance_scores(in_blocks, whole))


if __name__ == "__main__":
    main()

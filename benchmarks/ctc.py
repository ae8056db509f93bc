"""Have traccuracy, an independent reader, check and score our export of a movie's tracks.

usage: python benchmarks/ctc.py DATA    (after pip install traccuracy)
"""

import shutil
import sys
import tempfile
from pathlib import Path

import tifffile
from traccuracy import run_metrics
from traccuracy.loaders import load_ctc_data
from traccuracy.matchers import CTCMatcher
from traccuracy.metrics import CTCMetrics

import napari_hws as hws


def main(folder: Path, out: Path) -> None:
    """Print the challenge's measures. Nuclei at the rim, which it does not mark, count as false."""
    work = hws.Annotation(tifffile.imread(folder / "image.tif"), roles=("time", "space", "space"))
    work.track()
    work.export(out / "01_RES")
    (out / "TRA").mkdir()
    shutil.copy(folder / "lineage.txt", out / "TRA" / "man_track.txt")
    for time, markers in enumerate(tifffile.imread(folder / "tracks.tif")):
        tifffile.imwrite(out / "TRA" / f"man_track{time:03}.tif", markers)
    graphs = (load_ctc_data(str(out / name), run_checks=True) for name in ("TRA", "01_RES"))
    print(run_metrics(*graphs, CTCMatcher(), [CTCMetrics()])[0][0]["results"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) / "microscopy" / "tracking", Path(scratch))

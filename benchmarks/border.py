"""Mean F on the scribbled GrabCut photographs for each use of the frame, as strokes are added.

python benchmarks/border.py DATA
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import napari_hws as hws


def stages(scribbles: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The object strokes alone, then with each of four single background pixels, then all."""
    alone = np.where(scribbles == 2, scribbles, 0)
    background = np.flatnonzero(scribbles == 1)
    dabs = [alone.copy() for _ in range(4)]
    for markers, pixels in zip(dabs, np.array_split(background, 4), strict=True):
        markers.flat[pixels[0]] = 1
    return [("object only", alone), *(("one dab", dab) for dab in dabs), ("all", scribbles)]


def main(folder: Path) -> None:
    scores: dict[object, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted((folder / "scribbles-sparse").glob("*.png")):
        image = hws.read_image(next((folder / "data_GT").glob(f"{path.stem}.*")))
        truth = np.atleast_3d(hws.read_image(folder / f"boundary_GT/{path.stem}.bmp").data)[..., 0]
        tree = hws.build_hierarchy(hws.edge_weights(image.data, channel_axis=image.channel_axis))
        for frame in (False, True, "auto"):
            live = hws.LiveSegmentation(tree, frame=frame)
            for kind in ("sparse", "dense"):
                scribbles = hws.read_markers(folder / f"scribbles-{kind}" / path.name)
                for stage, markers in stages(scribbles):
                    live.update(markers)
                    f = hws.object_scores(live.labels, truth, ignore=128).f
                    scores[frame][f"{kind}, {stage}"].append(f)
    print("| frame |", " | ".join(scores["auto"]), "|\n|---" + "|---" * 6 + "|")
    for frame, row in scores.items():
        print(f"| {frame} |", " | ".join(f"{np.mean(values):.3f}" for values in row.values()), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1], "grabcut"))

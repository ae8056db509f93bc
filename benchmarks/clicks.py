"""Objects from the clicks of a simulated user, beside SAM 2.1 tiny.

    python benchmarks/clicks.py FOLDER... [--sam] [--speed] [--off-centre SEED]

Each FOLDER holds images/ and labels/. `--sam` needs torch and transformers, and downloads the
model. `--speed` uses only each folder's first image, cut to 512 x 512. With `--off-centre`, the
user clicks at random within the error, and not on its deepest pixel.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from PIL import Image

import napari_hws as hws
from napari_hws.evaluation import clicks

Respond = Callable[[list[clicks.Click]], np.ndarray]

SAM, SAM_SIDE = "facebook/sam2.1-hiera-tiny", 1024
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def ours(image: np.ndarray) -> Respond:
    work = hws.Annotation(image, channel_axis=-1 if image.ndim == 3 else None)

    def respond(made: list[clicks.Click]) -> np.ndarray:
        while len(made) == 1 and work.editor.history.past:
            work.undo()
        work.paint(made[-1][0], 1 + made[-1][1])
        return work.result == 2

    return respond


@cache
def sam_model() -> Any:
    import torch
    from transformers import Sam2Model

    torch.set_grad_enabled(False)
    return Sam2Model.from_pretrained(SAM).eval()


def sam(image: np.ndarray) -> Respond:
    """The whole image, the best of three masks for the first click, and then its last mask."""
    import torch
    from torch.nn.functional import interpolate

    rgb = image[..., :3] if image.ndim == 3 else np.dstack([image] * 3)
    rgb = rgb / 255 if rgb.dtype == np.uint8 else (rgb - rgb.min()) / np.ptp(rgb)
    planes = torch.tensor((rgb - IMAGENET_MEAN) / IMAGENET_SPREAD).permute(2, 0, 1)[None].float()
    model, last = sam_model(), [None]
    embeddings = model.get_image_embeddings(interpolate(planes, SAM_SIDE, mode="bilinear"))

    def respond(made: list[clicks.Click]) -> np.ndarray:
        middles = np.array([[(part.start + part.stop) / 2 for part in dab] for dab, _ in made])
        found = model(
            image_embeddings=embeddings,
            input_points=torch.tensor(middles * SAM_SIDE / image.shape[:2])
            .flip(1)[None, None]
            .float(),
            input_labels=torch.tensor([[[int(on_object) for _, on_object in made]]]),
            input_masks=last[0] if len(made) > 1 else None,
            multimask_output=len(made) == 1,
        )
        last[0] = found.pred_masks[:, :, found.iou_scores.argmax()]
        return interpolate(last[0], image.shape[:2], mode="bilinear")[0, 0].numpy() > 0

    return respond


def cases(folder: Path, for_speed: bool) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    paths, count = clicks.sample_images(sorted((folder / "images").iterdir()))
    part = np.s_[:512, :512] if for_speed else ...
    for path in paths[:1] if for_speed else paths:
        labels = np.array(Image.open(folder / "labels" / f"{path.stem}.png"))[part]
        truths = [labels == number for number in clicks.sample_objects(labels, count)]
        yield np.array(Image.open(path))[part], truths


def measure(
    start: Callable[[np.ndarray], Respond], folder: Path, for_speed: bool, seed: int | None
) -> list[float]:
    """The IoU after 1, 3 and 5 clicks, the setbacks, and the ms to get ready and for a click."""
    ious, ready, answers = [], [], []
    rng = None if seed is None else np.random.default_rng(seed)
    for image, truths in cases(folder, for_speed):
        began = perf_counter()
        respond = start(image)
        ready.append(perf_counter() - began)

        def timed(made: list[clicks.Click], respond: Respond = respond) -> np.ndarray:
            began = perf_counter()
            found = respond(made)
            answers.append(perf_counter() - began)
            return found

        ious += [clicks.play(timed, truth, np.ones_like(truth), rng) for truth in truths]
    setbacks = np.mean(np.diff(ious) < -clicks.SETBACK)
    return [*np.mean(ious, axis=0)[::2], setbacks, 1e3 * np.mean(ready), 1e3 * np.mean(answers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sam", action="store_true")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--off-centre", type=int, metavar="SEED")
    options = parser.parse_args()
    for start in [ours, sam] if options.sam else [ours]:
        start(np.random.default_rng(0).random((99, 99)))([(np.s_[9:12, 9:12], True)])  # warm up
        print(f"\n| {start.__name__} | 1 click | 3 | 5 | Setbacks | Ready, ms | A click, ms |")
        print("|---|---|---|---|---|---|---|")
        rows = {
            folder.name: measure(start, folder, options.speed, options.off_centre)
            for folder in options.folders
        }
        for name, row in (rows | {"Mean": np.mean(list(rows.values()), axis=0)}).items():
            print("| {} | {:.3f} | {:.3f} | {:.3f} | {:.1%} | {:.0f} | {:.1f} |".format(name, *row))


if __name__ == "__main__":
    main()

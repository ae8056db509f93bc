"""Outline the objects in photographs with SAM 2.1, which teaches the network that edits a mask.

    python -m training.clicks.teacher PHOTOGRAPHS OUT

OUT receives NAME.npz for each NAME.jpg, with a stack of masks that may overlap. They are
model-labelled. The same command resumes.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from skimage.morphology import remove_small_holes, remove_small_objects
from skimage.segmentation import find_boundaries
from torch import Tensor
from torch.nn import functional as F
from transformers import Sam2Config, Sam2Model

from training.clicks.contours import gradient

TEACHER = "facebook/sam2.1-hiera-tiny"
#: The teacher sees a square of this side. Its usual 1024 adds little to 299 pixels.
SIDE = 640
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
#: It is asked about a grid of points at these shares of each side, and about a few boxes.
GRID = 0.27, 0.5, 0.73
BOXES = (0.02, 0.02, 0.98, 0.98), (0.15, 0.15, 0.85, 0.85)
#: Then it is asked about the boxes around at most this many of its answers.
MAX_BOXES = 6
#: A mask needs this expected IoU, and this IoU between its cuts at the logits 1 and -1.
MIN_QUALITY, MIN_STABILITY = 0.5, 0.82
#: It covers between these shares of the photograph, and at most this share of its border.
AREAS, MAX_BORDER = (0.004, 0.75), 0.25
#: At most this share of its outline has less than FLAT of the photograph's strongest gradient.
MAX_FLAT, FLAT = 0.2, 0.08
#: Masks with a higher IoU are the same.
SAME = 0.8
#: A piece or a hole with less than this share of a mask is a speck.
SPECK_SHARE = 0.02


def load_teacher() -> Sam2Model:
    """SAM for a square of SIDE pixels."""
    config = Sam2Config.from_pretrained(TEACHER)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // step] * 2 for step in (4, 8, 16)]
    return Sam2Model.from_pretrained(TEACHER, config=config).eval()


def answers(teacher: Sam2Model, image: np.ndarray) -> tuple[Tensor, Tensor]:
    """The logits of all masks at the image's size, and the IoU that the teacher expects of each.

    A point mostly gives a sure mask of a part, and a hazy one of the whole. So the teacher is asked
    again, with the box around each large mask.
    """
    scaled = torch.from_numpy((image / 255 - MEAN) / DEVIATION).float().permute(2, 0, 1)[None]
    points = SIDE * torch.cartesian_prod(*[torch.tensor(GRID)] * 2)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        seen = teacher.get_image_embeddings(F.interpolate(scaled, SIDE, mode="bicubic"))
        found = [teacher(image_embeddings=seen, input_points=points[None, :, None])]
        boxes = [*BOXES, *_boxes(found[0].pred_masks.flatten(0, 2).float().numpy() > 0)]
        found.append(teacher(image_embeddings=seen, input_boxes=SIDE * torch.tensor([boxes])))
    logits = torch.cat([one.pred_masks.flatten(0, 2) for one in found]).float()
    qualities = torch.cat([one.iou_scores.flatten() for one in found]).float()
    return F.interpolate(logits[None], image.shape[:2], mode="bilinear")[0], qualities


def _boxes(masks: np.ndarray) -> list[tuple[float, ...]]:
    """Distinct boxes around the largest masks that are not the ground, in shares of a side."""
    boxes: list[tuple[float, ...]] = []
    for mask in sorted(filter(_is_figure, masks), key=np.count_nonzero, reverse=True):
        rows, columns = np.nonzero(remove_small_objects(mask, max_size=mask.sum() // 10))
        if len(rows):
            box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / len(
                mask
            )
            if all(np.abs(box - other).max() > 0.08 for other in boxes):
                boxes.append(tuple(box.tolist()))
    return boxes[:MAX_BOXES]


def _is_figure(mask: np.ndarray) -> bool:
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(AREAS[0] < mask.mean() < AREAS[1] and border.mean() <= MAX_BORDER)


def objects(image: np.ndarray, logits: np.ndarray, qualities: np.ndarray) -> np.ndarray:
    """The masks that are sure, distinct, outlined and not the ground. The surest comes first."""
    kept: list[np.ndarray] = []
    is_flat = cv2.dilate(gradient(image.astype(np.float32), 1), np.ones((5, 5))) < FLAT
    for index in np.argsort(-qualities)[: np.count_nonzero(qualities >= MIN_QUALITY)]:
        mask = logits[index] > 0
        speck = int(SPECK_SHARE * mask.sum())
        mask = remove_small_holes(remove_small_objects(mask, max_size=speck), max_size=speck // 4)
        if (
            _is_figure(mask)
            and is_flat[find_boundaries(mask)].mean() <= MAX_FLAT
            and (logits[index] > 1).sum() >= MIN_STABILITY * (logits[index] > -1).sum()
            and all((mask & other).sum() < SAME * (mask | other).sum() for other in kept)
        ):
            kept.append(mask)
    return np.array(kept, bool).reshape(-1, *logits.shape[1:])


def main() -> None:
    """Write the masks of each photograph that has none yet."""
    parser = argparse.ArgumentParser(description="Outline the objects in photographs with SAM.")
    parser.add_argument("photographs", type=Path, help="a folder of JPEG files")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    teacher = load_teacher()
    for path in sorted(options.photographs.glob("*.jpg")):
        if not (out := options.out / f"{path.stem}.npz").exists():
            image = np.array(Image.open(path).convert("RGB"))
            logits, qualities = answers(teacher, image)
            np.savez_compressed(out, masks=objects(image, logits.numpy(), qualities.numpy()))


if __name__ == "__main__":
    main()

"""Real photographs, with the objects that `teacher` outlined in them."""

import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb

from training.cells.fields import Labels, Plane, Random, blur, noise
from training.clicks.photographs import LabelledPhotograph

#: Of the photographs, sorted by name, one in this many is held out.
HELD_OUT_EVERY = 16
#: A mask is a part of a larger one that holds this share of it.
PART_SHARE = 0.8


def photograph_files(folder: Path, held_out: bool) -> list[Path]:
    """The photographs to train on, or those that are held out."""
    paths = sorted(folder.glob("*.jpg"))
    return [path for index, path in enumerate(paths) if (index % HELD_OUT_EVERY == 0) == held_out]


def read_photograph(path: Path, masks: Path) -> LabelledPhotograph:
    """A photograph in 8 bits, with its whole objects. The teacher's other masks are their parts."""
    image = np.array(Image.open(path).convert("RGB"))
    labels, parts = np.zeros((2, *image.shape[:2]), np.uint8)
    found = np.load(masks / f"{path.stem}.npz")["masks"]
    for number, mask in enumerate(sorted(found, key=np.count_nonzero, reverse=True), 1):
        parts[mask] = number
        if np.mean(labels[mask] > 0) < PART_SHARE:
            labels[mask] = number
    return LabelledPhotograph(image, labels, parts)


class TaughtPhotographs:
    """An endless supply of them, varied, and at times with objects pasted in from others."""

    def __init__(self, folder: Path, masks: Path) -> None:
        self.all = []
        for path in photograph_files(folder, held_out=False):
            image, labels, parts = read_photograph(path, masks)
            if labels.any():
                small = felzenszwalb(image[::2, ::2], 300, 0.6, 25)
                patches = cv2.resize(small.astype(np.uint8), labels.shape[::-1], None, 0, 0, 0)
                patches = cv2.medianBlur(patches, 3) + 37 * parts
                self.all.append(LabelledPhotograph(image, labels, patches))

    def pick(self, rng: Random) -> LabelledPhotograph:
        """Any of them, as RGB from about 0 to 1."""
        image, labels, parts = self._turned(rng, rng.scale(0.6, 1.25), 0.08)
        for _ in range(rng.integers(1, 4) if rng.chance(0.3) else 0):
            self._paste(rng, image, labels, parts)
        image = blur(image.clip(0) ** math.exp(rng.normal(0, 0.2)), rng.sometimes(0.3, 0.4, 1.3))
        image += rng.scale(0.001, 0.02) * noise(rng, len(image), 1)[..., None]
        return LabelledPhotograph(image, labels, parts)

    def _turned(self, rng: Random, zoom: float, shift: float) -> LabelledPhotograph:
        """A photograph that is zoomed, tilted and tinted. Its mirror images have no objects."""
        image, labels, parts = self.all[rng.integers(len(self.all))]
        size, middle = labels.shape[::-1], len(labels) / 2
        matrix = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 12), zoom)
        matrix[:, 2] += rng.normal(0, shift, 2) * len(labels)
        image = cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REFLECT)
        parts = cv2.warpAffine(parts, matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
        labels = cv2.warpAffine(labels, matrix, size, None, cv2.INTER_NEAREST)
        if rng.chance(0.2):
            image = image[..., rng.permutation(3)]
        image = image * (np.exp(rng.normal(0, 0.08, 3)) / 255).astype(np.float32)
        is_real = cv2.warpAffine(np.ones_like(labels), matrix, size, None, cv2.INTER_NEAREST)
        # An object that the photograph's edge cuts would seem to go on in its mirror image.
        is_cut = np.bincount(labels.ravel(), 1 - cv2.erode(is_real, np.ones((3, 3))).ravel()) > 20
        labels = np.where(is_cut[labels], 0, labels)
        return LabelledPhotograph(image, labels.astype(np.int32), parts.astype(np.int32))

    def _paste(self, rng: Random, image: Plane, labels: Labels, parts: Labels) -> None:
        """Lay another photograph's largest object on top. It may join one, as a rider does."""
        other = self._turned(rng, rng.scale(0.35, 0.9), 0.2)
        if not other.labels.any():
            return
        mask = other.labels == np.bincount(other.labels.ravel())[1:].argmax() + 1
        share = blur(mask.astype(np.float32), rng.uniform(0.6, 1.2))[..., None]
        image += share * (other.image - image)
        under = labels[mask].max()
        labels[mask] = under if under and rng.chance(0.35) else labels.max() + 1
        parts[mask] = other.parts[mask]

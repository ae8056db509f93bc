"""An endless supply of square pictures of each subject, as files of any sort would hold them."""

import math
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb

from napari_hws.contours.subjects import Subject, subject_planes
from training.cells import camera, layouts, stains
from training.cells.crops import crop
from training.cells.drawn import raw_drawing
from training.cells.fields import Plane, Random, blur, noise, step, texture
from training.cells.samples import image_files, read, real_samples
from training.clicks.contours import gradient, imitated
from training.clicks.photographs import LabelledPhotograph, draw_photograph
from training.clicks.taught import photograph_files

SIDE = 96
SHARES = {Subject.MICROGRAPH: 0.5, Subject.PHOTOGRAPH: 0.41, Subject.CONTOUR_MAP: 0.09}
#: So many drawn pictures of each sort are kept, and each is used about so often.
POOL, USES = 1200, 25
#: The hues in which stains are often shown.
HUES = np.float32([[0, 0, 1], [0, 1, 0], [1, 0, 0], [1, 0, 1], [0, 1, 1], [1, 1, 0], [1, 1, 1]])


class Pictures:
    """Real and drawn micrographs, photographs and flat drawings in colour, and contour maps."""

    def __init__(self, cells: Path, photographs: Path, masks: Path, rng: Random) -> None:
        self.rng = rng
        samples = real_samples(cells)
        kinds = sorted({sample.kind for sample in samples})
        self.real = [[one for one in samples if one.kind == kind] for kind in kinds]
        real = (read(path)[0] for path in image_files(cells, held_out=False))
        self.stained = [one for one in real if one.ndim == 3 and np.ptp(one, axis=-1).any()]
        files = photograph_files(photographs, held_out=False)
        self.photographs = [np.array(Image.open(path).convert("RGB")) for path in files]
        self.masks = [np.load(masks / f"{path.stem}.npz")["masks"][:3].copy() for path in files]
        makers = self._drawn_micrograph, self._contour_map, self._drawing
        self._pools = {make: [make() for _ in range(POOL // 8)] for make in makers}

    def pick(self) -> tuple[Plane, int]:
        """The network's input, and the number of its subject."""
        rng = self.rng
        subject = list(SHARES)[rng.choice(len(SHARES), p=list(SHARES.values()))]
        if subject is Subject.MICROGRAPH:
            image = self._micrograph()
        elif subject is Subject.PHOTOGRAPH:
            image = self._photograph()
        else:
            image = self._view(self._pooled(self._contour_map), 0.3)
            image = 1 - image if rng.chance(0.25) else image
        return subject_planes(np.moveaxis(np.atleast_3d(image), -1, 0)), subject.value

    def _micrograph(self) -> Plane:
        rng, lot = self.rng, self.rng.random()
        if lot < 0.1:
            image = self._view(self.stained[rng.integers(len(self.stained))] / np.float32(255), 0.2)
        elif lot < 0.33:
            image = self._dyed()
        elif lot < 0.62:
            image = self._grey_view()
            if rng.chance(0.2):
                others = [self._grey_view() * rng.scale(0.05, 1) for _ in range(rng.integers(3))]
                image = self._composite(np.dstack([image, *others]))
            elif rng.chance(0.25):
                image = 1 - image
        else:
            image = self._view(self._pooled(self._drawn_micrograph), 0.35)
        image = np.rot90(image, rng.integers(4))
        return self._filed(image.mean(axis=-1) if image.ndim == 3 and rng.chance(0.12) else image)

    def _grey_view(self) -> Plane:
        """Any part of a real micrograph, which may be mirrored to show many small objects."""
        samples = self.real[self.rng.integers(len(self.real))]
        sample = samples[self.rng.integers(len(samples))]
        zoom = min(SIDE / min(sample.labels.shape) * self.rng.scale(0.5, 4), 2)
        return crop(self.rng, sample, SIDE, zoom).image[..., 0]

    def _dyed(self) -> Plane:
        """Real textures in the dyes of histology. Drawn tissue is too plain to stand for it all."""
        rng = self.rng

        def any_texture() -> Plane:
            if rng.chance(0.55):
                plane = self._grey_view().clip(0, 1.3)
            else:
                photograph = self.photographs[rng.integers(len(self.photographs))]
                plane = self._view(photograph[..., 1], 0.5)
                plane = np.abs(plane - blur(plane, rng.uniform(2, 4.5))).clip(0, 50) / 50
            return np.abs(plane - rng.chance(0.35))

        def with_fibres(plane: Plane) -> Plane:
            """Bands of connective tissue run through it."""
            grain = cv2.resize(rng.random((3 * SIDE // 2, rng.integers(6, 30))), (2 * SIDE,) * 2)
            turn = cv2.getRotationMatrix2D((SIDE, SIDE), rng.uniform(0, 180), 1)
            turn[:, 2] -= SIDE / 2
            both = np.dstack([grain ** rng.scale(1, 5), blur(grain, rng.uniform(4, 9))])
            fibres, bands = np.moveaxis(cv2.warpAffine(both, turn, (SIDE, SIDE)), -1, 0)
            share = step(rng.uniform(1, 4) * (bands - bands.mean()) / bands.std())
            return plane + share * (rng.uniform(0.2, 0.9) * fibres - plane)

        tissue = step(rng.uniform(1, 6) * (noise(rng, SIDE, rng.scale(15, 80)) + rng.uniform(0, 2)))
        positive = step(rng.uniform(1, 4) * (noise(rng, SIDE, rng.scale(8, 60)) + rng.normal(0.3)))
        first, second = any_texture(), any_texture()
        if rng.chance(0.45):
            first, second = with_fibres(first), with_fibres(second) if rng.chance(0.5) else second
        blue = rng.scale(0.3, 1.5) * (first + 0.1) * (tissue + rng.uniform(0, 0.4))
        other = rng.scale(0.5, 2) * (second + rng.random() * first + 0.3 * rng.random()) * tissue
        dye, other = (stains.DAB, other * positive) if rng.chance(0.6) else (stains.EOSIN, other)
        density = stains.absorbed(rng, blue, stains.HAEMATOXYLIN) + stains.absorbed(rng, other, dye)
        return np.exp(-density)

    def _photograph(self) -> Plane:
        rng = self.rng
        if rng.chance(0.08):
            return self._view(self._pooled(self._drawing), 0.5)
        if rng.chance(0.15):
            return self._filed(self._view(self._still_life(), 0.7))
        image = self._view(self.photographs[rng.integers(len(self.photographs))], 0.36) / 255
        if rng.chance(0.5):
            return self._filed(image @ rng.dirichlet([6, 10, 3]))
        grey = image.mean(axis=-1, keepdims=True)
        return self._filed((grey + rng.scale(0.6, 1.9) * (image - grey)) * rng.normal(1, 0.05, 3))

    def _still_life(self) -> Plane:
        """A thing on a table, a cloth or a sheet of paper, with its shadow."""
        rng = self.rng
        while not len(masks := self.masks[index := rng.integers(len(self.masks))]):
            pass
        inside = blur(masks[rng.integers(len(masks))].astype(np.float32), 0.7)
        side = len(inside)
        shadow = np.roll(blur(inside, rng.uniform(2, 10)), rng.integers(-10, 11, 2), (0, 1))
        light = 0.08 * noise(rng, side, side) - rng.uniform(0.1, 0.7) * shadow
        light += rng.scale(0.003, 0.06) * texture(rng, side, 60)
        ground = np.exp(light)[..., None] * rng.uniform(0.3, 0.9) * rng.normal(1, 0.12, 3)
        if rng.chance(0.35):  # a printed cloth
            tile = self._view(self.photographs[rng.integers(len(self.photographs))], 0.4) / 255
            cloth = np.pad(tile, [(0, 2 * SIDE)] * 2 + [(0, 0)], "reflect")[
                : rng.integers(150, 288)
            ]
            ground = ground * 2 * cv2.resize(cloth[:, : len(cloth)], (side, side))
        return ground + inside[..., None] * (self.photographs[index] / 255 - ground)

    def _plain_shapes(self) -> Plane:
        """Even grey discs, as beads are, or cells in rows between thick walls."""
        rng = self.rng
        if rng.chance(0.4):
            y, x = (np.arange(224) % rng.integers(16, 70) < rng.integers(2, 7) for _ in range(2))
            walls = blur((y[:, None] | x).astype(np.float32), rng.uniform(0.6, 1.5))
            return rng.sign() * walls + rng.scale(0.015, 0.15) * noise(rng, 224, 1)
        size, cover = rng.scale(15, 90), rng.scale(0.02, 0.4)
        labels = layouts.scatter(rng, 224, size, lambda: layouts.CIRCLE, cover, rng.uniform(0, 0.3))
        return rng.sign() * (labels > 0) + rng.scale(0.003, 0.15) * noise(rng, 224, 1)

    def _drawn_micrograph(self) -> Plane:
        if self.rng.chance(0.1):
            return self._plain_shapes()
        name, image = raw_drawing(self.rng)
        if name == "histology" or (name == "glass" and self.rng.chance(0.7)):
            return image
        if image.shape[2] > 1 or self.rng.chance(0.1):
            return self._composite(image)
        return image[..., 0]

    def _composite(self, channels: Plane) -> Plane:
        """Stains as three channels of a file, or mixed in false colours."""
        rng, channels = self.rng, np.atleast_3d(channels)
        count = channels.shape[2]
        hues = HUES[rng.permutation(3 if count <= 3 and rng.chance(0.7) else len(HUES))[:count]]
        gains = np.exp(rng.normal(0, rng.scale(0.1, 1), (count, 1)))
        return (channels @ (hues * gains) + rng.sometimes(0.3, 0, 0.5) * rng.random(3)).astype("f")

    def _contour_map(self) -> Plane:
        rng = self.rng
        image = self.photographs[rng.integers(len(self.photographs))]
        regions = (felzenszwalb(image[::2, ::2], k, 1, k // 10) for k in (1500, 200))
        labels, parts = (
            cv2.medianBlur(cv2.resize(one.astype(np.uint8), image.shape[:2], None, 0, 0, 0), 5)
            for one in regions
        )
        photograph = LabelledPhotograph(image / np.float32(255), labels, parts)
        if rng.chance(0.25):
            contours = gradient(cv2.medianBlur(photograph.image, 5), rng.scale(0.7, 2))
        else:
            contours = imitated(rng, photograph)
        contours = blur(contours.astype(np.float32), rng.sometimes(0.5, 0.5, 1.8))
        return np.maximum(contours - rng.sometimes(0.5, 0, 0.15), 0) ** rng.scale(0.6, 1.8)

    def _drawing(self) -> Plane:
        """Figures in colour, flat or textured, which the gradients for photographs suit."""
        rng = self.rng
        image, labels, parts = draw_photograph(rng)
        if rng.chance(0.7):
            regions = labels if rng.chance(0.6) else parts
            image = rng.random((regions.max() + 1, 3), np.float32)[regions]
            image += rng.sometimes(0.6, 0, 0.08) * rng.standard_normal(image.shape, np.float32)
        return image.astype(np.float32)

    def _pooled(self, make: Callable[[], Plane]) -> Plane:
        pool = self._pools[make]
        if self.rng.chance(1 / USES):
            pool[:] = [*pool[1 - POOL :], make()]
        return pool[self.rng.integers(len(pool))]

    def _view(self, image: np.ndarray, least: float) -> Plane:
        """A square that spans at least this share of the short side, perhaps mirrored."""
        rng = self.rng
        side = round(min(image.shape[:2]) * rng.scale(least, 1))
        y, x = (rng.integers(length - side + 1) for length in image.shape[:2])
        kernel = cv2.INTER_AREA if side > SIDE and rng.chance(0.8) else cv2.INTER_LINEAR
        view = cv2.resize(image[y : y + side, x : x + side], (SIDE, SIDE), interpolation=kernel)
        return view[:, :: rng.sign()].astype(np.float32)

    def _filed(self, image: Plane) -> Plane:
        """With another gamma, blur, noise or compression, which say nothing of the subject."""
        rng = self.rng
        image = (image - image.min()) / (np.ptp(image) or 1)
        image = np.ascontiguousarray(image ** math.exp(rng.normal(0, 0.25)), np.float32)
        image = np.atleast_3d(blur(image, rng.sometimes(0.25, 0.3, 1)))
        image = image + rng.chance(0.3) * rng.scale(0.003, 0.04) * noise(rng, SIDE, 1)[..., None]
        return camera.jpeg(rng, image) if rng.chance(0.1) else image

"""Small data sets in the layouts of the public ones."""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import savemat

import napari_hws as hws

#: Each image's name, with its shape and its number of annotators.
IMAGES = {"a": ((40, 56), 3), "b": ((56, 40), 2), "c": ((40, 56), 4)}


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)


def scene(name, shape):
    """A noisy photograph of a few patches, and their labels."""
    rng = np.random.default_rng(ord(name))
    labels = ndimage.gaussian_filter(rng.random((5, *shape)), (0, 6, 6)).argmax(axis=0)
    return rng.integers(0, 110, (5, 3))[labels] + rng.integers(0, 120, (*shape, 3)), labels


def make_bsds(root):
    """The test split has a ucm2 for each image. The split val has one image."""
    for split, images in ("test", IMAGES), ("val", {"v": ((40, 56), 2)}):
        for name, (shape, n_annotators) in images.items():
            image, labels = scene(name, shape)
            save(root / "data" / "images" / split / f"{name}.png", image)
            cells = np.empty((1, n_annotators), object)
            for n in range(n_annotators):  # each one sees fewer regions than the one before
                cells[0, n] = {"Segmentation": np.maximum(labels, n).astype(np.uint16) + 1}
            for folder in "data/groundTruth", "ucm2":
                (root / folder / split).mkdir(parents=True, exist_ok=True)
            savemat(root / "data" / "groundTruth" / split / f"{name}.mat", {"groundTruth": cells})
            if split == "test":
                tree = hws.build_hierarchy(hws.edge_weights(image, "rgb", -1), "volume")
                ucm = np.pad(tree.saliency().to_image(), 1, "edge")
                savemat(root / "ucm2" / split / f"{name}.mat", {"ucm2": ucm / ucm.max()})
    return root


def make_grabcut(root, folders=("data_GT", "boundary_GT")):
    for name, (shape, _) in IMAGES.items():
        image, labels = scene(name, shape)
        inside = labels == labels[20, 20]
        band = ndimage.binary_dilation(inside) & ~inside
        save(root / folders[0] / f"{name}.png", image)
        save(root / folders[1] / f"{name}.png", 255 * inside + 128 * band)
    return root


def make_weizmann(root):
    for name, (shape, _) in IMAGES.items():
        image, labels = scene(name, shape)
        save(root / name / "src_color" / f"{name}.png", image)
        for n in range(3):
            painted = np.full((*shape, 3), 90)
            painted[np.roll(labels == labels[20, 20], n, axis=1)] = 255, 0, 0
            save(root / name / "human_seg" / f"{name}_{n}.png", painted)
    return root

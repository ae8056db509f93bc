"""Count what the package takes some images for, in colour and in grey. This needs no torch.

python -m training.subjects.score FOLDER...
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from napari_hws.contours.subjects import Subject, subject_of
from napari_hws.image.picture import Picture
from napari_hws.io.file_names import images_in
from napari_hws.segmentation.api import read_image


def main() -> None:
    """Print a table with a row for each folder's images, and one for its colour images in grey."""
    parser = argparse.ArgumentParser(description="Count the subjects that images are taken for.")
    parser.add_argument("folders", type=Path, nargs="+")
    print("| Images |", " | ".join(one.name.lower() for one in Subject), "|")
    for folder in parser.parse_args().folders:
        counts = {"": Counter[Subject](), ", in grey": Counter[Subject]()}
        for file in map(read_image, images_in(folder)):
            channels = Picture.from_array(file.data, file.channel_axis).channels
            counts[""][subject_of(channels, None)] += 1
            if channels.shape[-1] == 3:
                counts[", in grey"][subject_of(np.mean(channels, -1, keepdims=True), None)] += 1
        for name, count in counts.items():
            if count:
                print(f"| {folder}{name} |", " | ".join(str(count[one]) for one in Subject), "|")


if __name__ == "__main__":
    main()

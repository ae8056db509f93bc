"""Train the network that tells an image's subject, on one core.

    python -m training.subjects.train CELLS PHOTOGRAPHS MASKS OUT

The folders are as for training/clicks. OUT receives `subjects.onnx` and `subjects.pt`.
"""

import argparse
import copy
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_hws.contours.subjects import Subject
from training.cells.fields import Random
from training.cells.network import Block, conv_layer
from training.files import write_onnx
from training.subjects.pictures import SIDE, Pictures
from training.trainer import Trainer, set_up_process
from training.warm_start import warm_start

BATCH, STEPS = 48, 10_000


class SubjectNetwork(nn.Module):
    """From `subject_planes` to the logits of each subject, for blocks of 16 pixels a side."""

    def __init__(self) -> None:
        super().__init__()
        self.first = conv_layer(3, 16, 4, 2)
        self.inner = nn.Sequential(
            conv_layer(16, 32, 3, 2),
            conv_layer(32, 32),
            conv_layer(32, 48, 3, 2),
            Block(48),
            conv_layer(48, 64, 3, 2),
            Block(64),
        )
        self.last = nn.Conv2d(64, len(Subject), 1)

    def forward(self, planes: Tensor) -> Tensor:
        return self.last(self.inner(self.first(3 * planes - 1.5)))


def export(network: nn.Module, path: Path) -> None:
    """Write the network as ONNX, for any size."""
    write_onnx(
        copy.deepcopy(network),
        torch.zeros(1, 3, SIDE, SIDE),
        path,
        input_names=["planes"],
        output_names=["logits"],
        dynamic_axes={"planes": {2: "height", 3: "width"}, "logits": {2: "rows", 3: "columns"}},
    )


def main() -> None:
    """Read the command line and train."""
    parser = argparse.ArgumentParser(description="Train the network that tells the subject.")
    for name in "cells", "photographs", "masks", "out":
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--rate", type=float, default=4e-3, help="the learning rate")
    parser.add_argument("--start", type=Path, help="begin with the weights in this ONNX file")
    options = parser.parse_args()
    set_up_process()
    trainer = Trainer(
        SubjectNetwork(),
        export,
        options.out / "subjects.pt",
        outer=("first", "last"),
        rate=options.rate,
        decay_share=0.7,
        average_decay=0.99,
        average_every=2,
        average_from=500,
    )
    pictures = Pictures(options.cells, options.photographs, options.masks, Random(trainer.steps))
    if options.start and not trainer.steps:
        firsts = np.array([pictures.pick()[0] for _ in range(4 * BATCH)])
        warm_start(trainer.network, options.start, torch.from_numpy(firsts))

    def next_batch() -> tuple[Tensor, np.ndarray]:
        """The figures are the loss, and the share of right answers."""
        examples = zip(*(pictures.pick() for _ in range(BATCH)), strict=True)
        planes, subjects = (torch.from_numpy(np.array(one)) for one in examples)
        logits = trainer.answer(planes).float().mean(dim=(2, 3))
        loss = F.cross_entropy(logits, subjects, label_smoothing=0.02)
        return loss, np.array([loss.item(), (logits.argmax(1) == subjects).float().mean()])

    trainer.run(next_batch, options.steps, math.inf)


if __name__ == "__main__":
    main()

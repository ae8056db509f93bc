"""Train the network for microscopy, on one core.

    python -m training.cells.train CELLS OUT --steps 40000

CELLS holds `train`, `train-3d` and `train-3d-em`. OUT receives `cells.onnx` and `cells.pt` every
five minutes, at the end, and on SIGINT or SIGTERM. The same command resumes, and one with more
steps trains on.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from napari_hws.contours.cell_targets import MAP_SHARES, POSITIVE_WEIGHT
from training.cells.crops import SampleSupply, random_batch
from training.cells.fields import Random
from training.cells.network import SIZE_STEP, SIZES, CellNetwork, export, with_contrast
from training.cells.samples import real_samples
from training.trainer import Trainer, set_up_process
from training.warm_start import warm_start

BATCH, SIDE = 8, 160
#: What boundary, foreground, depth and size count for in the loss.
LOSS_SHARES = (*MAP_SHARES, 0.15)


def size_targets(diameters: Tensor) -> Tensor:
    """For each block, the share of its pixels in objects of each of SIZES."""
    octaves = torch.log2(diameters.clamp(SIZES[0], SIZES[-1]) / SIZES[0])
    nearness = (1 - (octaves - torch.arange(len(SIZES)).view(1, -1, 1, 1)).abs()).clamp(min=0)
    return F.avg_pool2d(nearness * (diameters > 0), SIZE_STEP // 2)


def losses(maps: Tensor, sizes: Tensor, targets: Tensor, size_shares: Tensor) -> Tensor:
    """The cross-entropy of boundary, foreground, depth and size."""
    maps = maps.float()
    softplus = F.softplus(maps)
    entropy = softplus - maps * targets
    boundary = entropy[:, 0] + (POSITIVE_WEIGHT - 1) * targets[:, 0] * (softplus - maps)[:, 0]
    size = -(sizes.float().log_softmax(dim=1) * size_shares).sum(dim=1).mean()
    return torch.stack([boundary.mean(), entropy[:, 1].mean(), entropy[:, 2].mean(), 2 * size])


def train(
    cells: Path, out: Path, steps: float, minutes: float, rate: float, start: Path | None
) -> None:
    """Train until there have been `steps` in all, or this run has taken `minutes`."""
    set_up_process()
    trainer = Trainer(
        CellNetwork(),
        export,
        out / "cells.pt",
        outer=("to_half.0", "maps", "sizes"),
        rate=rate,
        decay_share=0.7,
        average_decay=0.998,
        average_every=1,
        average_from=500,
    )
    source = SampleSupply(real_samples(cells), Random(trainer.steps))
    if start and not trainer.steps:
        images = torch.from_numpy(random_batch(source, 8 * BATCH, SIDE)[0])
        warm_start(trainer.network, start, with_contrast(images))

    def next_batch() -> tuple[Tensor, np.ndarray]:
        images, targets = map(torch.from_numpy, random_batch(source, BATCH, SIDE))
        maps, sizes = trainer.answer(with_contrast(images))
        parts = losses(maps, sizes, targets[:, :3], size_targets(targets[:, 3:, ::2, ::2]))
        return parts @ torch.tensor(LOSS_SHARES), parts.detach().numpy()

    trainer.run(next_batch, steps, minutes)


def main() -> None:
    """Read the command line and train."""
    parser = argparse.ArgumentParser(description="Train the network for microscopy.")
    parser.add_argument("cells", type=Path, help="the folder that holds the training images")
    parser.add_argument("out", type=Path, help="the folder for the model and its checkpoint")
    parser.add_argument("--steps", type=int, default=math.inf, help="end after this many in all")
    parser.add_argument("--minutes", type=float, default=math.inf, help="end after this long")
    parser.add_argument("--rate", type=float, default=3e-3, help="the learning rate")
    parser.add_argument("--start", type=Path, help="begin with the weights in this ONNX file")
    options = parser.parse_args()
    if min(options.steps, options.minutes) == math.inf:
        parser.error("give --steps, --minutes or both")
    train(options.cells, options.out, options.steps, options.minutes, options.rate, options.start)


if __name__ == "__main__":
    main()

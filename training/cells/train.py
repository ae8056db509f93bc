"""Train the network for microscopy, on one core of a processor with bfloat16 instructions.

    python -m training.cells.train CELLS OUT --steps 40000

CELLS holds `train` and `train-3d`. OUT receives `cells.onnx` and `cells.pt` every five minutes and
at the end. The same command resumes from there, and one with more steps trains on.
"""

import argparse
import logging
import math
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from training.cells.crops import Source, random_batch
from training.cells.fields import Random
from training.cells.network import SIZE_STEP, SIZES, CellNetwork, export, with_contrast
from training.cells.optimiser import Muon
from training.cells.samples import real_samples
from training.files import read_checkpoint, write_checkpoint

BATCH, SIDE = 8, 160
RATE, WEIGHT_DECAY, WARM_UP_STEPS = 3e-3, 0.05, 100
#: The rate is level, and falls to 0 over this last share of the steps or the time.
DECAY_SHARE = 0.5
AVERAGE_DECAY = 0.998
#: A missed boundary merges two objects, so it costs more than a false one.
POSITIVE_WEIGHT = 2.5
#: What boundary, foreground, depth and size count for in the loss.
LOSS_SHARES = (2.0, 1.0, 1.0, 0.15)
CHECKPOINT_SECONDS = 300

log = logging.getLogger("train")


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


class Trainer:
    """The network, its optimisers, and the running average of its weights that is exported."""

    def __init__(self) -> None:
        self.network = CellNetwork()
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY), use_buffers=True
        ).eval()
        inner, others = [], []
        for name, weights in self.network.named_parameters():
            is_inner = weights.ndim == 4 and not name.startswith(("to_half.0", "maps", "sizes"))
            (inner if is_inner else others).append(weights)
        self.muon = Muon(inner, RATE, WEIGHT_DECAY)
        self.adam = torch.optim.AdamW(others, RATE, (0.9, 0.99), weight_decay=0, fused=True)
        self.steps = 0

    def step(self, images: Tensor, targets: Tensor, left: float) -> np.ndarray:
        """Learn from one batch, with this share of the training left. Returns the losses."""
        self.steps += 1
        rate = RATE * min(1, self.steps / WARM_UP_STEPS, left / DECAY_SHARE)
        inputs = with_contrast(images).contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16):
            maps, sizes = self.network(inputs)
        parts = losses(maps, sizes, targets[:, :3], size_targets(targets[:, 3:, ::2, ::2]))
        self.network.zero_grad()
        (parts @ torch.tensor(LOSS_SHARES)).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, error_if_nonfinite=True)
        for optimiser in self.muon, self.adam:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        if self.steps <= 5 * WARM_UP_STEPS:
            self.average.n_averaged.zero_()  # forget the random start
        self.average.update_parameters(self.network)
        return parts.detach().numpy()

    def save(self, folder: Path) -> None:
        """Write the ONNX model and the checkpoint."""
        export(self.average.module, folder / "cells.onnx")
        write_checkpoint(self, folder / "cells.pt")


def train(cells: Path, out: Path, steps: float, minutes: float) -> None:
    """Train until there have been `steps` in all, or this run has taken `minutes`."""
    start = saved = time.monotonic()
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    trainer = Trainer()
    if (out / "cells.pt").exists():
        read_checkpoint(trainer, out / "cells.pt")
    source = Source(real_samples(cells), Random(trainer.steps))
    history = []
    while (left := 1 - max(trainer.steps / steps, (time.monotonic() - start) / 60 / minutes)) > 0:
        images, targets = map(torch.from_numpy, random_batch(source, BATCH, SIDE))
        history.append(trainer.step(images, targets, left))
        if trainer.steps % 200 == 0:
            status = trainer.steps, left, np.mean(history[-200:], 0).round(4), time.process_time()
            log.info("step %d, %.3f left, losses %s, %.0f s of CPU", *status)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            trainer.save(out)
            saved = time.monotonic()
    trainer.save(out)
    log.info("finished after %d steps and %.0f s of CPU", trainer.steps, time.process_time())


def main() -> None:
    """Read the command line and train."""
    parser = argparse.ArgumentParser(description="Train the network for microscopy.")
    parser.add_argument("cells", type=Path, help="the folder that holds train and train-3d")
    parser.add_argument("out", type=Path, help="the folder for the model and its checkpoint")
    parser.add_argument("--steps", type=int, default=math.inf, help="end after this many in all")
    parser.add_argument("--minutes", type=float, default=math.inf, help="end after this long")
    options = parser.parse_args()
    if min(options.steps, options.minutes) == math.inf:
        parser.error("give --steps, --minutes or both")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    train(options.cells, options.out, options.steps, options.minutes)


if __name__ == "__main__":
    main()

"""Train the network that edits a mask, on one core.

    python -m training.clicks.train CELLS DETECTOR PHOTOGRAPHS MASKS OUT --minutes 240

CELLS is as for training/cells, and DETECTOR is `cells.onnx`. MASKS is what `teacher` made of the
PHOTOGRAPHS. OUT receives `clicks.onnx` and `clicks.pt` every five minutes, at the end, and on
SIGINT or SIGTERM. The same command trains on from there.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from napari_hws.core.refinement.correction import CHANNELS
from training.cells.fields import Random
from training.clicks.episodes import Episode
from training.clicks.network import ClickNetwork, export
from training.clicks.pictures import Pictures
from training.clicks.taught import TaughtPhotographs
from training.trainer import Trainer, set_up_process
from training.warm_start import warm_start

#: So many batches of episodes take turns, so that successive steps see different objects.
BATCH, GROUPS = 28, 6
RATE = 2.5e-3
#: What cross-entropy, soft IoU and the expected IoU count for in the loss.
LOSS_SHARES = (0.6, 1.0, 0.25)


def losses(
    logits: Tensor, quality: Tensor, inputs: Tensor, targets: Tensor, missed: Tensor
) -> tuple[Tensor, Tensor]:
    """The three parts of the loss, and each mask's IoU with the whole of its object."""
    area = targets.sum(dim=(1, 2))

    def iou(found: Tensor, more: Tensor | float) -> Tensor:
        both = (found * targets).sum(dim=(1, 2))
        return both / (found.sum(dim=(1, 2)) + area - both + more + 1)

    weights = 1 + inputs[:, CHANNELS.index("near last stroke")] ** 2 / 2
    entropy = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
    reached = iou((logits > 0).float(), missed)
    parts = [
        (entropy.sum(dim=(1, 2)) / (area + 1500)).mean(),
        1 - iou(logits.sigmoid(), 0).mean(),
        F.binary_cross_entropy_with_logits(quality, reached),
    ]
    return torch.stack(parts), reached


def train(options: argparse.Namespace) -> None:
    """Train until this run has taken its minutes, or is asked to stop."""
    set_up_process()
    trainer = Trainer(
        ClickNetwork(),
        export,
        options.out / "clicks.pt",
        outer=("to_half", "mask"),
        rate=options.rate,
        decay_share=0.7,
        average_decay=0.985,
        average_every=8,
        average_from=1000,
    )
    rng = Random(trainer.steps)
    taught = TaughtPhotographs(options.photographs, options.masks)
    pictures = Pictures(options.cells, options.detector, taught, rng)
    groups = [[Episode(rng, pictures.pick()) for _ in range(BATCH)] for _ in range(GROUPS)]
    if options.start and not trainer.steps:
        firsts = np.array([episode.example()[0] for group in groups for episode in group])
        warm_start(trainer.network, options.start, torch.from_numpy(firsts))

    def next_batch() -> tuple[Tensor, np.ndarray]:
        """Each episode goes on from the network's answer. The last figure is the mean IoU."""
        episodes = groups[trainer.steps % GROUPS]
        examples = zip(*(episode.example() for episode in episodes), strict=True)
        inputs, targets, missed = (torch.from_numpy(np.array(x, np.float32)) for x in examples)
        logits, quality = trainer.answer(inputs)
        logits = logits.float()
        parts, reached = losses(logits, quality.float(), inputs, targets, missed)
        for index, answer in enumerate(logits.detach().numpy().copy()):
            if not episodes[index].advance(answer):
                episodes[index] = Episode(rng, pictures.pick())
        figures = np.append(parts.detach().numpy(), reached.mean().item())
        return parts @ torch.tensor(LOSS_SHARES), figures

    trainer.run(next_batch, math.inf, options.minutes)


def main() -> None:
    """Read the command line and train."""
    parser = argparse.ArgumentParser(description="Train the network that edits a mask.")
    parser.add_argument("cells", type=Path, help="the folder that holds the training images")
    parser.add_argument("detector", type=Path, help="the network for microscopy, as ONNX")
    parser.add_argument("photographs", type=Path, help="a folder of JPEG files")
    parser.add_argument("masks", type=Path, help="the teacher's masks of those")
    parser.add_argument("out", type=Path, help="the folder for the model and its checkpoint")
    parser.add_argument("--minutes", type=float, required=True, help="end after this long")
    parser.add_argument("--rate", type=float, default=RATE, help="the learning rate")
    parser.add_argument("--start", type=Path, help="begin with the weights in this ONNX file")
    train(parser.parse_args())


if __name__ == "__main__":
    main()

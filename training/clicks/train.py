"""Train the network that edits a mask, on one core of a processor with bfloat16 instructions.

    python -m training.clicks.train CELLS DETECTOR OUT --minutes 240

CELLS holds `train` and `train-3d`, and DETECTOR is `cells.onnx`. OUT receives `clicks.onnx` and
`clicks.pt` every five minutes, at the end, and on SIGINT or SIGTERM. The same command trains on
from there.
"""

import argparse
import logging
import signal
import threading
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from napari_hws.core.refinement.correction import CHANNELS
from training.cells.fields import Random
from training.cells.optimiser import Muon
from training.clicks.episodes import Episode
from training.clicks.network import ClickNetwork, export
from training.clicks.pictures import Pictures
from training.files import read_checkpoint, write_checkpoint

#: So many batches of episodes take turns, so that successive steps see different objects.
BATCH, GROUPS = 28, 6
RATE, WEIGHT_DECAY, WARM_UP_STEPS = 2.5e-3, 0.05, 100
#: The rate is level, and falls to 0 over this last share of the time.
DECAY_SHARE = 0.7
#: The average of the weights takes them in every so many steps, and then keeps this share.
AVERAGE_EVERY, AVERAGE_DECAY = 8, 0.985
#: What cross-entropy, soft IoU and the expected IoU count for in the loss.
LOSS_SHARES = (0.6, 1.0, 0.25)
CHECKPOINT_SECONDS, LOG_STEPS = 300, 200

log = logging.getLogger("train")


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


class Trainer:
    """The network, its optimisers, and the running average of its weights that is exported."""

    def __init__(self, rate: float) -> None:
        self.network = ClickNetwork()
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY), use_buffers=True
        ).eval()
        inner, others = [], []
        for name, weights in self.network.named_parameters():
            is_inner = weights.ndim == 4 and not name.startswith(("to_half", "mask"))
            (inner if is_inner else others).append(weights)
        self.muon = Muon(inner, rate, WEIGHT_DECAY)
        self.adam = torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=0, fused=True)
        self.rate, self.steps = rate, 0

    def step(self, episodes: list[Episode], left: float) -> tuple[np.ndarray, np.ndarray]:
        """Learn from each episode's question, with this share of the training left.

        Returns the answers, and the losses and mean IoU.
        """
        self.steps += 1
        examples = zip(*(episode.example() for episode in episodes), strict=True)
        inputs, targets, missed = (torch.from_numpy(np.array(x, np.float32)) for x in examples)
        with torch.autocast("cpu", torch.bfloat16):
            logits, quality = self.network(inputs.bfloat16().to(memory_format=torch.channels_last))
        logits = logits.float()
        parts, reached = losses(logits, quality.float(), inputs, targets, missed)
        self.network.zero_grad()
        (parts @ torch.tensor(LOSS_SHARES)).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, error_if_nonfinite=True)
        rate = self.rate * min(1, self.steps / WARM_UP_STEPS, left / DECAY_SHARE)
        for optimiser in self.muon, self.adam:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        if self.steps % AVERAGE_EVERY == 0:
            if self.steps <= 10 * WARM_UP_STEPS:
                self.average.n_averaged.zero_()  # forget the random start
            self.average.update_parameters(self.network)
        return logits.detach().numpy(), np.append(parts.detach().numpy(), reached.mean().item())

    def save(self, folder: Path) -> None:
        """Write the ONNX model and the checkpoint."""
        export(self.average.module, folder / "clicks.onnx")
        write_checkpoint(self, folder / "clicks.pt")


def train(cells: Path, detector: Path, out: Path, minutes: float, rate: float) -> None:
    """Train until this run has taken `minutes`, or is asked to stop."""
    start = saved = time.monotonic()
    stop = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stop.set())
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    trainer = Trainer(rate)
    if (out / "clicks.pt").exists():
        read_checkpoint(trainer, out / "clicks.pt")
    rng = Random(trainer.steps)
    pictures = Pictures(cells, detector, rng)
    groups = [[Episode(rng, pictures.pick()) for _ in range(BATCH)] for _ in range(GROUPS)]
    history: deque[np.ndarray] = deque(maxlen=LOG_STEPS)
    while not stop.is_set() and (left := 1 - (time.monotonic() - start) / 60 / minutes) > 0:
        episodes = groups[trainer.steps % GROUPS]
        answers, figures = trainer.step(episodes, left)
        for index, logits in enumerate(answers):
            if not episodes[index].advance(logits):
                episodes[index] = Episode(rng, pictures.pick())
        history.append(figures)
        if trainer.steps % LOG_STEPS == 0:
            status = trainer.steps, np.mean(history, axis=0).round(4), time.process_time()
            log.info("step %d, losses and IoU %s, %.0f s of CPU", *status)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            trainer.save(out)
            saved = time.monotonic()
    trainer.save(out)
    log.info("finished after %d steps and %.0f s of CPU", trainer.steps, time.process_time())


def main() -> None:
    """Read the command line and train."""
    parser = argparse.ArgumentParser(description="Train the network that edits a mask.")
    parser.add_argument("cells", type=Path, help="the folder that holds train and train-3d")
    parser.add_argument("detector", type=Path, help="the network for microscopy, as ONNX")
    parser.add_argument("out", type=Path, help="the folder for the model and its checkpoint")
    parser.add_argument("--minutes", type=float, required=True, help="end after this long")
    parser.add_argument("--rate", type=float, default=RATE, help="the learning rate")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    train(options.cells, options.detector, options.out, options.minutes, options.rate)


if __name__ == "__main__":
    main()

"""How the networks for microscopy and for clicks learn, on one core."""

import logging
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from training.files import read_checkpoint, write_checkpoint
from training.muon import PRECISION, Muon

WEIGHT_DECAY, WARM_UP_STEPS = 0.05, 100
CHECKPOINT_SECONDS, LOG_STEPS = 300, 200

log = logging.getLogger("train")


def set_up_process() -> None:
    """Use one core, log the progress, and seed the network's first weights."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    cv2.setNumThreads(0)


class Trainer:
    """A network, its optimisers, and the running average of its weights, which is exported.

    It resumes from `checkpoint` if that exists, and exports the model beside it.

    Args:
        outer: How the names of the first and last layers start. AdamW trains those, and Muon the
            other convolutions.
        decay_share: The rate is level, and falls to 0 over this last share of the training.
        average_decay: The share of itself that the average keeps at each update.
        average_every: The steps from one such update to the next.
        average_from: Up to this step, the average is only a copy, so that it forgets the start.
    """

    SAVED = ("network", "average", "muon", "adam", "steps")

    def __init__(
        self,
        network: nn.Module,
        export: Callable[[nn.Module, Path], None],
        checkpoint: Path,
        *,
        outer: tuple[str, ...],
        rate: float,
        decay_share: float,
        average_decay: float,
        average_every: int,
        average_from: int,
    ) -> None:
        self._started = time.monotonic()
        self._export, self._checkpoint = export, checkpoint
        self._rate, self._decay_share = rate, decay_share
        self._average_every, self._average_from = average_every, average_from
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = AveragedModel(
            network, multi_avg_fn=get_ema_multi_avg_fn(average_decay), use_buffers=True
        ).eval()
        inner, others = [], []
        for name, weights in network.named_parameters():
            is_inner = weights.ndim == 4 and not name.startswith(outer)
            (inner if is_inner else others).append(weights)
        self.muon = Muon(inner, rate, WEIGHT_DECAY)
        self.adam = torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=0, fused=True)
        self.steps = 0
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        read_checkpoint(self, checkpoint)

    def answer(self, inputs: Tensor) -> Any:
        """The network's outputs for a batch of planes."""
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.bfloat16 == PRECISION):
            return self.network(inputs.to(PRECISION, memory_format=torch.channels_last))

    def run(
        self, next_batch: Callable[[], tuple[Tensor, np.ndarray]], steps: float, minutes: float
    ) -> None:
        """Train until there have been `steps` in all, or for `minutes`, or until a signal.

        `next_batch` runs the network, and returns the loss and the figures to log.
        """
        stop, saved = threading.Event(), time.monotonic()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: stop.set())
        history: deque[np.ndarray] = deque(maxlen=LOG_STEPS)
        while not stop.is_set() and (left := self._share_left(steps, minutes)) > 0:
            loss, figures = next_batch()
            self._learn(loss, left)
            history.append(figures)
            if self.steps % LOG_STEPS == 0:
                status = self.steps, left, np.mean(history, axis=0).round(4), time.process_time()
                log.info("step %d, %.3f left, %s, %.0f s of CPU", *status)
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
        self._save()
        log.info("finished after %d steps and %.0f s of CPU", self.steps, time.process_time())

    def _share_left(self, steps: float, minutes: float) -> float:
        return 1 - max(self.steps / steps, (time.monotonic() - self._started) / 60 / minutes)

    def _learn(self, loss: Tensor, left: float) -> None:
        self.steps += 1
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, error_if_nonfinite=True)
        rate = self._rate * min(1, self.steps / WARM_UP_STEPS, left / self._decay_share)
        for optimiser in self.muon, self.adam:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        if self.steps % self._average_every == 0:
            if self.steps <= self._average_from:
                self.average.n_averaged.zero_()
            self.average.update_parameters(self.network)

    def _save(self) -> None:
        self._export(self.average.module, self._checkpoint.with_suffix(".onnx"))
        write_checkpoint(self, self._checkpoint)

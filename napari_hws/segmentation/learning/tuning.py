"""Adam on all weights of the network for microscopy."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from napari_hws.contours.tuned_network import GRADIENT, WEIGHT_TYPE, built_in_weights
from napari_hws.core.arrays import Floats
from napari_hws.core.progress import checkpoint, watching
from napari_hws.core.runtime import packaged, start
from napari_hws.core.threads import parallel
from napari_hws.segmentation.learning.lessons import Lesson, random_crop
from napari_hws.segmentation.learning.parameters import LEARNING

#: The share of their last value that the means of the gradient and of its square keep at a step.
MOMENTUM, SQUARE_MOMENTUM = 0.8, 0.99


class Tuner:
    """Tunes the built-in weights. Threads have no bearing on the result.

    `effort` multiplies both the number of steps and their size.
    """

    def __init__(self, effort: float) -> None:
        tensors = built_in_weights()
        self._built_in = np.concatenate(tensors)
        self._weights = self._built_in.copy()
        self._n_steps, self._n_done = round(effort * LEARNING.steps), 0
        # Normalisation is folded into the layers, so each has a scale of its own.
        scales = [np.full_like(one, np.sqrt(np.mean(one**2))) for one in tensors]
        self._rates = effort * LEARNING.rate * np.concatenate(scales)
        self._mean, self._square = np.zeros((2, len(self._weights)), np.float32)
        self._graph = start(packaged(GRADIENT), keeps_memory=True)

    def result(self, share: float) -> bytes:
        """The built-in weights with a share of the change so far. A smaller one forgets less."""
        blend = self._built_in + share * (self._weights - self._built_in)
        return blend.astype(WEIGHT_TYPE).tobytes()

    def train(self, lessons: Sequence[Lesson], until: float) -> None:
        """Take steps on these lessons until this share of all steps is done."""
        while self._n_done < until * self._n_steps:
            checkpoint("Learning", self._n_done / self._n_steps)
            with watching(lambda stage, fraction: None):  # a step's own progress is of no use
                first, *others = parallel(partial(self._gradient, lessons), range(LEARNING.crops))
            self._step(sum(others, first))

    def _gradient(self, lessons: Sequence[Lesson], index: int) -> Floats:
        crop = random_crop(lessons, np.random.default_rng([self._n_done, index]))[None]
        inputs = self._weights, crop[:, :-4], crop[:, -4:-1], crop[:, -1:]
        names = (one.name for one in self._graph.get_inputs())
        return self._graph.run(None, dict(zip(names, inputs, strict=True)))[0]

    def _step(self, gradient: Floats) -> None:
        """One step, at a rate that warms up and then falls to 0. It overwrites the gradient."""
        self._n_done = done = self._n_done + 1
        rate = min(done / LEARNING.warm_up, 1) * (1 - done / (self._n_steps + 1))
        rate *= (1 - SQUARE_MOMENTUM**done) ** 0.5 / (1 - MOMENTUM**done)
        rate *= (1 - MOMENTUM) / (1 - SQUARE_MOMENTUM) ** 0.5
        gradient += 1e-6  # or the means of an unused weight would decay to slow, subnormal numbers
        self._mean *= MOMENTUM
        self._mean += gradient
        self._square *= SQUARE_MOMENTUM
        self._square += np.square(gradient, out=gradient)
        change = np.sqrt(self._square, out=gradient)
        change += 1e-2
        np.divide(self._mean, change, out=change)
        change *= self._rates
        change *= rate
        self._weights -= change

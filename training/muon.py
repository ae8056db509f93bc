"""Muon (Jordan et al. 2024): momentum whose update is made orthogonal."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

#: Training computes in 16 bits on a processor that has instructions for them.
PRECISION = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
MOMENTUM = 0.95
#: The polynomial whose repeated use drives all singular values to about 1.
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315


class Muon(torch.optim.Optimizer):
    """For the weights of convolutions. Its rates mean the same as AdamW's."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update the weights from their gradients."""
        for group in self.param_groups:
            for weights in group["params"]:
                if not self.state[weights]:
                    self.state[weights]["momentum"] = torch.zeros_like(weights)
                momentum = self.state[weights]["momentum"].lerp_(weights.grad, 1 - MOMENTUM)
                ahead = weights.grad.lerp(momentum, MOMENTUM).permute(0, 2, 3, 1)
                update = _orthogonal(ahead.flatten(1))
                rate = group["lr"] * 0.2 * math.sqrt(max(update.shape))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(update.view(ahead.shape).permute(0, 3, 1, 2), alpha=rate)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The nearest matrix with orthogonal rows, roughly, by Newton and Schulz's iteration."""
    x = (matrix / (matrix.norm() + 1e-12)).to(PRECISION)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC), x, beta=LINEAR)
    return x.float()

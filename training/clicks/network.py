"""The network that edits a mask: a small U-Net whose coarsest features see the whole window."""

import copy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_hws.core.refinement.correction import CHANNELS
from napari_hws.core.refinement.window import SIDE
from training.cells.network import Block, Rise, conv_layer
from training.files import write_onnx


class ClickNetwork(nn.Module):
    """From `network_input` to the logits of the next mask, and of the IoU that it will have."""

    def __init__(self) -> None:
        super().__init__()
        self.to_half = conv_layer(len(CHANNELS), 32, 4, 2)
        self.to_quarter = nn.Sequential(conv_layer(32, 48, 3, 2), conv_layer(48, 48))
        self.to_eighth = nn.Sequential(conv_layer(48, 96, 3, 2), Block(96))
        self.to_sixteenth = nn.Sequential(
            conv_layer(96, 128, 3, 2), *(Block(128) for _ in range(3))
        )
        self.eighth = Rise(128, 96, Block(96))
        self.quarter = Rise(96, 48, Block(48))
        self.half_size = Rise(48, 32, conv_layer(32, 16))
        self.mask = nn.Conv2d(16, 4, 3, padding=1)
        self.quality = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1))
        with torch.no_grad():  # no chequerboard to unlearn
            self.mask.weight.copy_(self.mask.weight[:1].repeat(4, 1, 1, 1))
            self.mask.get_parameter("bias").fill_(-0.5)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        half = self.to_half(x)
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        sixteenth = self.to_sixteenth(eighth)
        half = self.half_size(self.quarter(self.eighth(sixteenth, eighth), quarter), half)
        quality = self.quality(sixteenth.mean(dim=(2, 3)))
        return F.pixel_shuffle(self.mask(half), 2)[:, 0], quality[:, 0]


def export(network: nn.Module, path: Path) -> None:
    """Write the network as ONNX, for any batch, in one atomic step."""
    write_onnx(
        copy.deepcopy(network),
        torch.zeros(1, len(CHANNELS), SIDE, SIDE),
        path,
        input_names=["planes"],
        output_names=["mask", "quality"],
        dynamic_axes={name: {0: "batch"} for name in ("planes", "mask", "quality")},
    )

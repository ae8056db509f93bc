"""The network for microscopy: a small U-Net on the planes of `input_planes`."""

import copy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_hws.contours.cell_input import N_PLANES
from training.files import write_onnx

#: The diameters, in pixels, among which the network chooses for the object at each place.
SIZES = (6, 12, 24, 48, 96, 192)
#: The size is given for blocks of this side.
SIZE_STEP = 8


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, momentum=0.02))


def conv_layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return _conv(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


class Block(nn.Module):
    """Two convolutions and a shortcut."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = conv_layer(channels, channels), _conv(channels, channels)
        nn.init.constant_(self.second[1].weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.second(self.first(x))).relu_()


class Rise(nn.Module):
    """One decoder stage: double the size, add the finer features, and mix."""

    def __init__(self, inputs: int, outputs: int, mix: nn.Module) -> None:
        super().__init__()
        self.narrow, self.mix = _conv(inputs, outputs, 1), mix

    def forward(self, coarse: Tensor, finer: Tensor) -> Tensor:
        return self.mix(finer + F.interpolate(self.narrow(coarse), scale_factor=2.0))


def with_contrast(planes: Tensor) -> Tensor:
    """The grey plane, its local contrast and its logarithm, and the two planes of colour.

    In the second and third, faint objects look like strong ones.
    """

    def around(plane: Tensor) -> Tensor:
        blocks = F.avg_pool2d(F.avg_pool2d(plane, 8), 3, 1, 1, count_include_pad=False)
        return F.interpolate(blocks, scale_factor=8.0, mode="bilinear")

    grey, colours = planes.split([1, 2], dim=1)
    detail = grey - around(grey)
    contrast = detail / (around(detail.abs()) * 1.5 + 0.03)
    logarithm = 0.7 * torch.log(grey.relu() + 0.01) + 1
    return torch.cat([3 * grey - 1, contrast, logarithm, 6 * colours], dim=1)


class CellNetwork(nn.Module):
    """From `with_contrast` of an image whose sides are multiples of 16, to two sets of logits.

    The first holds each pixel's boundary, foreground and depth in its object. The second holds,
    for each block of SIZE_STEP pixels a side, one for each of SIZES.
    """

    def __init__(self) -> None:
        super().__init__()
        self.to_half = nn.Sequential(conv_layer(5, 16, 4, 2), conv_layer(16, 16))
        self.to_quarter = nn.Sequential(conv_layer(16, 48, 4, 2), conv_layer(48, 48))
        self.to_eighth = nn.Sequential(conv_layer(48, 80, 3, 2), Block(80))
        self.to_sixteenth = nn.Sequential(conv_layer(80, 128, 3, 2), Block(128), Block(128))
        self.eighth = Rise(128, 80, Block(80))
        self.quarter = Rise(80, 48, Block(48))
        self.half_size = Rise(48, 16, conv_layer(16, 16))
        self.maps = nn.Conv2d(16, 3 * 4, 3, padding=1)
        self.sizes = nn.Conv2d(80, len(SIZES), 1)
        with torch.no_grad():  # no chequerboard to unlearn
            self.maps.weight.copy_(self.maps.weight[::4].repeat_interleave(4, dim=0))
            self.maps.get_parameter("bias").fill_(-1.0)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        half = self.to_half(x)
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        eighth = self.eighth(self.to_sixteenth(eighth), eighth)
        half = self.half_size(self.quarter(eighth, quarter), half)
        return F.pixel_shuffle(self.maps(half), 2), self.sizes(eighth)


class Predictor(nn.Module):
    """The network from the planes to probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        maps, sizes = self.network(with_contrast(planes))
        return maps.sigmoid(), sizes.softmax(dim=1)


def export(network: nn.Module, path: Path) -> None:
    """Write the `Predictor` as ONNX, for any batch and size, in one atomic step."""
    axes = {0: "batch", 2: "height", 3: "width"}
    write_onnx(
        Predictor(copy.deepcopy(network)),
        torch.zeros(1, N_PLANES, 64, 64),
        path,
        input_names=["planes"],
        output_names=["maps", "sizes"],
        dynamic_axes={"planes": axes, "maps": axes, "sizes": {0: "batch", 2: "rows", 3: "columns"}},
    )

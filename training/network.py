"""The contour network: ResNet-18 up to its third stage, and a thin decoder."""

from __future__ import annotations

import copy
from pathlib import Path

import torch
from files import write_onnx
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

BACKBONE = "timm/resnet18.a1_in1k"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Block(nn.Module):
    """ResNet's basic block, with the attribute names of the published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return residual.add_(self.downsample(x)).relu_()


class Backbone(nn.Module):
    """ImageNet features at 1/2, 1/4, 1/8 and 1/16 of the image's size.

    The two finest stages are frozen. They are generic, and with no gradient through them a
    training step is much cheaper.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256, 2), Block(256, 256))
        published = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        self.load_state_dict({name: published[name] for name in self.state_dict()})
        _freeze(self, "conv1", "bn1")
        for block in self.layer1:
            _freeze(block, "conv1", "bn1")
            _freeze(block, "conv2", "bn2")

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        half = self.conv1(x).relu_()
        quarter = self.layer1(F.max_pool2d(half, 3, 2, 1))
        eighth = self.layer2(quarter)
        return half, quarter, eighth, self.layer3(eighth)


class Rise(nn.Module):
    """One decoder stage: double the size, add the finer features, and mix."""

    def __init__(self, finer: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.lateral = nn.Conv2d(finer, inputs, 1)
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, coarse: Tensor, finer: Tensor, detail: Tensor | None = None) -> Tensor:
        x = F.interpolate(coarse, scale_factor=2, mode="bilinear").add_(self.lateral(finer))
        if detail is not None:
            x = x.add_(detail)
        return self.bn(self.conv(x.relu_())).relu_()


class ContourNetwork(nn.Module):
    """RGB in [0, 1], with sides that are multiples of 16, to one contour logit a pixel."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(1, 3, 1, 1))
        self.backbone = Backbone()
        self.top = nn.Sequential(nn.Conv2d(256, 64, 1, bias=False), nn.BatchNorm2d(64))
        self.to_eighth = Rise(128, 64, 48)
        self.to_quarter = Rise(64, 48, 24)
        self.to_half = Rise(64, 24, 16)
        # The frozen stem cannot learn where a contour lies within its 2 x 2 pixels; this can.
        self.detail = nn.Conv2d(3, 24, 4, 2, 1, bias=False)
        self.head = nn.Conv2d(16, 4, 3, padding=1)
        with torch.no_grad():
            self.detail.weight -= self.detail.weight.mean((2, 3), keepdim=True)
            self.head.weight.copy_(self.head.weight[:1].clone())  # no chequerboard to unlearn
            self.head.get_parameter("bias").fill_(-2.0)

    def forward(self, rgb: Tensor) -> Tensor:
        x = (rgb - self.mean) / self.std
        half, quarter, eighth, sixteenth = self.backbone(x)
        y = self.to_quarter(self.to_eighth(self.top(sixteenth), eighth), quarter)
        return F.pixel_shuffle(self.head(self.to_half(y, half, self.detail(x))), 2)


def export(network: nn.Module, path: Path) -> None:
    """Write `network` and a sigmoid as ONNX, for any batch and size, in one atomic step."""
    axes = {0: "batch", 2: "height", 3: "width"}
    write_onnx(
        nn.Sequential(copy.deepcopy(network), nn.Sigmoid()),
        torch.zeros(1, 3, 64, 64),
        path,
        in_16_bits=False,
        input_names=["rgb"],
        output_names=["contours"],
        dynamic_axes={"rgb": axes, "contours": axes},
    )


def _freeze(module: nn.Module, conv: str, norm: str) -> None:
    """Fold the batch norm named `norm` into the convolution named `conv`, and fix its weights."""
    fused = fuse_conv_bn_eval(getattr(module, conv).eval(), getattr(module, norm).eval())
    setattr(module, conv, fused.requires_grad_(False))
    setattr(module, norm, nn.Identity())

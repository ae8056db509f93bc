"""Put the weights of an exported network back into torch, to train on from there."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

#: A normalised layer's weights get this typical size, which Muon's steps suit.
WEIGHT_SIZE = 0.08


@torch.no_grad()
def warm_start(network: nn.Module, model: Path, inputs: Tensor) -> None:
    """Make the network compute what an ONNX file of the same layers does.

    The file has each normalisation folded into its convolution. Its statistics are measured again
    on the `inputs`. If the network has more input channels than the file, they get no weight.
    """
    graph = onnx.load(model).graph
    stored = {one.name.removesuffix(".16"): one for one in graph.initializer}
    layers = iter(node for node in graph.node if node.op_type in ("Conv", "Gemm"))
    follows = {
        layer: after
        for layer, after in pairwise(network.modules())
        if isinstance(after, nn.BatchNorm2d)
    }

    def load(layer: nn.Module, given: tuple[Tensor]) -> None:
        """The layers run in the order of the file's nodes."""
        weight, bias = (
            torch.from_numpy(numpy_helper.to_array(stored[name]).astype(np.float32))
            for name in next(layers).input[1:]
        )
        layer.weight.zero_()[:, : weight.shape[1]] = weight
        if (norm := follows.get(layer)) is None:
            layer.bias.copy_(bias)
            return
        sizes = layer.weight.square().mean(dim=(1, 2, 3)).sqrt().clamp(min=1e-6) / WEIGHT_SIZE
        layer.weight /= sizes.view(-1, 1, 1, 1)
        variance, mean = torch.var_mean(layer.forward(*given), dim=(0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        norm.weight.copy_(sizes * (variance + norm.eps).sqrt())
        norm.bias.copy_(bias + sizes * mean)

    weighted = [one for one in network.modules() if isinstance(one, nn.Conv2d | nn.Linear)]
    hooks = [layer.register_forward_pre_hook(load) for layer in weighted]
    network.eval()(inputs)
    network.train()
    for hook in hooks:
        hook.remove()

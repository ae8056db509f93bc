"""What a run of training leaves on disk: the model and its checkpoint, each in one atomic step."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn


def write_onnx(
    network: nn.Module, example: Tensor, path: Path, *, in_16_bits: bool = True, **names: Any
) -> None:
    """`names` are those of the inputs, the outputs and the dynamic axes, as torch takes them."""
    buffer = io.BytesIO()
    # The newer exporter is slower and writes source paths into the file.
    torch.onnx.export(network.eval(), (example,), buffer, opset_version=17, dynamo=False, **names)
    model = onnx.load_from_string(buffer.getvalue())
    if in_16_bits:
        _store_in_16_bits(model.graph)
    _replace(path, model.SerializeToString())


def write_checkpoint(trainer: Any, path: Path) -> None:
    """Write the attributes that the trainer's `SAVED` names: numbers, modules and optimisers."""
    parts = {name: getattr(trainer, name) for name in trainer.SAVED}
    state = {k: one.state_dict() if hasattr(one, "state_dict") else one for k, one in parts.items()}
    torch.save(state, buffer := io.BytesIO())
    _replace(path, buffer.getvalue())


def read_checkpoint(trainer: Any, path: Path) -> None:
    """Put a trainer where `write_checkpoint` left off, if there is such a file."""
    if not path.exists():
        return
    for name, value in torch.load(path, weights_only=True).items():
        if hasattr(part := getattr(trainer, name), "load_state_dict"):
            part.load_state_dict(value)
        else:
            setattr(trainer, name, value)


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)


def _store_in_16_bits(graph: onnx.GraphProto) -> None:
    """Halve the file. onnxruntime turns the weights back into float32 as it loads them."""
    for weights in graph.initializer:
        if len(weights.dims) == 4:
            name, values = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(values, f"{name}.16"))
            cast = helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)

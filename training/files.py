"""What a run of training leaves on disk: the model and its checkpoint, each in one atomic step."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

#: A trainer has these, each with a `state_dict`, and `steps`.
STATEFUL = ("network", "average", "muon", "adam")


def write_onnx(network: nn.Module, example: Tensor, path: Path, **names: Any) -> None:
    """`names` are those of the inputs, the outputs and the dynamic axes, as torch takes them."""
    buffer = io.BytesIO()
    # The newer exporter is slower and writes source paths into the file.
    torch.onnx.export(network.eval(), (example,), buffer, opset_version=17, dynamo=False, **names)
    model = onnx.load_from_string(buffer.getvalue())
    _store_in_16_bits(model.graph)
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


def write_checkpoint(trainer: Any, path: Path) -> None:
    """Write all that `read_checkpoint` needs."""
    state = {name: getattr(trainer, name).state_dict() for name in STATEFUL}
    partial = path.with_suffix(".partial")
    torch.save({**state, "steps": trainer.steps}, partial)
    partial.replace(path)


def read_checkpoint(trainer: Any, path: Path) -> None:
    """Put a trainer where `write_checkpoint` left off."""
    state = torch.load(path, weights_only=True)
    for name in STATEFUL:
        getattr(trainer, name).load_state_dict(state[name])
    trainer.steps = state["steps"]


def _store_in_16_bits(graph: onnx.GraphProto) -> None:
    """Halve the file. onnxruntime turns the weights back into float32 as it loads them."""
    for weights in graph.initializer:
        if len(weights.dims) == 4:
            name, values = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(values, f"{name}.16"))
            cast = helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)

"""Derive the graph with which `learn_model` tunes the network. This needs no torch.

    python -m training.cells.gradient napari_hws/contours/cells.onnx OUT.onnx

The graph takes all `weights` as one vector, the network's input, the `targets` of its maps and the
`importance` of each pixel. It gives the `gradient` of the loss, summed over the pixels. It holds
no weights. Its metadata says where each lies in the network's file, and has that file's SHA-256.
"""

import argparse
import hashlib
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from napari_hws.contours.cell_targets import MAP_SHARES, POSITIVE_WEIGHT


class Backward:
    """Adds the nodes of backpropagation to those of a network.

    A method named for an operator takes a node and the gradient of its output, and returns the
    gradients of its inputs. A network with another operator after its first weights needs one more.
    """

    def __init__(self, shapes: dict[str, list[int]], constants: dict[str, np.ndarray]) -> None:
        self.shapes, self.constants = shapes, constants
        self.nodes: list[NodeProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is a name or a constant."""
        names = [
            one
            if isinstance(one, str)
            else self.add("Constant", value=numpy_helper.from_array(np.asarray(one)))
            for one in inputs
        ]
        output = f"g{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def total(self, terms: list[str]) -> str:
        return terms[0] if len(terms) == 1 else self.add("Sum", *terms)

    def loss(self, probabilities: str) -> str:
        """The gradient of the weighted cross-entropies by the logits of these probabilities."""
        shares = np.float32(MAP_SHARES).reshape(-1, 1, 1)
        positive = np.float32([POSITIVE_WEIGHT, 1, 1]).reshape(-1, 1, 1)
        wanted = self.add("Mul", "targets", positive)
        scale = self.add("Add", self.add("Sub", np.float32(1), "targets"), wanted)
        error = self.add("Sub", self.add("Mul", probabilities, scale), wanted)
        return self.add("Mul", self.add("Mul", error, shares), "importance")

    def Add(self, node: NodeProto, gradient: str) -> list[str]:
        return [gradient, gradient]

    def Relu(self, node: NodeProto, gradient: str) -> list[str]:
        is_on = self.add("Greater", node.output[0], np.float32(0))
        return [self.add("Mul", gradient, self.add("Cast", is_on, to=TensorProto.FLOAT))]

    def Resize(self, node: NodeProto, gradient: str) -> list[str]:
        if _attribute(node, "mode") != b"nearest":
            raise ValueError(f"{node.name} must repeat pixels.")
        block = self.constants[node.input[2]][2:].astype(int).tolist()
        mean = self.add("AveragePool", gradient, kernel_shape=block, strides=block)
        return [self.add("Mul", mean, np.float32(math.prod(block)))]

    def DepthToSpace(self, node: NodeProto, gradient: str) -> list[str]:
        if _attribute(node, "mode") != b"CRD":
            raise ValueError(f"{node.name} must be a pixel shuffle.")
        side = _attribute(node, "blocksize")
        order = np.arange(side**2 * len(MAP_SHARES)).reshape(side**2, -1).T.ravel()
        blocks = self.add("SpaceToDepth", gradient, blocksize=side)
        return [self.add("Gather", blocks, order, axis=1)]

    def Conv(self, node: NodeProto, gradient: str) -> list[str]:
        source, kernel = node.input[:2]
        outputs, inputs, side, _ = self.shapes[kernel]
        stride, pad = _attribute(node, "strides")[0], _attribute(node, "pads")[0]
        extra = stride - side + 2 * pad  # the pixels at the end that no window reaches
        by_source = self.add(
            "ConvTranspose",
            gradient,
            kernel,
            strides=[stride] * 2,
            pads=[pad] * 4,
            output_padding=[extra] * 2,
        )
        # The batch is one image. Each row of `windows` is a channel under one tap of the kernel.
        padded = self.add("Pad", source, [0, 0, pad, pad] * 2)
        ends = [tap + 1 - side or 2**31 for tap in range(side)]
        taps = [
            self.add("Slice", padded, [y, x], [ends[y], ends[x]], [2, 3], [stride] * 2)
            for y, x in np.ndindex(side, side)
        ]
        windows = self.add("Reshape", self.add("Concat", *taps, axis=2), [inputs * side**2, -1])
        flat = self.add("Reshape", gradient, [outputs, -1])
        by_kernel = self.add("Gemm", flat, windows, transB=1)
        return [by_source, by_kernel, self.add("ReduceSum", flat, [1])]


def _attribute(node: NodeProto, name: str) -> Any:
    return helper.get_node_attr_value(node, name)


def gradient_graph(network: bytes) -> onnx.ModelProto:
    """The graph for the network in these bytes, whose first output is the sigmoid of its maps."""
    model = onnx.load_from_string(network)
    stored = {one.name: one for one in model.graph.initializer}
    needed, forward = {model.graph.output[0].name}, []
    for node in reversed(model.graph.node):
        if node.op_type == "Cast" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
        elif node.output[0] in needed:
            needed.update(node.input)
            forward.insert(0, node)
    weights = {name: stored[name] for node in forward for name in node.input if name in stored}
    constants = {
        node.output[0]: numpy_helper.to_array(_attribute(node, "value"))
        for node in forward
        if node.op_type == "Constant"
    }
    graph = Backward({name: list(one.dims) for name, one in weights.items()}, constants)

    sizes = [math.prod(one.dims) for one in weights.values()]
    for name, size, stop in zip(weights, sizes, np.cumsum(sizes), strict=True):
        piece = graph.add("Slice", "weights", [stop - size], [stop])
        graph.add("Reshape", piece, graph.shapes[name])
        graph.nodes[-1].output[0] = name
    graph.nodes += forward

    tuned = set(weights)  # the values that depend on a weight
    for node in forward:
        if tuned.intersection(node.input):
            tuned.update(node.output)
    *layers, sigmoid = forward
    terms = defaultdict(list, {sigmoid.input[0]: [graph.loss(sigmoid.output[0])]})
    for node in reversed(layers):
        if node.output[0] in tuned:
            gradients = getattr(graph, node.op_type)(node, graph.total(terms[node.output[0]]))
            for name, gradient in zip(node.input, gradients, strict=False):
                terms[name].append(gradient)
    flat = [graph.add("Reshape", graph.total(terms[name]), [-1]) for name in weights]
    graph.add("Concat", *flat, axis=0)
    graph.nodes[-1].output[0] = "gradient"

    needed, nodes = {"gradient"}, []
    for node in reversed(graph.nodes):
        if node.output[0] in needed:
            needed.update(node.input)
            nodes.insert(0, node)

    def floats(name: str, *shape: Any) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    image = model.graph.input[0]
    inputs = [
        floats("weights", sum(sizes)),
        floats(image.name, 1, image.type.tensor_type.shape.dim[1].dim_value, "height", "width"),
        floats("targets", 1, len(MAP_SHARES), "height", "width"),
        floats("importance", 1, 1, "height", "width"),
    ]
    result = helper.make_model(
        helper.make_graph(nodes, "gradient", inputs, [floats("gradient", sum(sizes))]),
        opset_imports=model.opset_import,
        ir_version=model.ir_version,
    )
    places = [_place(one, network) for one in weights.values()]
    checksum = hashlib.sha256(network).hexdigest()
    helper.set_model_props(result, {"network": checksum, "tensors": json.dumps(places)})
    return result


def _place(tensor: TensorProto, network: bytes) -> tuple[int, str, int]:
    """Where a tensor's values begin in the network's file, their type and their number."""
    whole = tensor.SerializeToString()
    start = network.index(whole) + whole.index(tensor.raw_data)
    return start, numpy_helper.to_array(tensor).dtype.str, math.prod(tensor.dims)


def main() -> None:
    """Write the graph."""
    parser = argparse.ArgumentParser(description="Derive the gradient of the network's loss.")
    parser.add_argument("model", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    onnx.save(gradient_graph(arguments.model.read_bytes()), arguments.out)


if __name__ == "__main__":
    main()

"""Make the network's faster copy, whose inner layers compute in 8 bits. This needs no torch.

python -m training.cells.quantise CELLS napari_hws/contours/cells.onnx OUT.onnx
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from training.cells.crops import SampleSupply, random_batch
from training.cells.fields import Random
from training.cells.samples import real_samples

#: Each layer's range is the mean of its ranges on so many training crops, of this side.
CROPS, SIDE = 256, 160
#: The convolutions at half size have too few channels to gain, so these stay in 32 bits: the
#: first two, the last two of the maps, and that of the sizes.
FIRST, LAST = 2, -4


class Crops(quantization.CalibrationDataReader):
    """Crops as the training sees them."""

    def __init__(self, cells: Path) -> None:
        self._images = iter(
            random_batch(SampleSupply(real_samples(cells), Random(0)), CROPS, SIDE)[0]
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        """The next input, or None after the last."""
        image = next(self._images, None)
        return None if image is None else {"planes": image[None]}


def in_32_bits(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model without the casts of its weights, which would hide those from the quantiser."""
    stored = {weights.name: weights for weights in model.graph.initializer}
    for cast in [node for node in model.graph.node if node.op_type == "Cast"]:
        weights = stored[cast.input[0]]
        values = numpy_helper.to_array(weights).astype(np.float32)
        weights.CopyFrom(numpy_helper.from_array(values, cast.output[0]))
        model.graph.node.remove(cast)
    return model


def main() -> None:
    """Write the copy."""
    parser = argparse.ArgumentParser(description="Quantise the network for microscopy.")
    parser.add_argument("cells", type=Path, help="the folder that holds train and train-3d")
    parser.add_argument("model", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    model = in_32_bits(onnx.load(arguments.model))
    nodes = model.graph.node
    convolutions = [index for index, node in enumerate(nodes) if node.op_type == "Conv"]
    inner = nodes[convolutions[FIRST] : convolutions[LAST] + 1]
    with TemporaryDirectory() as folder:
        onnx.save(model, plain := Path(folder, "plain.onnx"))
        quantization.quantize_static(
            plain,
            arguments.out,
            Crops(arguments.cells),
            per_channel=True,
            reduce_range=True,  # or sums would overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in inner],
            extra_options={"CalibMovingAverage": True},
        )


if __name__ == "__main__":
    main()

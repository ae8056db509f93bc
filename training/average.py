"""Write the weighted mean of networks that were trained one from the other.

python -m training.average OUT.onnx FIRST.onnx 0.2 SECOND.onnx 0.8
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


def main() -> None:
    """Read the command line and write the mean."""
    parser = argparse.ArgumentParser(description="Average the weights of networks.")
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="+", help="each ONNX file, followed by its share")
    options = parser.parse_args()
    models, shares = list(map(onnx.load, options.parts[::2])), list(map(float, options.parts[1::2]))
    for alike in zip(*(model.graph.initializer for model in models), strict=True):
        arrays = np.array([numpy_helper.to_array(one) for one in alike])
        if arrays.dtype.kind == "f":
            mean = np.average(arrays, axis=0, weights=shares).astype(arrays.dtype)
            alike[0].CopyFrom(numpy_helper.from_array(np.asarray(mean), alike[0].name))
    onnx.save(models[0], options.out)


if __name__ == "__main__":
    main()

"""Load the networks that ship in the package."""

import os
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def load(path: str) -> Any:
    """The network in a file of the package. It computes on each caller's own thread."""
    # onnxruntime reports its use to Microsoft unless it is told not to, before and after import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # hand the memory back after each image
    options.enable_mem_pattern = False  # its one large block is fresh memory on every run
    weights = files("napari_hws").joinpath(path).read_bytes()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

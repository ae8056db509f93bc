"""Load the networks that ship in the package."""

import os
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def load(path: str) -> Any:
    """The network in a file of the package. It computes on each caller's own thread."""
    return start(packaged(path))


def packaged(path: str) -> bytes:
    """The content of a file of the package."""
    return files("napari_hws").joinpath(path).read_bytes()


def start(graph: bytes, keeps_memory: bool = False) -> Any:
    """A session for one of the package's own graphs. Never give it a user's file."""
    # onnxruntime reports its use to Microsoft unless it is told not to, before and after import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = keeps_memory  # or it is handed back after each image
    options.enable_mem_pattern = False  # its one large block is fresh memory on every run
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

"""Compile each cython_ext/X.pyx as napari_hws._kernels.X, for the stable ABI of Python 3.11.

HWS_CHECKED=1 turns on bounds and initialisation checks.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("HWS_CHECKED") == "1"
FOLDER = Path("cython_ext")
SOURCES = sorted(FOLDER.glob("*.pyx"))
if not SOURCES:
    sys.exit(f"No kernels in {FOLDER}/: this copy of the source is incomplete.")

# No fused multiply-add, so that x86-64 and arm64 round alike.
GCC_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]

extensions = [
    Extension(
        f"napari_hws._kernels.{source.stem}",
        [source.as_posix()],
        depends=[path.as_posix() for path in (source, *sorted(FOLDER.glob("*.pxd")))],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        extra_compile_args=["/O2"] if sys.platform == "win32" else GCC_FLAGS,
    )
    for source in SOURCES
]

setup(
    ext_modules=cythonize(
        extensions,
        include_path=[str(FOLDER)],
        build_dir="build/cython",
        force=True,  # else a switch of HWS_CHECKED keeps stale binaries
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "autotestdict": False,
            "auto_pickle": False,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)

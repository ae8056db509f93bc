"""Compile each cython_ext/X.pyx as napari_hws._kernels.X, for the stable ABI of Python 3.11.

HWS_CHECKED=1 turns on bounds and initialisation checks.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("HWS_CHECKED") == "1"
FOLDER = Path("cython_ext")
SOURCES = sorted(FOLDER.glob("*.pyx"))
if not SOURCES:
    sys.exit(f"No kernels in {FOLDER}/: this copy of the source is incomplete.")
# Cython's code for memoryviews is most of each kernel. This module holds it once for all.
SHARED = "napari_hws._kernels._shared"
GENERATED = Path("build/cython")

# No fused multiply-add, so that x86-64 and arm64 round alike.
GCC_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]


def extension(name: str, source: Path) -> Extension:
    """A module from one file."""
    return Extension(
        name,
        [source.as_posix()],
        depends=[path.as_posix() for path in sorted(FOLDER.glob("*.pxd"))],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        extra_compile_args=["/O2"] if sys.platform == "win32" else GCC_FLAGS,
    )


class BuildKernels(build_ext):
    """Runs Cython only for a build. An install also runs this file for its metadata, twice."""

    def run(self) -> None:
        GENERATED.mkdir(parents=True, exist_ok=True)
        translated = cythonize(
            self.extensions,
            include_path=[str(FOLDER)],
            build_dir=str(GENERATED),
            force=True,  # else a switch of HWS_CHECKED keeps stale binaries
            nthreads=os.cpu_count(),
            shared_utility_qualified_name=SHARED,
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
                "autotestdict": False,
                "auto_pickle": False,
            },
        )
        sources = {module.name: module.sources for module in translated}
        for module in self.extensions:
            module.sources = sources[module.name]
        super().run()


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=[
            extension(SHARED, Path("_shared.c")),
            *(extension(f"napari_hws._kernels.{source.stem}", source) for source in SOURCES),
        ],
        cmdclass={"build_ext": BuildKernels},
        options={
            "bdist_wheel": {"py_limited_api": "cp311"},
            "build_ext": {"parallel": os.cpu_count()},
        },
    )

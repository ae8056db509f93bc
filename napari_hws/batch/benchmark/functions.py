"""A user's own hierarchy, named as `module:name`.

The module's source travels with each task, so a worker needs no copy of it, and never runs an
older one.
"""

import importlib
import importlib.util
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import Builder
from napari_hws.core.hierarchies.hierarchy import Hierarchy

#: What a function can ask for, by the names of its parameters.
ARGUMENTS: dict[str, Callable[[Builder], Any]] = {
    "nodes": lambda builder: builder.zones().nodes,
    "weights": lambda builder: builder.weights,
    "image": lambda builder: builder.image,
}

_loading = threading.Lock()
#: The user's modules that the last load imported. The next one imports them afresh.
_imported: set[str] = set()
_loaded: dict["UserModule", ModuleType] = {}


@dataclass(frozen=True)
class UserModule:
    """A Python file. `sources` holds its text, then that of the user's modules that it imports."""

    name: str
    path: str
    folder: str  # where the user's modules are looked for
    sources: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True)
class UserFunction:
    """A function that gives an attribute of the nodes, or a whole hierarchy."""

    module: UserModule
    name: str

    @classmethod
    def find(cls, text: str) -> "UserFunction":
        """The function `module:name` or `file.py:name`, looked for in the current folder first."""
        where, _, name = text.rpartition(":")
        module = _find_module(where)
        loaded, imported = _load(module)
        found = cls(replace(module, sources=module.sources + imported), name)
        _loaded[found.module] = loaded
        found._parameters()
        return found

    def build(self, builder: Builder, min_area: int) -> Hierarchy:
        """Call the function on one image."""
        asked = self._parameters()
        values = {name: ARGUMENTS.get(name, ARGUMENTS["nodes"])(builder) for name in asked}
        positional = [values.pop(k) for k, one in asked.items() if one.kind == one.POSITIONAL_ONLY]
        try:
            result = self._function()(*positional, **values)
        except Exception as error:
            hint = "".join(
                f" Its parameter {name} got the nodes; call it weights or image to get those."
                for name in asked.keys() - ARGUMENTS.keys()
            )
            raise InputError(f"{self} failed with {_describe(error, self.module)}{hint}") from error
        if not isinstance(result, Hierarchy):
            return builder.build(lambda nodes: result, min_area)
        if result.shape != builder.weights.shape:
            raise InputError(
                f"{self} gave a hierarchy of shape {result.shape}, but the image's is "
                f"{builder.weights.shape}."
            )
        if min_area > 1:
            return replace(
                Builder(result.saliency()).build("qfz", min_area), weights=result.weights
            )
        return result

    def _function(self) -> Callable[..., Any]:
        if self.module not in _loaded:
            _loaded[self.module] = _load(self.module)[0]
        function = getattr(_loaded[self.module], self.name, None)
        if not callable(function):
            raise InputError(f"{self.module.path} has no function {self.name!r}.")
        return function

    def _parameters(self) -> dict[str, inspect.Parameter]:
        """The function's parameters that get a value. A first one of any name may get the nodes."""
        asked = {}
        for position, (name, one) in enumerate(
            inspect.signature(self._function()).parameters.items()
        ):
            is_variadic = one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
            is_needed = one.default is one.empty and not is_variadic
            if name in ARGUMENTS or (is_needed and position == 0):
                asked[name] = one
            elif is_needed:
                raise InputError(
                    f"{self} needs {name!r}, but a function can ask only for "
                    f"{', '.join(ARGUMENTS)}. Give {name} a default."
                )
        return asked

    def __str__(self) -> str:
        return f"{self.module.name}:{self.name}"


def _find_module(where: str) -> UserModule:
    name, folder, path = where, Path.cwd(), Path(where).absolute()
    if where.endswith(".py"):
        name, folder = path.stem, path.parent
    else:
        try:
            with _searching(str(folder)):
                spec = importlib.util.find_spec(where)
        except ModuleNotFoundError:
            spec = None
        except Exception as error:  # finding a module imports its package, which may fail
            raise InputError(f"Cannot import {where!r}: {error}") from error
        if spec is None or not (spec.origin or "").endswith(".py"):
            raise InputError(f"There is no Python module {where!r}, in {folder} or installed.")
        path = Path(spec.origin or "")
    return UserModule(name, str(path), str(folder), (_source(path),))


def _source(path: Path) -> str:
    try:
        return importlib.util.decode_source(path.read_bytes())
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


@contextmanager
def _searching(folder: str) -> Iterator[None]:
    """Let imports find the modules in a folder, and import the user's own afresh."""
    with _loading:
        for name in _imported:
            sys.modules.pop(name, None)
        if folder not in sys.path:  # it stays, since a function may import when it is called
            sys.path.append(folder)
        importlib.invalidate_caches()
        before = set(sys.modules)
        try:
            yield
        finally:
            _imported.clear()
            _imported.update(name for name in set(sys.modules) - before if _is_in(folder, name))


def _is_in(folder: str, name: str) -> bool:
    """Whether a module is Python source that was found through this folder."""
    path = Path(getattr(sys.modules[name], "__file__", None) or "")
    own = Path(folder, *name.split("."))
    return path in (own.with_suffix(".py"), own / "__init__.py")


def _load(module: UserModule) -> tuple[ModuleType, tuple[str, ...]]:
    """The module, and the sources of the user's modules that it imported."""
    loaded = ModuleType(module.name)
    loaded.__file__ = module.path
    is_package = Path(module.path).stem == "__init__"
    loaded.__package__ = module.name if is_package else module.name.rpartition(".")[0]
    with _searching(module.folder):
        if not is_package:
            sys.modules.setdefault(module.name, loaded)  # dataclasses look their module up
        try:
            exec(compile(module.sources[0], module.path, "exec"), vars(loaded))
        except (Exception, SystemExit) as error:
            raise InputError(f"Cannot import {module.name}: {_describe(error, module)}") from error
    files = [str(sys.modules[name].__file__) for name in sorted(_imported)]
    return loaded, tuple(_source(Path(file)) for file in files if file != module.path)


def _describe(error: BaseException, module: UserModule) -> str:
    """The error, with its last line in the user's file."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == module.path]
    place = f" at line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{place}: {str(error).rstrip('.')}."

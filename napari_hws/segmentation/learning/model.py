"""A learned model and its file.

The file is a line that names the format, a line of JSON, the weights, and the SHA-256 of all that.
It holds no graph and no shapes: the package's own network says how many weights there must be.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from napari_hws.contours.tuned_network import WEIGHT_TYPE, TunedNetwork, network_checksum, tensors
from napari_hws.core.arrays import whole_number
from napari_hws.core.checks import real_number
from napari_hws.core.errors import InputError
from napari_hws.core.words import plural
from napari_hws.io.atomic import atomic_write
from napari_hws.io.faults import reading

SUFFIX = ".hwsmodel"
SIGNATURE, VERSION = b"napari-hws model\n", 1
#: No more than this is read of any file, and no more than MAX_HEADER is parsed as JSON.
MAX_BYTES, MAX_HEADER = 2**26, 2**12
_CHECKSUM_BYTES = hashlib.sha256().digest_size
#: The checksum of the network that saw only grey. Its layers are the present ones, but the first
#: had only two of the five inputs. This is the shape of that layer now.
GREY_NETWORK = "3539896c613dab6b2c30a9345b79aa2fc16eb8c34160d2ee3bf65489121a9825"
FIRST_LAYER = 16, 5, 4, 4
#: Models from that network name no level, and were all cut at this one.
GREY_LEVEL = 0.3


@dataclass(frozen=True)
class Model:
    """What `learn_model` has learned. Give it to `detect_objects`, `edge_weights` or `segment`.

    Parameters
    ----------
    score_before, score_after
        How well the network from before and the learned one found the objects that were held out
        of the learning, from 0 to 1. An object counts in full from an intersection over union of
        0.85 on, and a false one counts as 0.
    n_held_out
        The number of those objects.
    network
        The learned weights, or None if the built-in ones scored higher and were kept.

    Examples
    --------
    >>> hws.Model(score_before=0.9, score_after=0.8, n_held_out=3).is_built_in
    True
    """

    score_before: float
    score_after: float
    n_held_out: int
    network: TunedNetwork | None = field(default=None, repr=False)

    @property
    def is_built_in(self) -> bool:
        """Whether learning did not help, so that the model finds what the built-in one finds."""
        return self.network is None

    @property
    def is_better(self) -> bool:
        """Whether it has learned weights, which did no worse on the held-out objects."""
        return not self.is_built_in and self.score_after >= self.score_before

    @property
    def report(self) -> str:
        """A sentence on what came of the learning."""
        held = plural(self.n_held_out, "held-out object")
        before, after = f"{self.score_before:.2f}", f"{self.score_after:.2f}"
        if self.is_better:
            return f"Learned: the score on {held} went from {before} to {after}."
        return f"The model stays as it was: it scores {before} on {held}, and a new one {after}."

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `read_model` reads.

        Parameters
        ----------
        path
            The file, by custom ``NAME.hwsmodel``. An earlier one is replaced in one step.
        """
        with atomic_write(path) as file:
            file.write(self._content())

    def save_in(self, folder: Path) -> Path:
        """Write the model into a folder, under a name that comes from its content.

        Parameters
        ----------
        folder
            It may hold this model already.

        Returns
        -------
        pathlib.Path
            The file.
        """
        content = self._content()
        path = folder / f"model-{content[-_CHECKSUM_BYTES:].hex()[:10]}{SUFFIX}"
        if not (path.is_file() and path.read_bytes() == content):
            self.save(path)
        return path

    def _content(self) -> bytes:
        header = {"version": VERSION, "built_in": network_checksum(), **asdict(self)}
        weights = header["network"].pop("weights") if self.network else b""
        body = SIGNATURE + json.dumps(header).encode() + b"\n" + weights
        return body + hashlib.sha256(body).digest()


#: What ``model=`` takes.
ModelOrPath = Model | str | os.PathLike[str]


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. No code or graph in the file is ever run.

    Parameters
    ----------
    path
        The file. One that is missing, damaged or from another version of the built-in network
        raises an `InputError` that names the cause.

    Returns
    -------
    Model

    Examples
    --------
    >>> hws.Model(score_before=0.9, score_after=0.8, n_held_out=3).save("cells.hwsmodel")
    >>> hws.read_model("cells.hwsmodel").score_before
    0.9
    """
    path = Path(path)
    with reading(path):
        with path.open("rb") as file:
            content = file.read(MAX_BYTES)
        try:
            return _parsed(content)
        except InputError as error:
            raise InputError(f"Cannot read {path}: {error}") from error


class ModelFile(NamedTuple):
    """Names a model for tasks that read it later or elsewhere. It is far smaller than that."""

    path: Path
    digest: str

    @classmethod
    def of(cls, path: Path) -> Self:
        """The model that is in this file now."""
        return cls(path.absolute(), _digest(read_model(path).network))

    def read(self) -> TunedNetwork | None:
        """The model's network. If the file holds another by now, that is an error."""
        network = read_model(self.path).network
        if _digest(network) != self.digest:
            raise InputError(f"The model {self.path} has changed meanwhile. Start again.")
        return network


def _digest(network: TunedNetwork | None) -> str:
    weights = network.weights if network else b""
    return hashlib.sha256(repr(network).encode() + weights).hexdigest()


def checked_choice(model: Any) -> ModelOrPath | None:
    """A ``model=`` argument as it is, unless it is of the wrong kind."""
    if not isinstance(model, Model | str | os.PathLike | None) or model == "":
        raise InputError(
            f"The model must come from learn_model, or be a file name, not {model!r:.40}."
        )
    return model


def model_of(model: ModelOrPath | None) -> Model | None:
    """The model that a ``model=`` argument stands for. None is the built-in network."""
    model = checked_choice(model)
    return model if model is None or isinstance(model, Model) else read_model(model)


def network_of(model: ModelOrPath | None) -> TunedNetwork | None:
    """The network that a ``model=`` argument stands for. None is the built-in one."""
    learned = model_of(model)
    return None if learned is None else learned.network


def _parsed(content: bytes) -> Model:
    if not content.startswith(SIGNATURE):
        raise InputError("it is not a model of napari-hws.")
    body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    line, _, weights = body.removeprefix(SIGNATURE).partition(b"\n")
    header = json.loads(line[:MAX_HEADER])
    if whole_number("its version", header["version"], 1) > VERSION:
        raise InputError("it comes from a newer napari-hws. Update that to use it.")
    if hashlib.sha256(body).digest() != checksum:
        raise InputError("it is damaged or cut short.")
    if header["built_in"] == GREY_NETWORK:
        weights = weights and _with_more_inputs(weights)
        header["network"] = header["network"] and {"level": GREY_LEVEL, **header["network"]}
    elif header["built_in"] != network_checksum():
        raise InputError("it was learned from another version of the network. Learn it again.")
    return Model(
        real_number("score_before", header["score_before"], 0),
        real_number("score_after", header["score_after"], 0),
        whole_number("n_held_out", header["n_held_out"], 0),
        _network(header["network"], weights) if weights or header["network"] is not None else None,
    )


def _with_more_inputs(weights: bytes) -> bytes:
    """Weights for GREY_NETWORK as those of the present one. The new inputs count for nothing."""
    first = np.zeros(FIRST_LAYER, WEIGHT_TYPE)
    grey = first[:, :2]
    grey[...] = np.frombuffer(weights[: grey.nbytes], WEIGHT_TYPE).reshape(grey.shape)
    return first.tobytes() + weights[grey.nbytes :]


def _network(sizes: dict[str, Any], weights: bytes) -> TunedNetwork:
    if len(weights) != WEIGHT_TYPE.itemsize * sum(tensor.size for tensor in tensors()):
        raise InputError("it holds the wrong number of weights.")
    if not np.isfinite(np.frombuffer(weights, WEIGHT_TYPE)).all():
        raise InputError("some of its weights are NaN or infinite.")

    def size(name: str) -> float:
        if not 1e-30 < (value := real_number(name, sizes[name])) < 1e30:
            raise InputError(f"its {name} cannot be {value}.")
        return value

    ratio = None if sizes["size_ratio"] is None else size("size_ratio")
    return TunedNetwork(weights, size("diameter"), size("pixel_size"), ratio, size("level"))

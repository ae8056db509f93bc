"""The docstrings' examples run, and every public name documents its parameters."""

import doctest
import importlib
import inspect
import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.segmentation.learning import tuning
from napari_hws.segmentation.settings import Settings

PACKAGE = Path(hws.__file__).parent
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if not path.is_relative_to(PACKAGE / "widgets") and ">>>" in path.read_text("utf-8")
]
MEMBERS = {
    f"{name}.{member}": getattr(owner, member)
    for name in hws.__all__
    if inspect.isclass(owner := getattr(hws, name))
    for base in owner.__mro__
    if base.__module__.startswith("napari_hws")
    for member, value in vars(base).items()
    if not member.startswith("_") and hasattr(value, "__get__")
}


def section(thing, title):
    """The text under a numpydoc heading, or nothing."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


def check_parameters(thing):
    entries = re.findall(r"^[^\s:][^:\n]*", section(thing, "Parameters"), re.MULTILINE)
    documented = {name.strip(" *") for entry in entries for name in entry.split(",")}
    signature = inspect.signature(thing)
    assert documented == signature.parameters.keys() - {"self"}
    # help() spells ArrayLike out over many lines, unless the module postpones its annotations.
    assert "numpy._typing" not in str(signature)


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tuning, "LEARNING", replace(tuning.LEARNING, steps=8))  # to be quick
    result = doctest.testmod(importlib.import_module(name), globs={"np": np, "hws": hws})
    assert result.attempted and not result.failed


@pytest.mark.parametrize("name", hws.__all__)
def test_a_public_name_has_its_parameters_and_an_example(name):
    thing = getattr(hws, name)
    assert ">>>" in section(thing, "Examples")
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        check_parameters(thing)


@pytest.mark.parametrize("name", MEMBERS)
def test_a_public_method_or_property_is_documented(name):
    assert inspect.getdoc(MEMBERS[name])
    if callable(MEMBERS[name]):
        check_parameters(MEMBERS[name])


def test_segment_lists_each_setting_with_its_default():
    listed = dict(re.findall(r"- ``(\w+)=(.+?)``", section(hws.segment, "Parameters")))
    assert listed == {
        field.name: repr(field.default).replace("'", '"')
        for field in fields(Settings)
        if field.name not in inspect.signature(hws.segment).parameters
    }

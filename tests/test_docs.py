"""The manual's Python runs, page by page and top to bottom."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.io.drawn_sample import pebbles

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


def readers_own_names():
    """What a page of reference takes the reader to have at hand."""
    image, truth = (array[::2, ::2] for array in pebbles())
    markers = np.zeros(truth.shape, np.uint8)
    markers[50, 50:60] = 2
    tree = hws.build_hierarchy(hws.edge_weights(image, "lab", channel_axis=-1))
    labels, result = tree.cut(regions=10), tree.extract(markers, truth == 0)
    return locals() | {"hws": hws, "np": np, "k": 5, "box": np.s_[50:51, 50:60]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_runs(page, tmp_path, monkeypatch):
    shutil.copy(ROOT / "tests/annotation/saved/version-2.hws", tmp_path / "cells.hws")
    monkeypatch.chdir(tmp_path)
    names = {} if page.stem in ("README", "api") else readers_own_names()
    for code in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), names)


def test_every_public_name_is_documented():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in hws.__all__ if not re.search(rf"\b{name}\b", page)] == []

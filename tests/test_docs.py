"""The manual's Python runs, page by page and top to bottom."""

import re
import shutil
from pathlib import Path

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
    """What the guide to your own hierarchy takes the reader to have at hand."""
    image, truth = (array[::2, ::2] for array in pebbles())
    return {"image": image, "truth": truth}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_runs(page, tmp_path, monkeypatch):
    shutil.copy(ROOT / "tests/annotation/saved/version-2.hws", tmp_path / "cells.hws")
    monkeypatch.chdir(tmp_path)
    names = readers_own_names() if page.stem == "own-hierarchy" else {}
    for code in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), names)


def test_the_reference_takes_every_public_name_and_call():
    assert "\n::: napari_hws\n" in (ROOT / "docs/api.md").read_text("utf-8")
    assert hws.Annotation.__bases__ == (object,)  # the reference would leave out inherited calls


def test_the_links_outside_the_manual_lead_somewhere():
    text = "".join((ROOT / name).read_text("utf-8") for name in ("README.md", "CHANGELOG.md"))
    targets = set(re.findall(r'(?:\]\(|src=")(?!https:)([^)#"]+)', text))
    assert [target for target in targets if not (ROOT / target).is_file()] == []
    assert targets >= {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}

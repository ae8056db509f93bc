import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.core import memory
from napari_hws.core.progress import Cancelled, watching
from napari_hws.image.picture import Picture
from napari_hws.io import samples
from napari_hws.segmentation.detection import Selection
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages


@pytest.fixture
def stages(rng):
    return Stages(Picture.from_array(rng.random((30, 40))))


def test_only_what_a_setting_bears_on_is_rebuilt(stages):
    tree, weights = stages.hierarchy(Settings()), stages.weights(Settings())
    assert stages.hierarchy(Settings(frame=False)) is tree
    assert stages.hierarchy(stages.resolve(Settings())) is tree
    assert stages.hierarchy(Settings(hierarchy="area", min_area=5)) is not tree
    assert stages.weights(Settings(hierarchy="area", levels=8)) is weights
    assert stages.weights(Settings(sigma=0.1)) is not weights


def test_the_oldest_hierarchies_go_when_memory_is_short(stages, monkeypatch):
    oldest = stages.hierarchy(Settings())
    monkeypatch.setattr("napari_hws.segmentation.stages.MEMORY_SHARE", 1000 / memory.total_memory())
    tree = stages.hierarchy(Settings(hierarchy="area"))
    assert stages.hierarchy(Settings(hierarchy="area")) is tree
    assert stages.hierarchy(Settings()) is not oldest


def test_threads_share_one_build_and_letting_go_never_waits(stages):
    building, may_go_on = threading.Event(), threading.Event()

    def hold(stage, fraction):
        if stage and stage.startswith("Building"):
            building.set()
            may_go_on.wait(30)

    def build():
        with watching(hold):
            return stages.hierarchy(Settings())

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.submit(build), pool.submit(build)
        assert building.wait(30)
        stages.keep_only(Settings())
        assert not first.done()
        may_go_on.set()
    assert first.result() is second.result()


def test_a_cancelled_build_leaves_nothing_half_made(stages):
    def cancel(stage, fraction):
        if stage and stage.startswith("Building"):
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel):
        stages.hierarchy(Settings())
    expected = hws.build_hierarchy(hws.edge_weights(stages.picture.data)).cut(regions=9)
    np.testing.assert_array_equal(stages.hierarchy(Settings()).cut(regions=9), expected)


def test_the_stored_strokes_give_the_cup_and_saucer():
    inside = hws.segment(samples.photograph(), samples.photograph_markers(), -1) == 2
    y, x = np.indices(inside.shape)
    dishes = (np.hypot((x - 278) / 202, (y - 222) / 167) < 1) | (
        np.hypot((x - 290) / 117, (y - 112) / 95) < 1
    )
    assert (inside & dishes).sum() / (inside | dishes).sum() > 0.9


def test_a_mask_of_two_islands(rng):
    mask, markers = np.zeros((20, 30), np.uint8), np.zeros((20, 30), int)
    mask[2:18, 2:12] = mask[2:18, 16:28] = 255
    markers[9, 6], markers[9, 14] = 2, 3
    labels = hws.segment(
        rng.random(mask.shape), markers, method="algorithm1", mask=mask, frame=False
    )
    assert (labels[2:18, 2:12] == 2).all()
    assert np.count_nonzero(labels) == 160


def test_markers_of_the_wrong_shape_are_refused_with_a_hint():
    with pytest.raises(hws.InputError, match="channel_axis=-1"):
        hws.segment(np.zeros((8, 9, 3)), np.zeros((8, 9)))
    with pytest.raises(hws.InputError, match=r"\(9, 8\).*\(8, 9\)"):
        hws.segment(np.zeros((8, 9)), np.zeros((9, 8)))


def test_settings_and_recipes_survive_json(tmp_path):
    settings = Settings("step", np.float32(1.5), np.int64(2), "qfz", 7, None, frame=np.False_)
    view = {"roles": ("time", "space", "space"), "channels": (1, 0), "crop": ((0, 4), (1, 9))}
    recipe = Recipe(settings, view, (2, 0.5), 12, selection=Selection(0.1, 30, False))
    recipe.save(tmp_path / "a.json")
    assert Recipe.load(tmp_path / "a.json") == recipe
    for encoding in "utf-8-sig", "utf-16":
        (tmp_path / "b.json").write_text(
            json.dumps(settings.to_dict(), indent=2), encoding, newline="\r\n"
        )
        assert Recipe.load(tmp_path / "b.json") == Recipe(settings)


def test_a_settings_file_of_version_1_loads(tmp_path):
    choices = dict.fromkeys(("roles", "channels", "crop", "unit", "regions", "level"))
    (tmp_path / "a.json").write_text(
        json.dumps({"version": 1, "sigma": 2.0, "spacing": [2, 1], **choices})
    )
    assert Recipe.load(tmp_path / "a.json") == Recipe(Settings(sigma=2), spacing=(2, 1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"sigma": 1,}', "not valid JSON"),
        ("[]", "names with values"),
        ('{"sigma": "1,5"}', "sigma must be a number"),
        ('{"smoothing": 1}', "no setting 'smoothing'"),
        ('{"version": 4, "new": 1}', "newer"),
        ('{"keep_border": "no"}', "keep_border must be true or false"),
        ('{"crop": [[5, 2]]}', "larger stop"),
        ('{"roles": ["depth"]}', "no role 'depth'"),
    ],
)
def test_a_bad_settings_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(hws.InputError, match=f"bad.json.*{cause}"):
        Recipe.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("napari_hws", {"napari", "qtpy", "scipy", "dask"}), ("napari_hws.cli", {"napari", "qtpy"})],
)
def test_importing_loads_nothing_slow(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not unwanted & set(loaded.split())

"""`learn_model` and the file of a model. The tests take far fewer steps than the real thing."""

import hashlib
import json
import pickle
from dataclasses import replace
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from models import plate, use
from scipy import ndimage

import napari_hws as hws
from napari_hws.contours import tuned_network
from napari_hws.contours.cell_size import NETWORK
from napari_hws.contours.cell_targets import MAP_SHARES, POSITIVE_WEIGHT
from napari_hws.contours.cells import CellMaps
from napari_hws.contours.tuned_network import GRADIENT, WEIGHT_TYPE, TunedNetwork
from napari_hws.core.progress import Cancelled, watching
from napari_hws.core.runtime import load, packaged
from napari_hws.image.picture import Picture
from napari_hws.segmentation import detection
from napari_hws.segmentation.learning import check, learn, lessons
from napari_hws.segmentation.learning.examples import Labelled, examples_of
from napari_hws.segmentation.learning.model import GREY_NETWORK
from napari_hws.segmentation.learning.parameters import LEARNING


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    use(monkeypatch, steps=4)


@cache
def bright_only():
    with pytest.MonkeyPatch.context() as patch, hws.using_threads(1):
        use(patch, steps=60)
        image, labels = plate(0, margin=6)
        return hws.learn_model([image], [labels])


def tiles_of(image, labels, complete=True, **options):
    return examples_of([Labelled(Picture.from_array(image, **options), labels, complete)])


def test_it_learns_which_objects_count_and_where_they_end():
    image, labels = plate(1, margin=6)
    model = bright_only()
    assert hws.instance_scores(hws.detect_objects(image), labels).f < 0.2
    assert hws.instance_scores(hws.detect_objects(image, model=model), labels).f == 1
    assert model.score_before < 0.5 and model.score_after > 0.75 and model.n_held_out == 3


def test_a_few_objects_teach_their_outline_and_the_others_are_not_background(monkeypatch):
    use(monkeypatch, steps=120)
    image, labels = plate(0, margin=6)
    few = labels * np.isin(labels, [2, 9, 16, 23])
    model = hws.learn_model([image], [few], complete=False)
    image, labels = plate(1, margin=6)
    assert hws.instance_scores(hws.detect_objects(image, model=model), labels).recall == 1


def test_the_model_serves_the_gradient_and_strokes():
    image, labels = plate(1, margin=6)
    markers = np.pad(np.zeros((166, 250), int), 1, constant_values=1)
    markers[tuple(np.round(ndimage.center_of_mass(labels == 9)).astype(int))] = 2
    before, after = (
        hws.segment(image, markers, method="algorithm1", model=model) == 2
        for model in (None, bright_only())
    )
    assert before.sum() < 0.6 * np.sum(labels == 9) and after.sum() > 0.75 * np.sum(labels == 9)
    colours = np.random.default_rng(0).random((40, 40, 3))  # "auto" would take it for a photograph
    auto, cells, built_in = (
        hws.edge_weights(colours, gradient, -1, model=model).along(0)
        for gradient, model in [("auto", bright_only()), ("cells", bright_only()), ("cells", None)]
    )
    assert np.array_equal(auto, cells) and not np.array_equal(auto, built_in)


def test_a_model_that_cannot_be_used_is_never_passed_over(tmp_path):
    image = np.zeros((40, 40))
    with pytest.raises(hws.InputError, match="serves the gradient cells, not lab"):
        hws.edge_weights(image, "lab", model=bright_only())
    with pytest.raises(hws.InputError, match=r"Cannot read .*gone: No such file"):
        hws.detect_objects(image, model=tmp_path / "gone")
    with pytest.raises(hws.InputError, match="must come from learn_model"):
        hws.detect_objects(image, model={})


def test_the_built_in_network_is_kept_if_it_is_better_on_the_held_out_objects(
    monkeypatch, tmp_path
):
    use(monkeypatch, steps=40)
    image, labels = plate(0)
    labels[:126] = np.roll(labels[:126], 21, axis=1)  # only the held-out row is labelled rightly
    hws.learn_model([image], [labels]).save(tmp_path / "a")
    model = hws.read_model(tmp_path / "a")
    assert model.is_built_in and model.score_after < model.score_before
    assert np.array_equal(hws.detect_objects(image, model=model), hws.detect_objects(image))


@pytest.mark.parametrize("complete", [True, False])
def test_a_lesson_tells_nothing_of_the_held_out_objects(complete):
    [tile] = tiles_of(*plate(0, margin=6), complete)
    held = check.held_out([tile])
    lesson = lessons.lesson_of(tile, bright_only().network, held)
    is_held = tile.resized(np.isin(tile.labels, held))
    assert is_held.any() and not is_held[*lesson.centres.T].any()
    assert lesson.planes[-1][is_held].max() <= (0 if complete else LEARNING.guessed_ground + 1e-6)


@pytest.mark.parametrize(("complete", "scores"), [(True, [0.5 / 0.85, 0]), (False, [0.5 / 0.85])])
def test_a_false_object_counts_only_near_held_out_objects_of_complete_labels(complete, scores):
    labels = np.repeat([[1, 1, 0, 0, 0, 0, 2, 2]], 2, axis=0)
    found = np.repeat([[1, 1, 2, 0, 3, 0, 4, 0]], 2, axis=0).astype(np.int32)
    [tile] = tiles_of(labels, labels, complete)
    assert check.overlaps(tile, found, np.array([2])) == scores


def test_the_same_input_gives_the_same_model_on_any_number_of_threads(monkeypatch):
    use(monkeypatch, steps=60)
    image, labels = plate(0, margin=6)
    given = image.copy(), labels.copy()
    with hws.using_threads(3):
        model = hws.learn_model([image], [labels])
    assert model == bright_only() and not model.is_built_in
    assert np.array_equal(given, (image, labels))


@pytest.mark.parametrize(("scores", "after"), [((0.6, 0.9), 0.6), ((0.49, 0.4, 0.5), 0.5)])
def test_the_largest_change_that_does_no_harm_is_kept(scores, after, monkeypatch):
    monkeypatch.setattr(learn, "overlaps", Mock(side_effect=[[one] for one in (0.5, *scores)]))
    model = hws.learn_model(*zip(plate(0), strict=True))
    assert (model.score_before, model.score_after, model.is_built_in) == (0.5, after, False)


def test_detected_objects_stand_in_for_unlabelled_ones_only_if_they_are_as_bright():
    guesses, labels = np.array([[1, 0, 0, 0, 2, 3]]), np.array([[1, 2, 3, 4, 0, 0]])
    grey = np.array([[0.8, 0.9, 0.7, 0.8, 0.85, 0.1]])
    assert lessons._are_plausible(guesses, labels, labels < 0, grey).tolist() == [0, 0, 1, 0]
    assert not lessons._are_plausible(guesses, labels, guesses == 2, grey).any()  # it was deleted


@pytest.mark.parametrize("n_objects", [1, 2])
def test_it_learns_whether_a_faint_line_parts_an_object(monkeypatch, tmp_path, n_objects):
    maps = np.ones((3, 40, 40), np.float32)
    maps[0] = 0.28 * np.isin(np.arange(40), [19, 20])
    labels = np.tile(1 + np.arange(40) * n_objects // 40, (40, 1))
    monkeypatch.setattr(detection, "detect_cells", lambda *_: CellMaps(*maps))
    monkeypatch.setattr(detection, "is_uneven_light", lambda *_: False)
    hws.learn_model([maps[0]] * 2, [labels] * 2).save(path := tmp_path / "a.hwsmodel")
    assert hws.detect_objects(maps[0], diameter=9).max() == 2
    assert hws.detect_objects(maps[0], diameter=9, model=path).max() == n_objects


def test_learning_reports_progress_and_can_be_cancelled():
    def watch(stage, fraction):
        if stage == "Learning" and fraction > 0:
            raise Cancelled

    with watching(watch), pytest.raises(Cancelled):
        hws.learn_model(*zip(plate(0), strict=True))


def balls():
    z, y, x = np.ogrid[:24, :48, :48]
    centres = [(12, 12, 12), (11, 34, 14), (13, 20, 36)]
    return sum(
        number * ((z - a) ** 2 + (y - b) ** 2 + (x - c) ** 2 < 81)
        for number, (a, b, c) in enumerate(centres, 1)
    )


def test_a_volume_teaches_from_three_sides_and_its_model_serves_volumes():
    labels = balls()
    assert {one.labels.shape for one in tiles_of(labels > 0, labels)} == {(24, 48), (48, 48)}
    model = hws.learn_model([labels > 0], [labels])
    assert model.n_held_out == 1
    network = TunedNetwork(bytes(len(bright_only().network.weights)), 18)  # it is unsure everywhere
    assert hws.detect_objects(labels > 0, model=model).max() == 3
    assert hws.detect_objects(labels > 0, model=replace(model, network=network)).max() == 0


def test_of_a_volume_that_is_labelled_in_single_slices_only_those_teach():
    labels = balls()
    drawn = labels * np.isin(np.arange(24), [10, 14])[:, None, None]
    assert [one.labels.shape for one in tiles_of(labels > 0, drawn)] == [(48, 48)] * 2


def test_a_large_image_gives_a_bounded_number_of_tiles_and_those_with_objects_first(monkeypatch):
    use(monkeypatch, tile=128, max_pixels=2**17)
    image, labels = (np.pad(one, (900, 0)) for one in plate(0))
    tiles = tiles_of(image, labels)
    assert sum(np.prod(one.seen) for one in tiles) < 2**17 + 2 * 128**2
    assert max(one.labels.max() for one in tiles) == 12


def test_pixels_that_are_nan_teach_nothing():
    image, labels = plate(0, margin=6)
    image[:, :42] = np.nan
    [tile] = tiles_of(image, labels)
    lesson = lessons.lesson_of(tile, bright_only().network, np.array([], int))
    assert np.isfinite(lesson.planes).all() and not lesson.planes[-1, :, :30].any()
    assert np.isfinite(hws.learn_model([image], [labels]).score_after)


def test_the_learned_size_follows_the_spacing_and_gives_way_to_a_clearly_other_one():
    image, network = plate(1)[0], bright_only().network

    def diameter(image, spacing=None, **changes):
        picture = Picture.from_array(image, spacing=spacing)
        return picture.diameter_with(replace(network, **changes))

    assert diameter(image) == network.diameter == pytest.approx(34, abs=0.5)
    assert diameter(ndimage.zoom(image, 2, order=1)) == pytest.approx(68, rel=0.15)
    assert diameter(image, 0.25, size_ratio=None) == network.diameter / 4
    assert diameter(image, 0.25, size_ratio=None, pixel_size=0.5) == network.diameter / 2
    assert diameter(image, size_ratio=None, pixel_size=0.5) == network.diameter


IMAGE, LABELS = np.ones((4, 6)), np.arange(24).reshape(4, 6)


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        ([], [], "no images"),
        (IMAGE, [LABELS], "images must be a list"),
        ([IMAGE] * 2, [LABELS], "images has 2 and that of labels 1"),
        ([IMAGE] * 2, [LABELS, LABELS.T], r"Image 2 of 2: The shape of the labels is \(6, 4\)"),
        ([np.ones((4, 6, 3))], [LABELS], "pass channel_axis=-1"),
        ([IMAGE[0]], [LABELS[0]], "needs two axes"),
        ([IMAGE * np.nan], [LABELS], "Every pixel of the image is NaN"),
        ([IMAGE], [LABELS * np.nan], "whole numbers, not nan"),
        ([IMAGE], [LABELS / 2], "whole numbers, not 0.5"),
        ([IMAGE], [LABELS - 1], "0 or more, not -1"),
        ([IMAGE], [None], "must hold real numbers"),
        ([IMAGE], [0 * LABELS], "at least two labelled objects"),
        ([IMAGE], [LABELS > 3], "each with a number of its own"),
    ],
)
def test_bad_input_is_refused(images, labels, message):
    with pytest.raises(hws.InputError, match=message):
        hws.learn_model(images, labels)


@pytest.mark.parametrize("complete", [True, False])
def test_tiny_and_empty_images_are_no_fault(complete):
    model = hws.learn_model([IMAGE, IMAGE], [0 * LABELS, LABELS * 1e10], complete=complete)
    assert model.n_held_out == 6


def test_a_model_comes_back_from_its_file_unchanged(tmp_path):
    bright_only().save(path := tmp_path / "a.hwsmodel")
    assert hws.read_model(path) == bright_only()
    image = plate(1)[0]
    by_path, direct = (hws.detect_objects(image, model=one) for one in (path, bright_only()))
    assert np.array_equal(by_path, direct)


def rewritten(content, weights=bytes, sizes=(), **changes):
    """A model's file with other content, and the right checksum for that."""
    signature, line, rest = content[:-32].split(b"\n", 2)
    header = json.loads(line)
    header["network"].update(sizes)
    body = b"\n".join([signature, json.dumps(header | changes).encode(), weights(rest)])
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: b"", "not a model"),
        (lambda file: pickle.dumps([1]), "not a model"),
        (lambda file: packaged(NETWORK), "not a model"),
        (lambda file: file[:40], "damaged"),
        (lambda file: file[:-1], "damaged"),
        (lambda file: file[:999] + bytes([file[999] ^ 1]) + file[1000:], "damaged"),
        (lambda file: file[:17] + b"[" * 9999, "damaged"),
        (lambda file: rewritten(file, version=2), "newer napari-hws"),
        (lambda file: rewritten(file, built_in="0"), "Learn it again"),
        (lambda file: rewritten(file, network=None), "damaged"),
        (lambda file: rewritten(file, lambda weights: b""), "wrong number of weights"),
        (lambda file: rewritten(file, lambda weights: b"\xff" * len(weights)), "NaN"),
        (lambda file: rewritten(file, sizes={"diameter": 0}), "diameter cannot be 0"),
        (lambda file: rewritten(file, sizes={"size_ratio": "2"}), "size_ratio"),
    ],
)
def test_a_damaged_model_is_refused(damage, message, tmp_path):
    bright_only().save(path := tmp_path / "a")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(hws.InputError, match=f"Cannot read .*{message}"):
        hws.read_model(path)


def test_a_model_of_the_network_that_saw_only_grey_still_gives_its_objects(tmp_path):
    first, *others = tuned_network.built_in_weights()
    first = first.reshape(16, 5, 4, 4)
    first[:, 2:] = 0
    old, new = (np.concatenate([one, *others], None, dtype="<f2") for one in (first[:, :2], first))
    bright_only().save(path := tmp_path / "a")
    path.write_bytes(rewritten(path.read_bytes(), lambda _: old.tobytes(), built_in=GREY_NETWORK))
    assert hws.read_model(path).network == replace(bright_only().network, weights=new.tobytes())


def test_it_learns_which_colour_counts(monkeypatch):
    use(monkeypatch, steps=60)

    def coloured(seed):
        image, labels = plate(seed)
        return np.dstack([image.clip(0), (-image).clip(0), np.abs(image) / 2]), labels

    model = hws.learn_model(*zip(coloured(0), strict=True), channel_axis=-1)
    image, labels = coloured(1)
    assert hws.detect_objects(image, -1).max() == 24
    assert hws.instance_scores(hws.detect_objects(image, -1, model=model), labels).f == 1


def test_the_gradient_was_derived_from_the_network_that_ships():
    """After new training, run training.cells.gradient again."""
    assert hashlib.sha256(packaged(NETWORK)).hexdigest() == tuned_network.network_checksum()


def test_the_gradient_is_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    planes, targets, importance = (rng.random((1, n, 32, 48), np.float32) for n in (3, 3, 1))
    planes[:, 1:] = (planes[:, 1:] - 0.5) / 4
    weights = np.concatenate(tuned_network.built_in_weights())
    inputs = {"weights": weights, "planes": planes, "targets": targets, "importance": importance}
    [gradient] = load(GRADIENT).run(None, inputs)

    def loss(weights):
        maps = (
            TunedNetwork(weights.tobytes(), 1)
            .session.run(None, {"planes": planes})[0]
            .astype(float)
        )
        positive, shares = np.reshape([(POSITIVE_WEIGHT, 1, 1), MAP_SHARES], (2, 3, 1, 1))
        entropy = -positive * targets * np.log(maps) - (1 - targets) * np.log1p(-maps)
        return np.sum(entropy * shares * importance)

    sizes = [tensor.size for tensor in tuned_network.tensors()]
    for index in range(0, len(sizes), 3):  # kernels and biases in turn
        change = np.sign(gradient) * np.repeat(np.arange(len(sizes)) == index, sizes)
        change *= 20 / (change @ gradient)
        above, below = ((weights + sign * change).astype(WEIGHT_TYPE) for sign in (1, -1))
        expected = (above.astype(float) - below) @ gradient
        assert loss(above) - loss(below) == pytest.approx(expected, rel=0.03)

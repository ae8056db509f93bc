"""The figures that the Compare dock exports."""

import numpy as np
from PIL import Image
from widgets.lists import open_figure, save_with
from widgets.user import click, settle


def test_the_figure_holds_the_image_and_its_contours(viewer, compare, squares, tmp_path):
    viewer.add_image(squares)
    dock = compare(panels=1)
    for name in ("figure.png", "figure.svg", "figure.pdf", "figure.doc"):
        dialog = open_figure(dock)
        dialog.ink.setCurrentText("White on black")
        save_with(dock, dialog.save, tmp_path / name)
    assert "WS-Parents" in (tmp_path / "figure.svg").read_text()
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    figure = np.asarray(Image.open(tmp_path / "figure.png"))[..., :3]
    panels = [figure[24:744, left : left + 960] for left in (24, 1008)]
    np.testing.assert_array_equal(panels[0][7::15, 7::15], squares)
    lit = np.flatnonzero(panels[1][24 * 15, :, 0])
    assert lit.tolist() == [15 * x + side for x in (8, 28, 36, 56) for side in (-1, 0)]
    assert (tmp_path / "figure.doc.png").exists() and not (tmp_path / "figure.doc").exists()


def test_the_colour_bars_show_the_colours_of_the_panels(viewer, compare, squares, tmp_path):
    viewer.add_image(squares)
    dock = compare(panels=2)
    click(dock, "Where two disagree")
    for name in ("figure.png", "figure.svg"):
        save_with(dock, open_figure(dock).save, tmp_path / name)
    text = (tmp_path / "figure.svg").read_text()
    assert all(words in text for words in ("(d) Disagreement", "Rank of the", "ranks the contour"))
    figure = np.asarray(Image.open(tmp_path / "figure.png"))[..., :3].astype(int)
    lines = np.unique(figure[24 + 24 * 15, 1020:1960], axis=0)[1:]  # all but the black ground
    bar = figure[-95, : figure.shape[1] // 2]
    assert np.ptp(lines, axis=1).max() > 50, "a line must have a hue for this to show anything"
    assert all(np.abs(bar - colour).max(axis=1).min() <= 3 for colour in lines)


def test_a_figure_of_the_zoomed_view_in_black_with_letters(viewer, compare, squares, tmp_path):
    viewer.add_image(squares, scale=(2, 2), translate=(100, 0))
    dock = compare(panels=2)
    room = np.array(viewer.canvas.viewbox_size(viewer.layers))
    viewer.scene.camera.center, viewer.scene.camera.zoom = (148, 63), room[1] / 2 / 15.8
    dialog = open_figure(dock)
    dialog.part.setCurrentText("The zoomed view")
    dialog.columns.setValue(1)
    dialog.ink.setCurrentText("Black on white")
    settle(dock)
    assert not dialog.preview.pixmap().isNull()
    for name in ("figure.png", "figure.svg"):
        save_with(dock, dialog.save, tmp_path / name)
        dialog = open_figure(dock)  # in the style that it was left in
    text = (tmp_path / "figure.svg").read_text()
    assert all(title in text for title in ("(a) Original", "(b) WS-Volume", "(c) WS-Parents"))
    figure = np.asarray(Image.open(tmp_path / "figure.png"))[..., :3]
    assert figure.shape[1] == 960 + 2 * 24
    down = (len(figure) - 24 - 190) // 3  # the colour bar takes the last 190 dots
    middles = figure[
        24 + (down - 84) // 2 : -190 : down, 24:-24
    ]  # of columns 24 to 39, 60 dots each
    np.testing.assert_array_equal(middles[0, 30::60], squares[24, 24:40])
    dark = np.flatnonzero(middles[2, 5:-5, 0] < 255) + 5
    assert dark.tolist() == [60 * (x - 24) + side for x in (28, 36) for side in (-1, 0)]

    viewer.scene.camera.center = (148, 900)
    dialog.letters.click()
    assert "No part of the picture" in dialog.preview.text() and not dialog.save.isEnabled()

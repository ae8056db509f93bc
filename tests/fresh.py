"""Results that are worked out afresh, to compare with those that an engine keeps up to date."""

import numpy as np

import napari_hws as hws
from napari_hws.annotation.editor import Editor
from napari_hws.annotation.jobs import Jobs
from napari_hws.core.refinement.prompts import Prompt


def refined(live, strokes, view, kept):
    """The labels that the strokes in a view give, in their order, on a new segmentation."""
    pieces = ((one, one.piece(view)) for one in strokes)
    prompts = [Prompt(one.number, *piece, one.kind) for one, piece in pieces if piece]
    live.refinement.set_prompts(prompts, np.ascontiguousarray(kept))
    live.refinement.advance()
    return live.labels


def as_in_a_window(work):
    """A new annotation of the same image, whose jobs run in the background."""
    editor = work.editor
    return hws.Annotation.of(Editor(editor.source, editor.settings, Jobs(in_background=True)))

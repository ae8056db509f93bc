"""The sizes above which a picture is not worked on whole."""

from napari_hws.image.view import View

#: Above this many pixels, the refined method divides a picture into parts, unless it is in colour.
LARGE = 2**23
#: Above this many, the window shows labels only for what is in view, and a part that would be
#: LARGE is taken at a lower resolution.
HUGE = 2**25


def is_large(view: View) -> bool:
    return view.n_pixels > LARGE


def is_huge(view: View) -> bool:
    """A click on a photograph may mean all of it, so any camera's picture is taken whole."""
    return view.n_pixels > HUGE * (2 if view.is_colour else 1)

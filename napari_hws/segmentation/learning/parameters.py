"""Every tuned number of `learn_model`. Lengths and areas are in the network's pixels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LearningParameters:
    """They were chosen on distorted training images and on kinds that the network has not seen."""

    # The steps (tuning.py)
    #: There are this many steps, each on so many square crops with this side.
    steps: int = 240
    crops: int = 2
    side: int = 128
    #: A step moves a weight by up to about this share of its layer's typical weight.
    rate: float = 0.015
    warm_up: int = 10
    #: Fewer objects than `few_objects`, with no background, get this share of the steps and of the
    #: rate. With more, the network finds only objects that look just like them.
    few_objects: int = 50
    few_share: float = 0.45

    # The check (check.py, learn.py)
    #: This share of the objects, up to `max_held`, is held out of `checked_share` of the steps.
    held_share: float = 0.25
    max_held: int = 100
    checked_share: float = 0.6
    #: An object counts in full from this intersection over union on.
    good_overlap: float = 0.85
    #: The model keeps the first of these shares of the change to the weights that does no harm.
    shares: tuple[float, ...] = 0.75, 0.5, 0.25

    #: Objects are cut at this higher level if that raises the F-measure on the first complete
    #: tiles by `level_gain`. Case: objects with faint lines inside, as neurites have.
    high_level: float = 0.4
    level_gain: float = 0.05
    max_levelled: int = 3

    # What is taught (lessons.py)
    #: With complete labels, a pixel far from all objects is this likely to be a crop's centre.
    empty_chance: float = 0.1
    #: With incomplete labels, the background is known for this far around each object.
    ring: float = 4
    #: Beyond that, a pixel has this importance in a detected object, and this outside them.
    guessed_object: float = 0.02
    guessed_ground: float = 0.05
    #: A detected object is dropped if this share of it lies in the user's objects, or if its
    #: brightness is this many deviations from theirs. That takes `min_compared` of them.
    same_share: float = 0.2
    unlike: float = 2.5
    min_compared: int = 4
    #: This share of the crops is turned by any angle, zoomed and stretched. The others are only
    #: flipped, and keep the grain of the pixels.
    turned_share: float = 0.6
    #: The deviations of the logarithms of zoom, of stretch, and of contrast and gamma.
    zoom_spread: float = 0.3
    stretch: float = 0.15
    light: float = 0.35
    #: The two planes of colour are mixed with weights of this deviation.
    hue: float = 0.3
    #: Added noise has up to this deviation.
    noise: float = 0.08
    #: In this share of the crops, the ground moves towards the objects' colour or away from it, by
    #: shares with this deviation.
    regrounded_share: float = 0.5
    ground_shift: float = 0.3
    #: This share of the crops is blurred, with a sigma in this range.
    blurred_share: float = 0.3
    blur: tuple[float, float] = 0.5, 1.5

    # What is read (examples.py, learn.py)
    #: A volume was labelled in single slices if less than this share of the labelled pixels have
    #: the same label in the next slice.
    continued_share: float = 0.1
    #: The built-in search for the objects' size is trusted if it was right within this factor.
    size_error: float = 2
    #: Limits on the cost: a tile's side, the pixels in all tiles, the slices of a volume in each
    #: direction, and the tiles on whose images the search for the size is tried.
    tile: int = 512
    max_pixels: int = 2**22
    slices: int = 12
    max_sized: int = 12


LEARNING = LearningParameters()

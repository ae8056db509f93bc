"""Every tuned number with which objects are found in a micrograph, with the case that needs it.

Each case is a test, which fails without the rule. The named data sets are in tests/scores.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionParameters:
    """The gradient `cells` uses them too, except for the last two groups."""

    # The search for the objects' size (cell_size.py)
    #: The network judges this diameter best, and much worse from `size_tolerance` octaves away.
    #: Case: particles in electron microscopy.
    best_seen: float = 24.0
    size_tolerance: float = 0.8
    #: A vote is divided by this power of the diameter. At 0 the size with the most area would win,
    #: and at 2 that with the most objects. Case: bacteria.
    small_first: float = 1.5
    #: A vote counts with this power of the foreground's probability. Case: the particles.
    foreground_power: float = 4
    #: It is divided by 1 + this many times its variance. Case: cells in phase contrast.
    doubt_cost: float = 10
    #: It spreads with this sigma, in octaves. Case: four slices of nuclei.
    vote_spread: float = 0.5
    #: The image is halved while its short side keeps this many pixels. Case: large discs.
    smallest_view: float = 40
    #: The largest view has this zoom. Case: nuclei of five pixels.
    first_zoom: float = 2

    # What the network is shown (cell_input.py, slicing.py)
    #: A pixel stands out if it differs from the ground by this share of the largest difference,
    #: where up to `max_outliers` of the sample do not count. Those that differ
    #: `outlier_factor` times more are left out. Cases: a tile on bare glass; a hot patch.
    content_share: float = 0.2
    max_outliers: int = 64
    outlier_factor: float = 1.5
    #: A pixel this far outside 0 to 1, and from all its neighbours, is replaced. Case: hot pixels.
    spike: float = 0.5
    #: The image is resized so that its objects are this many pixels across, as in the training.
    diameter: float = 34.0
    #: A plane and a volume are enlarged by at most these. Cases: nuclei in DAB; small balls.
    max_zoom: float = 1.75
    max_volume_zoom: float = 1.25
    #: Tiny objects in a plane are enlarged further, to this diameter. Case: nuclei of five pixels.
    least_seen: float = 24.0
    max_tiny_zoom: float = 3.0
    #: A stack is also sliced from the side if it has this many slices, which are at most
    #: `max_anisotropy` pixels thick. Cases: four slices of nuclei; balls in very thick slices.
    min_slices: int = 8
    max_anisotropy: float = 6.0
    #: A volume's maps are blurred by this many of the network's pixels. Case: nuclei in a volume.
    slice_blur: float = 1

    # From the maps to edge weights (cells.py)
    #: An object's rim counts this much beside a boundary, to close its gaps. Case: cells in DIC.
    rim_share: float = 0.25
    #: Lower weights are noise, and become 0. Case: an empty background is one basin.
    noise_floor: float = 0.03

    # Limits on the cost. Higher ones would change results slightly, and be slower.
    #: In a volume, slices lie this many of the network's pixels apart.
    slice_step: float = 1.35
    #: The size search sees this many pixels at each zoom, in windows of this side and these slices.
    size_pixels: int = 512 * 512
    size_window: int = 256
    size_slices: int = 16
    #: It holds at most `max_held` pixels: at least `min_tiles` tiles, which vary most among
    #: `tile_candidates` times as many.
    max_held: int = 2**25
    min_tiles: int = 4
    tile_candidates: int = 4

    # Which regions are objects (detection.py)
    #: A plane is seen again, upside down and as if its objects were this many times larger.
    #: Case: the particles.
    second_view: float = 1.3
    #: The hierarchy is cut at this level, which `splitting` multiplies or divides by up to
    #: `splitting_range`. Case: the slider trades merging for splitting.
    level: float = 0.2
    splitting_range: float = 4
    #: A volume's foreground begins at this mean of the three directions, as the one that cuts an
    #: object's cap hardly sees it. Case: nuclei in a volume.
    volume_foreground: float = 0.4
    #: The network's depth must reach this somewhere in an object. Case: cells in DIC.
    least_depth: float = 0.5
    #: An object fills at least a cube of this share of the diameter. Case: a mask cuts a speck off.
    smallest_side: float = 0.17

    # Uneven light (detection.py)
    #: A lone object of this share of the picture's length may be only light. Case: one small, faint
    #: cell on a ramp.
    huge_share: float = 0.3
    #: It is, unless its outline is this many times steeper than the mean, after a blur of
    #: `slope_sigma` times the picture's length. Case: the bright middle of an empty field.
    steep_outline: float = 2
    slope_sigma: float = 1 / 50


DETECTION = DetectionParameters()

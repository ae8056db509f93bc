"""Every tuned number of the refined method, each with the case that needs it.

Each case is a test, which fails without the rule. Those on real data are in tests/scores.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RefinedParameters:
    """Lengths are in pixels, or in the cells of a window where the name or the text says so."""

    # The choice of route (routes.py)
    #: The network needs a picture whose sides have at least this length. Case: a narrow strip.
    shortest_side: int = 16
    #: A drawing has at most `flat_colours` values, and `flat_share` of its pixels equal the next.
    #: Case: two strokes share a flat picture evenly.
    flat_colours: int = 16
    flat_share: float = 0.85
    #: A volume has walls if its weights correlate this well with its values. Case: the ovule.
    wall_correlation: float = 0.7
    #: In a volume, a stroke is a click up to this share of its proposal's length, or up to
    #: `click_pixels`. Case: a long stroke along a bent tube.
    click_share: float = 0.7
    click_pixels: int = 5
    #: A scribble has at least this length, clipped to these shares of the picture's length.
    #: Case: scribbles on photographs.
    scribble_length: float = 40
    scribble_shares: tuple[float, float] = 1 / 16, 1 / 4
    #: It is also this many times longer than wide. Case: wide dabs on large cells.
    scribble_slenderness: float = 2.5
    #: It begins a graph cut only on an object this long, unless the picture is no longer than
    #: `small_picture`. Cases: lines on large cells; a stripe that no stroke touches.
    scribbled_object: float = 120
    small_picture: float = 160

    # Which piece a stroke edits, and many seeds at once (editing.py)
    #: A stroke corrects a piece within `near_pixels` plus this share of the piece's length.
    #: Case: a dab some way outside an object.
    near_share: float = 0.3
    near_pixels: float = 3
    #: It also does if its proposal reaches the piece, and is at most this many times longer.
    #: A line's proposal that is longer than that is more than one cell. Cases: the ovule; a
    #: scribble far from a box; lines on large cells.
    ground_size: float = 4
    #: This many seeds share a whole volume if their proposals fill `filled_share` of it, or less
    #: between walls. Case: a seed in each neurite.
    many_seeds: int = 8
    filled_share: float = 0.8
    filled_share_with_walls: float = 0.5
    #: A proposal of this share of the volume is the background. Case: a seed in each nucleus.
    ground_share: float = 0.35

    # The proposal (proposal.py)
    #: A strong contour has the weight at this quantile. It is the unit of the other weights.
    strong_contour: float = 0.99
    #: A region's score is its outline's mean weight, less this share of the highest weight that a
    #: ray crosses inside it. Case: boxes in a volume.
    inner_share: float = 0.25
    #: Where weights are a hierarchy's levels, the score is the ratio of those two, with this added
    #: to the divisor, and the network sees the levels to this power. Case: a saved UCM.
    faint_level: float = 0.01
    level_power: float = 0.3
    #: The score loses this share if all rays end at the image's border. Case: two strong edges.
    border_cost: float = 0.5
    #: At least this share of the rays must end elsewhere. Case: a strong edge on one side only.
    min_enclosed: float = 0.3
    #: Fewer must, if a stroke of `border_stroke` times the picture's length touches the border.
    #: Case: a stroke up to the border.
    min_enclosed_at_border: float = 0.1
    border_stroke: float = 0.25
    #: Rays stay in their slice if a stack is thinner than this, and `thin_aspect` times wider than
    #: thick. Case: an object that fills a thin stack.
    thin_stack: float = 16
    thin_aspect: float = 2
    #: A first stroke tries this many proposals, whose radii differ by at least `distinct_sizes`.
    #: Case: clicks on photographs.
    n_first_proposals: int = 2
    distinct_sizes: float = 1.5
    #: In a photograph it also tries these shares of the picture's side. Case: clicks with `lab`.
    figure_shares: tuple[float, ...] = 0.25, 0.6

    # The network's window and its answer (window.py, planes.py, correction.py)
    #: A window is this many times as long as what it shows, plus a margin, as in the training.
    window_growth: float = 1.45
    window_margin: float = 10
    #: It is up to this many times longer than wide. Case: clicks on cells.
    max_aspect: float = 1.8
    #: At most this share of it lies beyond an edge of the image. Case: clicks on cells.
    overhang: float = 0.04
    #: A mask within `side_cells` of its window's side is sought again in a wider window, up to
    #: this many times. Case: clicks on photographs.
    max_widenings: int = 2
    side_cells: float = 2
    #: A first mask is sought again if it needs this factor more or less room.
    #: Case: clicks on cells.
    misfit: float = 1.2
    #: A stroke within `shallow_cells` of the outline changes only what is joined to it, within the
    #: longer reach. The stroke covers `stroke_cells`. Case: a stroke beside the outline.
    shallow_cells: float = 5
    shallow_reach_cells: float = 18
    shallow_reach_pixels: float = 16
    stroke_cells: float = 1.5
    #: A hole in a first mask needs this share of the outline's edge. Case: a click near the rim.
    hole_edge: float = 0.7

    # The outline in a plane (outline.py, closeup.py)
    #: From this width of a cell on, pixels whose logit is within `unsure_logit` of 0 are given to
    #: a watershed. Cases: clicks on photographs; and for narrower cells, seeds on small nuclei.
    snap_step: float = 2.0
    unsure_logit: float = 1.0
    #: There, this share of the range of colours weighs as much as a strong contour.
    #: Case: a contour that lies beside the true edge.
    strong_colour: float = 0.5
    #: The outline may move this far beyond the changed cells. Case: a stroke beside the outline.
    rim_cells: int = 2
    #: Edges are crisp if, beside `crisp_quantile` of at least `min_crisp_edges` strong steps, the
    #: values change by less than this share of the step. Case: a crisp shape comes whole.
    crisp_share: float = 0.25
    crisp_quantile: float = 0.75
    min_crisp_edges: int = 8
    #: The outline moves onto a crisp edge by up to the longer of these. Case: as above.
    crisp_band_pixels: float = 4
    crisp_band_cells: float = 1.5

    # The graph cut (graph_cut.py). The case for each is scribbles on photographs.
    #: The window has this many cells a side, and shows this share of the proposal more on each.
    cut_side: int = 128
    cut_margin: float = 0.25
    #: Its sides are background, unless the object is painted within this many cells.
    near_side: int = 3
    #: An outline costs exp(-cut_sharpness * contour) for each cell of its length.
    cut_sharpness: float = 6
    #: The flood's own outline costs this share of that.
    flood_outline_cost: float = 0.5
    #: These log odds favour the side on which the flood put a cell.
    flood_trust: float = 0.5
    #: One unit of log odds over the whole object pays for this many widths of flat outline.
    colour_weight: float = 0.85
    #: A painted colour also counts for those within about this distance in Lab.
    colour_blur: float = 4
    #: The strokes are taken to miss this share of the colours, which are like the window's.
    unseen_colours: float = 0.1
    #: The outline of the cut may then move by this many cells.
    cut_band: float = 1.5

    # Volumes and drawings (regions.py, sections.py)
    #: A region's outline is placed anew on pixels higher than this share of its weight, within
    #: `ridge_margin` times its length. Cases: a thick straight wall, and a thick round one.
    ridge_share: float = 0.5
    ridge_margin: float = 1 / 8
    #: A stroke acts this many times as far as it lies from the outline. Case: clicks in a volume.
    reach: float = 2.5
    #: Deeper than this share of a region's radius, it adds or removes the whole region.
    #: Cases: a dab deep in a region; clicks in a volume.
    deep_share: float = 0.7
    #: This many proposals are compared with a box. Case: a box around a cell with a nucleus.
    n_box_proposals: int = 5
    #: A box may cut `box_margin_pixels` plus this share of its length off. Case: a tight box.
    box_margin: float = 1 / 12
    box_margin_pixels: int = 3
    #: The outline is sought within this share of the radius of the body that three sections span.
    #: Case: clicks on nuclei in a volume.
    body_band: float = 0.25

    # Limits on the cost of a stroke. Higher ones would change results slightly, and be slower.
    #: The rays in a plane and in a volume, and the most leaves that each enters.
    n_rays: int = 48
    n_volume_rays: int = 144
    max_crossings: int = 256
    #: The most pixels that one stroke floods, and the most seeds that `fills_volume` tries.
    max_flooded: int = 2**20
    max_seeds_tried: int = 128
    #: Paint is known by about this many pixels, and its pieces are told apart on a grid this large.
    max_points: int = 20_000
    max_paint_cells: int = 2**16
    #: About this many edges are sampled for statistics, and rows for colours and for crisp edges.
    n_sampled_edges: int = 2**15
    sampled_rows: int = 48
    crisp_rows: int = 24
    #: The samples along a cell when it is read, and when it is first snapped, and along a proposal.
    samples_per_cell: int = 3
    snap_samples: int = 6
    bounds_samples: int = 300


REFINED = RefinedParameters()

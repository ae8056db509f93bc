"""Find each hierarchy's best cut against a ground truth, horizontal and not."""

import napari_hws as hws
from napari_hws.io.drawn_sample import pebbles

image, truth = pebbles()
trees = hws.build_hierarchies(hws.edge_weights(image, channel_axis=-1), min_area=120)

for name, tree in trees.items():
    best = hws.optimal_cuts(tree, truth, measure="bce", max_regions=40)
    k = int(best.scores.argmax()) + 1
    print(
        f"{name}: BCE {best.scores[k - 1]:.3f} with {k} regions "
        f"(Rand index {hws.score(best.cut(k), truth, 'rand'):.3f}); "
        f"the best horizontal cut has {best.horizontal.max():.3f}"
    )

"""The views of the Tree dock. Each colours the tree, draws on the image and says what it shows."""

import numpy as np

from napari_hws.core.arrays import Ints, distinct
from napari_hws.core.hierarchies.cuts import Region
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT, SEVERAL, UNMARKED
from napari_hws.core.words import plural, short_number
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.tree.chain import Chain
from napari_hws.widgets.tree.explorer import Explorer
from napari_hws.widgets.tree.layout import Branches
from napari_hws.widgets.tree.sample import Drawing, Sample, outlines
from napari_hws.widgets.workspace.workspace import Workspace

Pixel = tuple[int, ...]

#: A branch has one of these or a colour. The theme decides what they look like.
PLAIN, STRONG = "plain", "strong"
NO_REGIONS: Ints = np.empty((0, 2), np.int32)


class Lens:
    """A view of an explorer at one `step` of the dock's slider. It is made anew for each change."""

    title = tooltip = ""
    n_steps = 0  # without any, the view has no slider
    hides_result = False  # whether the live object would get in the way
    shows_chain = False  # whether the chain under the pointer lights up in the image
    is_faint = False  # whether the image is left almost clear, for the user to judge an object

    def __init__(self, explorer: Explorer, step: int) -> None:
        self.explorer, self.step, self.marked = explorer, step, explorer.marked
        self.level: float | None = None  # where a dashed line crosses the tree
        self.ringed = NO_REGIONS  # the regions that get a branch of their own, with a ring

    @staticmethod
    def is_offered(workspace: Workspace) -> bool:
        return True

    def colour_of(self, label: int) -> str:
        """The colour of a label of Algorithm 1."""
        markers = self.explorer.workspace.labels.kept.colours
        return {UNMARKED: PLAIN, SEVERAL: STRONG}.get(label) or markers.of_marker(label)

    def legend(self) -> dict[str, str]:
        return {}

    def colours(self, branches: Branches) -> list[str]:
        return [PLAIN] * len(branches.regions)

    def draw(self, sample: Sample) -> Drawing | None:
        return None

    def draws_as(self, other: "Lens") -> bool:
        """Whether an earlier lens of this explorer is known to have drawn the same."""
        return False

    def describe(self, pixel: Pixel | None, chain: Chain | None) -> tuple[str, str]:
        """A heading and a few sentences, about the pixel under the pointer if there is one."""
        raise NotImplementedError

    def click(self, region: Region) -> None:
        """Act on a click on a region's branch."""


class RegionsLens(Lens):
    title = "Regions"
    tooltip = "The regions that Algorithm 1 takes. Point at a pixel to see why it is in or out."
    shows_chain = True

    def __init__(self, explorer: Explorer, step: int) -> None:
        super().__init__(explorer, step)
        rows = self.marked.largest.rows
        self.ringed = rows[rows[:, 2] >= FIRST_OBJECT, :2] - np.array((0, 1), np.int32)
        # Refined goes by neither these regions nor the border, and they would hide its outline.
        workspace, contents = explorer.workspace, explorer.workspace.editor.contents
        is_refined, has_work = (
            workspace.settings.method == "refined",
            contents.strokes or contents.objects,
        )
        self.is_faint = (
            is_refined and bool(has_work) and workspace.tools.current is not Tool.TAKE_REGION
        )
        is_resting = self.is_faint and not workspace.editor.is_dragging
        self._is_clear: bool = is_resting or not len(self.marked.leaves)

    def legend(self) -> dict[str, str]:
        first = self.marked.owners[self.marked.owners >= FIRST_OBJECT][:1]
        own = int(first[0]) if len(first) else self.explorer.workspace.tools.object_number
        labels = {"Object": own, "Background": BACKGROUND, "Both": SEVERAL, "Undefined": UNMARKED}
        return {text: self.colour_of(label) for text, label in labels.items()}

    def colours(self, branches: Branches) -> list[str]:
        return [self.colour_of(one) for one in self.marked.first_pass(branches.regions).tolist()]

    def draw(self, sample: Sample) -> Drawing | None:
        if self._is_clear:
            return None
        codes = sample.lines_between(self.ringed).view(np.uint8)
        codes.flat[sample.border_dots(self.marked.border)] = 2
        return Drawing(codes, [("white", 0.8), (self.colour_of(BACKGROUND), 0.9)])

    def draws_as(self, other: Lens) -> bool:
        """Most moves of the brush change no region that Algorithm 1 takes."""
        return (
            type(self) is RegionsLens
            and type(other) is RegionsLens
            and self._is_clear == other._is_clear
            and np.array_equal(self.ringed, other.ringed)
            and np.array_equal(self.marked.border, other.marked.border)
        )

    def describe(self, pixel: Pixel | None, chain: Chain | None) -> tuple[str, str]:
        editor = self.explorer.workspace.editor
        is_refined = editor.settings.method == "refined"
        if pixel is None or chain is None:
            if not (self.marked.owners >= FIRST_OBJECT).any():
                return "Algorithm 1", "Paint on an object, and the tree shows what it takes."
            if not len(self.ringed):
                text = "Each finest region under an object's strokes holds a rival marker too."
                return "Algorithm 1 takes no region", text
            text = "They are the largest that hold an object's strokes and no rival's. "
            text += "Refined may differ." if is_refined else "Point at any pixel to see why."
            return f"Algorithm 1 takes {plural(len(self.ringed), 'region')}", text
        (verdict, reason), result = chain.why(), int(editor.results.labels.array[pixel])
        if editor.drawings.objects.array[pixel]:
            return "In a kept object", f"No stroke takes it. {reason}"
        if max(result, BACKGROUND) == max(chain.label, BACKGROUND) or not self.explorer.is_solved:
            return verdict, reason
        if editor.drawings.markers.array[pixel]:
            return f"{f'In object {result}' if result else 'Left out'}, by your paint", reason
        cause = "Refined" if is_refined else "Solving this large image in parts"
        effect = f"puts it in object {result}" if result else "leaves it out"
        return f"Algorithm 1: {verdict.lower()}", f"{reason} {cause} {effect}."


#: Each pass has this many steps after its first.
_N_PASS_STEPS = 20


class PassesLens(RegionsLens):
    title = "Passes"
    tooltip = "Play Algorithm 1: markers rise from the leaves, then labels fall from the root."
    n_steps, hides_result, shows_chain = 2 * _N_PASS_STEPS + 1, True, False

    def __init__(self, explorer: Explorer, step: int) -> None:
        super().__init__(explorer, step)
        self.is_rising, tree = step <= _N_PASS_STEPS, explorer.tree
        from_top = _N_PASS_STEPS - step if self.is_rising else step - _N_PASS_STEPS - 1
        self._level = tree.level_for(round(tree.n_leaves ** (from_top / _N_PASS_STEPS)))
        self.level = self._level

    def colours(self, branches: Branches) -> list[str]:
        labels = self.marked.first_pass(branches.regions)
        if self.is_rising:
            labels[branches.levels > self._level] = UNMARKED
        else:  # a region gets its parent's label once the pass has gone below that parent
            joins, (first, last) = self.explorer.tree.join_levels, branches.regions.T
            is_reached = np.minimum(joins[first - 1], joins[last]) > self._level
            labels[is_reached] = self.marked.second_pass(branches.regions[is_reached])
        return [self.colour_of(one) for one in labels.tolist()]

    def draw(self, sample: Sample) -> Drawing | None:
        marked, regions = self.marked, self.marked.marked_regions(self._level)
        labels = np.union1d(distinct(marked.owners), [SEVERAL])

        def coloured(regions: Ints, own: Ints) -> np.ndarray:
            return sample.spread(regions, np.searchsorted(labels, own) % 250 + 3)

        layers = [coloured(regions, marked.first_pass(regions))]
        if not self.is_rising:
            rows, islands = marked.largest.rows, marked.marked_regions(np.inf)
            layers.append(coloured(rows[:, :2] - (0, 1), rows[:, 2]))
            layers.append(coloured(islands, marked.first_pass(islands)))
        codes = (sample.leaves > 0).view(np.uint8)
        for layer in reversed(layers):
            np.copyto(codes, layer, where=layer > 0)
        diagonals = np.add.outer(*(np.arange(n).astype(np.uint8) for n in codes.shape)) % 8 == 0
        codes[sample.lines_between(regions) | (diagonals & (codes == 3))] = 2  # SEVERAL is hatched
        colours = [
            "white" if one == SEVERAL else self.colour_of(one) for one in labels[:250].tolist()
        ]
        return Drawing(codes, [("black", 0.55), ("black", 0.8), *((one, 0.55) for one in colours)])

    def describe(self, pixel: Pixel | None, chain: Chain | None) -> tuple[str, str]:
        count = plural(self.explorer.tree.count_at(self._level), "region")
        where = f"At level {short_number(self._level)} there are {count}."
        if not len(self.marked.leaves):
            return "No marker", "Paint on an object, then play the two passes."
        if self.is_rising:
            text = "Each region takes the marker of its children. With rivals, it is background."
            return "First pass: up from the leaves", f"{text} {where}"
        text = "Each undefined region takes the label of its parent."
        return "Second pass: down from the root", f"{text} {where}"


class RefinementLens(Lens):
    title = "Refinement"
    tooltip = "What Algorithm 1 proposed to the Refined method, and what that then changed."
    _LEGEND = (("Proposed", "#22dd55"), ("Added", "#ffe600"), ("Removed", "#ff3b30"))

    def __init__(self, explorer: Explorer, step: int) -> None:
        super().__init__(explorer, step)
        is_proposed = np.zeros(explorer.tree.n_leaves + 2, bool)
        for ranges in explorer.proposals():
            for start, stop, _ in ranges.rows.tolist():
                is_proposed[start:stop] = True
        self._ranges = np.flatnonzero(is_proposed[1:] != is_proposed[:-1]).reshape(-1, 2)
        self._ranges[:, 0] += 1
        self._is_proposed, self.hides_result = is_proposed, len(self._ranges) > 0

    @staticmethod
    def is_offered(workspace: Workspace) -> bool:
        return workspace.settings.method == "refined"

    def legend(self) -> dict[str, str]:
        return dict(self._LEGEND)

    def colours(self, branches: Branches) -> list[str]:
        regions = branches.regions.tolist()
        is_inside = (self._is_proposed[first : last + 1].all() for first, last in regions)
        return [self._LEGEND[0][1] if inside else PLAIN for inside in is_inside]

    def draw(self, sample: Sample) -> Drawing | None:
        if not len(self._ranges):
            return None
        proposed = sample.spread(self._ranges, 1)
        result = sample.plane.pick(self.explorer.workspace.editor.results.labels.array) > 0
        codes = np.array([0, 3, 2, 1], np.uint8)[proposed + 2 * result]
        codes[outlines(proposed) > 0] = 4
        kept, added, removed = (colour for _, colour in self._LEGEND)
        return Drawing(codes, [(kept, 0.3), (added, 0.65), (removed, 0.65), ("white", 0.9)])

    def describe(self, pixel: Pixel | None, chain: Chain | None) -> tuple[str, str]:
        editor = self.explorer.workspace.editor
        if editor.builds.parts.is_split:
            return "No proposal", "A large image is solved in parts. Crop it to see the proposals."
        if not len(self._ranges):
            text = "Paint on an object. One from a box or saved work, or a reopened one, has none."
            return "No proposal", text
        heading = "What refinement changed"
        if pixel is not None and chain is not None:
            headings = (
                ("Outside", "Removed by refinement"),
                ("Added by refinement", "Proposed, and still in"),
            )
            is_in = bool(editor.results.labels.array[pixel])
            heading = headings[is_in][bool(self._is_proposed[chain.leaf])]
        return heading, (
            "The white line is what Algorithm 1 proposed for an object's first stroke, with its "
            "surroundings as background. Refinement and your later strokes changed the rest."
        )


class CutLens(Lens):
    title = "Cut"
    tooltip = "The cut of the Cuts dock, in its colours. Click a branch to change the cut."

    def __init__(self, explorer: Explorer, step: int) -> None:
        super().__init__(explorer, step)
        cut = explorer.workspace.cut
        self._cut = cut if cut is not None and cut.hierarchy is explorer.tree else None
        if self._cut is not None:
            self.level, lasts = self._cut.level, np.flatnonzero(np.diff(self._cut.table, append=0))
            self.ringed = np.column_stack([lasts[:-1] + 1, lasts[1:]]).astype(np.int32)

    @staticmethod
    def is_offered(workspace: Workspace) -> bool:
        is_coming = workspace.hierarchy is None
        return workspace.cut_layers.is_shown and (workspace.cut is not None or is_coming)

    def colours(self, branches: Branches) -> list[str]:
        if (cut := self._cut) is None:
            return super().colours(branches)
        firsts, lasts = cut.table[branches.regions].T.tolist()
        layers, whole = self.explorer.workspace.cut_layers, set(firsts).intersection(lasts)
        colours = {n: layers.colour_of(Region(*self.ringed[n - 1])) for n in whole}
        is_coloured = np.equal(firsts, lasts)
        if layers.style == "outlines":  # the image shows nothing of what is inside a region
            is_coloured &= (self.ringed[np.subtract(firsts, 1)] == branches.regions).all(axis=1)
        return [colours[n] if own else PLAIN for n, own in zip(firsts, is_coloured, strict=True)]

    def describe(self, pixel: Pixel | None, chain: Chain | None) -> tuple[str, str]:
        text = "Click a branch to make it one region of the cut, or to divide it if it is one."
        return "No cut yet" if self._cut is None else self._cut.caption, text

    def click(self, region: Region) -> None:
        if (cut := self._cut) is not None:
            is_whole = cut.region_of(region.first) == region
            changed = cut.split(region.first) if is_whole else cut.containing(region)
            self.explorer.workspace.editor.set_cut(changed)

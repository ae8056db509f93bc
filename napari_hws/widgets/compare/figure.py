"""The grid as a figure."""

from napari_hws.core.errors import InputError
from napari_hws.core.words import plural
from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.disagreement import GREYS, PALETTE
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.figures.colour_bar import ColourBar
from napari_hws.widgets.figures.dialog import FigureDialog
from napari_hws.widgets.figures.page import FigurePanel, FigureStyle
from napari_hws.widgets.figures.plane import Plane


class GridFigureDialog(FigureDialog):
    """The figure has the image and the grid's panels, with their captions and colour bars."""

    file_name = "comparison"

    def __init__(self, dock: Dock, comparison: Comparison, style: FigureStyle) -> None:
        super().__init__(dock, "Export figure", style)
        self._comparison = comparison
        comparison.changed.connect(self._on_change)

    def panels(self, plane: Plane) -> list[FigurePanel]:
        comparison, look = self._comparison, self._comparison.look
        if None in map(comparison.outcome, comparison.panels) or comparison.is_disagreement_due:
            raise InputError("Export the figure once the grid shows every panel.")
        strokes = (
            plane.pick(self._workspace.editor.drawings.markers.array) if look.objects else None
        )
        drawn = [FigurePanel("Original", None, strokes)]
        for panel in comparison.panels:
            if (built := comparison.built(panel)) is not None:
                objects = comparison.objects.get(built.tree)
                title = panel.title
                if look.regions is not None:
                    count = built.contours.count(look.regions)
                    title += f", {plural(count, 'region')}"
                lines = built.contours.steps, look.greys(built)
                labels = None if objects is None else plane.pick(objects.shown)
                details = filter(None, (comparison.note(panel), comparison.score_text(panel)))
                title += "\n" + " \N{MIDDLE DOT} ".join(details)
                drawn.append(FigurePanel(title, lines, labels))
        if comparison.disagreement is not None and (pair := comparison.pair):
            title = f"Disagreement\n{pair[0].title} and {pair[1].title}"
            drawn.append(FigurePanel(title, (comparison.disagreement, GREYS), palette=PALETTE))
        return drawn

    def colour_bars(self) -> list[ColourBar]:
        comparison = self._comparison
        bars = [comparison.look.colour_bar(self.figure_style.ink)]
        return bars if comparison.disagreement is None else [*bars, comparison.disagreement_bar()]

    def _on_change(self) -> None:
        if self.isVisible():
            self.preview_soon()

    def _on_finished(self) -> None:
        self._comparison.changed.disconnect(self._on_change)
        super()._on_finished()

"""Tables of scores, as HTML, as LaTeX and as rows for CSV."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from napari_hws.evaluation.measures import MEASURES
from napari_hws.evaluation.sweep import SWEPT_MEASURES

#: A score's key, with its title and meaning.
Columns = Mapping[str, tuple[str, str]]
#: Each line's name and scores.
Rows = Sequence[tuple[str, Mapping[str, float]]]

#: The scores that sum a run up, with their titles and meanings.
HEADLINES = {
    "ods": ("ODS", "Boundary F with one threshold for all images."),
    "ois": ("OIS", "Boundary F with each image's best threshold."),
    "ap": ("AP", "The area under the precision-recall curve of boundaries."),
    "auc_foc": ("AUC-FOC", "Mean BCE of the optimal cuts, up to twice the true number of regions."),
    "auc_fhc": ("AUC-FHC", "The same for horizontal cuts."),
    "odm": ("ODM", "The median F-measure of the objects, over images and markers."),
    "f_mean": ("Mean F", "The mean F-measure of the objects, over images and markers."),
    "iou_1": ("1 click", "The mean IoU of the objects after one click."),
    "iou_3": ("3 clicks", "The same after three."),
    "iou_5": ("5 clicks", "The same after five."),
    "setbacks": ("Setbacks", "The share of corrections that cost over 0.1 of IoU."),
}
REGION_COLUMNS = {
    f"{name}_{scale}": (f"{title} {scale.upper()}", MEASURES[name].summary)
    for name in SWEPT_MEASURES
    for title in [name.upper() if len(name) < 4 else name.title()]
    for scale in ("ods", "ois")
}

#: What LaTeX would take for a command, print as another sign, or join with its neighbour.
_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    "[": "{[}",
    "*": "{*}",
}


def headlines(rows: Rows) -> Columns:
    """HEADLINES, and the median for each set of markers."""
    return HEADLINES | {
        key: (key.partition("/")[2], "The median F-measure with these markers.")
        for _, scores in rows
        for key in scores
        if key.startswith("f_median/")
    }


@dataclass(frozen=True)
class Table:
    """Scores by hierarchy. The best of each column is bold."""

    columns: Columns
    rows: Rows

    @classmethod
    def of(cls, columns: Columns, rows: Rows) -> "Table":
        """The table without its empty columns and rows."""
        used = {k: about for k, about in columns.items() if any(k in row for _, row in rows)}
        return cls(used, [(name, row) for name, row in rows if row.keys() & used])

    def html(self) -> str:
        head = "".join(
            f'<th title="{escape(meaning)}">{escape(title)}</th>'
            for title, meaning in self.columns.values()
        )
        body = "".join(map(html_row, self._cells(escape, "<b>{}</b>")))
        return f'<table class="scores"><tr><th></th>{head}</tr>{body}</table>'

    def latex(self) -> str:
        """A tabular for the booktabs package."""
        head = ["Hierarchy", *(_latex_text(title) for title, _ in self.columns.values())]
        first, *others = (
            " & ".join(cells) + r" \\"
            for cells in [head, *self._cells(_latex_text, r"\textbf{{{}}}")]
        )
        start = r"% \usepackage{booktabs}", rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}"
        rules = r"\toprule", first, r"\midrule", *others, r"\bottomrule"
        return "\n".join([*start, *rules, r"\end{tabular}", ""])

    def records(self) -> list[dict[str, object]]:
        """The rows, with all their digits, under the keys of the summary."""
        return [
            {"hierarchy": name, **{k: row.get(k) for k in self.columns}} for name, row in self.rows
        ]

    def _cells(self, as_text: Callable[[str], str], bold: str) -> list[list[str]]:
        def cell(scores: Mapping[str, float], key: str) -> str:
            values = [row[key] for _, row in self.rows if key in row]
            best = (min if key.startswith(("vi_", "setbacks")) else max)(values)
            text = f"{scores[key]:.3f}" if key in scores else ""
            return bold.format(text) if len(values) > 1 and text == f"{best:.3f}" else text

        return [[as_text(name), *(cell(row, k) for k in self.columns)] for name, row in self.rows]


def html_row(cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _latex_text(text: str) -> str:
    plain = "".join(_LATEX.get(sign, sign) if sign.isprintable() else " " for sign in text)
    return re.sub("-(?=-)", "-{}", plain)

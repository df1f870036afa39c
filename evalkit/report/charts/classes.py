"""Charts of decisions: which classes are taken for which, and how each class fares."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from evalkit.report.cells import count, number
from evalkit.report.charts.base import HEIGHT, INK, SHADES, Chart, name_cells
from evalkit.report.charts.rows import MOST_ROWS, bars
from evalkit.report.wrapping import cell_len, clipped

_MOST_MATRIX_CLASSES = 30
_MOST_NUMBERED_CLASSES = 20
_MOST_MISTAKES = 12

Cells = Mapping[tuple[int, int], float]
"""Rows by true class and decided class."""


def confusion(labels: Sequence[str], cells: Cells, suffix: str) -> list[Chart]:
    """The matrix or, when that would be too fine to read, the commonest mistakes."""
    if len(labels) <= _MOST_MATRIX_CLASSES:
        return [_matrix(labels, cells, suffix)]
    wrong = [cell for cell, rows in cells.items() if cell[0] != cell[1] and rows]
    wrong = sorted(wrong, key=lambda cell: (-cells[cell], cell))[:_MOST_MISTAKES]
    if not wrong:
        return []
    names = [f"{clipped(labels[true], 20)} → {clipped(labels[guess], 20)}" for true, guess in wrong]
    rows = [cells[cell] for cell in wrong]
    caption = "The true class, then the class that it was taken for."
    return [bars(f"Commonest mistakes{suffix}", caption, names, rows, "rows", [*map(count, rows)])]


def _matrix(labels: Sequence[str], cells: Cells, suffix: str) -> Chart:
    each = range(len(labels))
    counts = [[cells.get((true, guess), 0) for guess in each] for true in each]
    shares = [[rows / (sum(line) or 1) for rows in line] for line in counts]
    names = [clipped(name, 16) for name in labels]
    digits = max(len(count(rows)) for rows in cells.values())
    longest = max(map(cell_len, names))
    wide = len(labels) * (digits + 1) + longest > 60 or len(labels) > 12
    # The width of the cells, in points, and so the largest type that fits them.
    room = ((620 if wide else 290) - 5.5 * longest) / len(labels)
    size = min(12 if len(labels) < 5 else 9, room / (0.66 * digits + 0.2))
    slanted = 5.5 * longest > room

    def draw(axes: Axes) -> None:
        axes.pcolor(shares, cmap=SHADES, vmin=0, vmax=1, edgecolors="#eaeef2", linewidths=0.5)
        for (true, guess), rows in cells.items():
            if (rows or len(labels) < 5) and size >= 5 and len(labels) <= _MOST_NUMBERED_CLASSES:
                colour = "white" if shares[true][guess] > 0.62 else INK
                place = guess + 0.5, true + 0.5
                axes.text(*place, count(rows), ha="center", va="center", size=size, color=colour)
        name_cells(axes, names, slanted)
        axes.set(xlabel="predicted", ylabel="true")

    height = max(HEIGHT, 1.1 + 0.2 * len(labels) + 0.055 * longest * slanted)
    caption = "The diagonal is right. A cell's shade is its share of the true class."
    return Chart(f"Confusion matrix{suffix}", caption, draw, height, wide)


def f1_by_class(values: Mapping[str, float], noun: str, suffix: str) -> Chart:
    names = sorted(values, key=values.__getitem__)
    ordered = [values[name] for name in names]
    title = f"{'Lowest f1' if len(names) > MOST_ROWS else 'f1'} by {noun}{suffix}"
    return bars(title, "The weakest first.", names, ordered, "f1", [*map(number, ordered)], end=1)

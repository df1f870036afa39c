"""The table of each target's own value, for a regression with several."""

from evalkit.report.cells import best_first, extreme, marked, with_arrow
from evalkit.report.document import Cell, Table
from evalkit.results import BEST_SINGLE, IN_SAMPLE, INPUT, SELECTED, Result, Row
from evalkit.sections import Folds

_MOST_MODELS = 6


def by_target(result: Result) -> Table:
    """A line a target. One model shows every metric; several show the first, side by side."""
    rows = [row for row in result.results if row.targets and row.slice is None]
    if not rows:
        return Table("", [], [])
    metric, direction = result.first_metric
    if len({row.model for row in rows}) == 1:
        shown = {with_arrow(row.metric, result.directions): row for row in rows}
        return _table("By target", shown, None)
    rows = [row for row in rows if row.metric == metric]
    title = f"{with_arrow(metric, result.directions)} by target"
    if fitted := [row for row in rows if row.role != INPUT]:
        held_out = bool(result.entries(Folds))
        rows = [row for row in fitted if (row.basis != IN_SAMPLE) == held_out]
        rows.sort(key=lambda row: (row.role != SELECTED, row.model != BEST_SINGLE))
        title += ", on held-out folds" if held_out else ", in sample"
    else:
        rows = best_first(rows, lambda row: row.value, direction)
    return _table(title, {row.model: row for row in rows[:_MOST_MODELS]}, direction)


def _table(title: str, shown: dict[str, Row], direction: str | None) -> Table:
    """With a direction, the columns are rivals, and the best of each line is marked."""
    lines, rows = [], list(shown.values())
    for target in rows[0].targets or ():
        values = [(row.targets or {})[target] for row in rows]
        best = extreme(values, direction) if direction else None
        cells = (marked(row.metric, x, best) for row, x in zip(rows, values, strict=True))
        lines.append([Cell(target), *cells])
    return Table(title, ["target", *shown], lines)

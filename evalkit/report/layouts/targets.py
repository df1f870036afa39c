"""The table of each target's own value, for a regression with several."""

from evalkit.findings import Findings, Row
from evalkit.report.cells import best_first, extreme, marked, with_arrow
from evalkit.report.document import Cell, TextTable
from evalkit.report.layouts.fitting import basis_name, ranked_methods

_MOST_MODELS = 6


def rivals(result: Findings) -> list[Row]:
    """The first metric's row of each model, or of each method of a fit, if it has targets."""
    if not any(row.targets for row in result.results[:1]):
        return []
    metric, direction = result.first_metric
    rows = [row for row in result.results if row.metric == metric and row.slice is None]
    return ranked_methods(result) or best_first(rows, lambda row: row.value, direction)


def by_target(result: Findings) -> list[TextTable]:
    """A line a target. One model shows every metric; several show the first, side by side."""
    if not (rows := rivals(result)):
        return []
    if len(rows) == 1:
        overall = (row for row in result.results if row.slice is None)
        return [_table("By target", {with_arrow(r.metric, result.directions): r for r in overall})]
    metric, direction = result.first_metric
    title = f"{with_arrow(metric, result.directions)} by target"
    title += f", {basis_name(result)}" if result.method else ""
    return [_table(title, {row.model: row for row in rows[:_MOST_MODELS]}, direction)]


def _table(title: str, shown: dict[str, Row], direction: str | None = None) -> TextTable:
    """With a direction, the columns are rivals, and the best of each line is marked."""
    lines, rows = [], list(shown.values())
    for target in rows[0].targets or ():
        values = [(row.targets or {})[target] for row in rows]
        best = extreme(values, direction) if direction else None
        cells = (marked(row.metric, x, best) for row, x in zip(rows, values, strict=True))
        lines.append([Cell(target), *cells])
    return TextTable(title, ["target", *shown], lines)

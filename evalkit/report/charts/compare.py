"""The charts of `compare`: forest plots."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from matplotlib.axes import Axes

from evalkit.findings import Comparison, Findings, slice_name
from evalkit.report.cells import interval_name, number
from evalkit.report.charts.base import BAD, GOOD, GREY, INK, Chart, axis_name
from evalkit.report.charts.leaderboard import leaderboard
from evalkit.report.charts.rows import MOST_ROWS, Dot, dots
from evalkit.report.layouts.compare import (
    drops_first,
    missing_because,
    verdict_notes,
    verdict_reason,
)
from evalkit.report.wrapping import clipped
from evalkit.sections import Leaderboard

_COLOURS = {"better": GOOD, "worse": BAD}
_MOST_FORESTS = 8
_LONGEST_REASON = 44


def compare(result: Findings) -> Iterator[Chart]:
    """A row for each slice of one model or, with no slices, for each model."""
    if result.entries(Leaderboard):
        yield leaderboard(result)
    sliced = any(comparison.slice for comparison in result.comparisons)
    groups: dict[tuple[str, str | None], list[Comparison]] = {}
    for c in result.comparisons:
        groups.setdefault((c.metric, c.model if sliced else None), []).append(c)
    ranked = sorted(groups.values(), key=lambda group: all(c.verdict != "worse" for c in group))
    drawn = [group for group in ranked if any(c.difference is not None for c in group)]
    for group in (drawn or ranked)[:_MOST_FORESTS]:
        if len(group) > MOST_ROWS:
            group = [group[0], *drops_first(group[1:])] if sliced else drops_first(group)
        yield _forest(result, group, sliced)


def _forest(result: Findings, group: Sequence[Comparison], sliced: bool) -> Chart:
    def extras(axes: Axes) -> None:
        axes.axvline(0, color=INK, linewidth=0.9)
        if sliced:
            axes.axhspan(-0.5, 0.5, color="#f2f4f7", zorder=0, linewidth=0)

    def remark(c: Comparison) -> str:
        change = "" if c.difference is None else f"{number(c.difference, '+')} "
        if reason := verdict_reason(c, result.level):
            return f"{change}{c.verdict} ({reason.words})"
        if c.undefined:
            return f"{change}no verdict: {clipped(missing_because(c), _LONGEST_REASON)}"
        return change + c.verdict

    metric, baseline = group[0].metric, clipped(group[0].baseline)
    chart = dots(
        f"{metric}{f' of {clipped(group[0].model)}' if sliced else ''} against {baseline}",
        " ".join([f"Lines are {interval_name(result)}s.", *verdict_notes(group, result.level)]),
        [slice_name(c.slice) if sliced else c.model for c in group],
        {metric: [Dot(c.difference, c.low, c.high, _COLOURS.get(c.verdict, GREY)) for c in group]},
        axis_name(f"change in {metric}", result.directions[metric]),
        remarks=[remark(c) for c in group],
    ).plus(extras)
    return replace(chart, wide=True)

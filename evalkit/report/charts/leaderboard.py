"""The chart of a leaderboard: each model's interval, and which cannot be told from the best."""

from dataclasses import replace

from evalkit.findings import Findings
from evalkit.report.cells import interval_name, value_of
from evalkit.report.charts.base import ACCENT, GREY, Chart, axis_name
from evalkit.report.charts.rows import Dot, dots
from evalkit.report.layouts.leaderboard import how_tested, standing_word, standings


def leaderboard(result: Findings) -> Chart:
    entries = standings(result)
    metric, best = entries[0].metric, entries[0].value or 0
    chart = dots(
        f"Leaderboard: {metric}",
        f"Lines are {interval_name(result)}s. {how_tested(result)} Intervals may overlap though "
        "a model is worse, as the test pairs the rows.",
        [entry.model for entry in entries],
        {
            metric: [
                Dot(e.value, e.low, e.high, ACCENT if e.tied_with_best else GREY) for e in entries
            ]
        },
        axis_name(metric, result.directions[metric]),
        remarks=[f"{value_of(metric, entry.value)} {standing_word(entry)}" for entry in entries],
    ).plus(lambda axes: axes.axvline(best, color=ACCENT, linewidth=0.8, linestyle=(0, (3, 3))))
    return replace(chart, wide=True)

"""The charts of `monitor`: each metric over time against its promise, and the moved inputs."""

import math
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evalkit.findings import ESTIMATED, GIVEN, Curve, Findings
from evalkit.report.charts import fitting
from evalkit.report.charts.base import (
    ACCENT,
    BAD,
    GREY,
    PALE,
    SECOND,
    Chart,
    LegendKey,
    axis_name,
    curves_of_kind,
    legend,
)
from evalkit.report.document import harmless
from evalkit.report.layouts.monitor import Periods, by_period
from evalkit.report.wrapping import clipped
from evalkit.sections import Expected

_LEADING, _MOST_TICKS, _MOST_INPUTS = 3, 5, 6


def monitor(result: Findings) -> Iterator[Chart]:
    """A figure has room for few charts, so the gated metrics lead, and the moved inputs follow."""
    curves = result._curves()
    limits = curves_of_kind(curves, "limit")
    measured = {row.metric for row in result.results if row.value is not None}
    order = [*(m for gate in result.gates for _, m, _ in gate.failed_on), *(c.name for c in limits)]
    metrics = [m for m in dict.fromkeys([*order, *result.directions]) if m in measured]
    slicings = by_period(result) or {"": {"all rows": list(result.results)}}
    charts = [
        _over_time(result, metric, by, periods, [line for line in limits if line.name == metric])
        for by, periods in slicings.items()
        for metric in metrics
    ]
    yield from charts[:_LEADING]
    yield from map(_moved_input, curves_of_kind(curves, "bins")[:_MOST_INPUTS])
    yield from charts[_LEADING:] if charts else fitting.apply(result)


def _over_time(
    result: Findings, metric: str, by: str, periods: Periods, limits: list[Curve]
) -> Chart:
    promise = next((each for each in result.entries(Expected) if each.metric == metric), None)
    names = [harmless(clipped(name)) for name in periods]
    own = [
        {row.basis: row for row in rows if row.metric == metric and row.value is not None}
        for rows in periods.values()
    ]
    judged = (rows.get(GIVEN) or rows.get(ESTIMATED) for rows in own)
    broken = {at: r.value or 0 for at, r in enumerate(judged) if r and result._broke_a_gate([r])}

    def draw(axes: Axes) -> None:
        keys: list[LegendKey] = []
        size = 5 if len(names) <= 40 else 2
        for basis, label, style, face in (
            (GIVEN, "observed", "-", ACCENT),
            (ESTIMATED, "estimated", ":", "white"),
        ):
            if any(basis in rows for rows in own):
                values = [rows[basis].value or 0 if basis in rows else math.nan for rows in own]
                (line,) = axes.plot(values, marker="o", ms=size, ls=style, color=ACCENT, mfc=face)
                keys.append((line, label))
        if promise:
            keys.append((axes.axhline(promise.value, color=GREY, linewidth=1.2), "promised"))
            reach = 2 * (promise.error or 0)
            axes.axhspan(promise.value - reach, promise.value + reach, color=PALE, alpha=0.4, lw=0)
        for limit in limits:
            line = axes.axhline(limit.y[0], color=SECOND, linewidth=1, linestyle=(0, (4, 2)))
            keys.append((line, harmless(clipped(limit.label or ""))))
        for at, value in broken.items():
            axes.plot([at], [value], "X", color=BAD, markersize=size + 4)
        ticks = range(len(names) - 1, -1, -math.ceil(len(names) / _MOST_TICKS))[::-1]
        axes.set_xticks(ticks, [names[at] for at in ticks])
        axes.set(xlim=(-0.5, len(names) - 0.5), ylabel=axis_name(metric, result.directions[metric]))
        legend(axes, keys)

    caption = ["A red cross broke a gate."] * bool(broken)
    if promise and promise.error:
        caption.append("The band is two standard errors of the promise itself.")
    return Chart(f"{metric} by {by}" if by else metric, " ".join(caption), draw)


def _moved_input(bins: Curve) -> Chart:
    def draw(axes: Axes) -> None:
        places = range(1, len(bins.x) + 1)
        before = axes.bar([at - 0.2 for at in places], bins.x, 0.4, color=PALE)
        now = axes.bar([at + 0.2 for at in places], bins.y, 0.4, color=ACCENT)
        axes.set(
            xticks=places, xlabel="the fit's deciles, lowest first", ylabel="share of the rows"
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        legend(axes, [(before[0], "in the fit"), (now[0], "now")])

    column = f" ({bins.label})" if bins.label else ""
    caption = "An input that had not moved would fill each bin as it did in the fit."
    return Chart(f"The input {bins.name}{column} has moved", caption, draw)

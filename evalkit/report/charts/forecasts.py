"""Charts of forecasts: promised against observed coverage, error by horizon, and fans."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from evalkit.findings import Curve
from evalkit.report.charts.base import (
    ACCENT,
    BAD,
    COLOURS,
    DASHES,
    GREY,
    INK,
    MARKERS,
    SHADES,
    Chart,
    LegendKey,
    axis_name,
    curves_of_kind,
    guide,
    legend,
)
from evalkit.report.wrapping import clipped

_MOST_MARKERS = 30
_MOST_TIMES_ABREAST = 30
_BETWEEN_COLUMNS, _BETWEEN_ROWS = 0.065, 0.14


def by_model(curves: Sequence[Curve], models: Sequence[str]) -> Iterator[Chart]:
    """The charts with a line for each of the best models, which keeps its colour in all."""
    for kind, chart_of in (("promised", _coverage), ("horizon", _by_horizon)):
        found = {curve.name: curve for curve in curves_of_kind(curves, kind)}
        lines = {at: found[name] for at, name in enumerate(models[: len(COLOURS)]) if name in found}
        if lines:
            chart = chart_of(lines)
            some = f" ({len(lines)} of {len(found):,})" * (len(lines) < len(found))
            yield replace(chart, title=chart.title + some)


def _draw_lines(axes: Axes, lines: Mapping[int, Curve]) -> None:
    keys: list[LegendKey] = []
    for at, curve in lines.items():
        marker = MARKERS[at] if len(curve.x) <= _MOST_MARKERS else ""
        style = {"color": COLOURS[at], "linestyle": DASHES[at], "zorder": 3 - at / 10}
        (line,) = axes.plot(curve.x, curve.y, marker=marker, ms=4.5, clip_on=False, **style)
        keys.append((line, clipped(curve.name, 22)))
    legend(axes, keys if len(keys) > 1 else [])


def _coverage(lines: Mapping[int, Curve]) -> Chart:
    def draw(axes: Axes) -> None:
        start = max(0, min(min(*line.x, *line.y) for line in lines.values()) - 0.1)
        guide(axes, [start, 1], [start, 1])
        _draw_lines(axes, lines)
        axes.set(xlim=(start, 1), ylim=(start, 1), xlabel="promised", ylabel="observed")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        for text, x, y, side in (
            ("too wide", 0.03, 0.93, "left"),
            ("too narrow", 0.97, 0.04, "right"),
        ):
            axes.text(x, y, text, transform=axes.transAxes, ha=side, color=GREY, fontsize="small")

    caption = (
        "How often each interval held the truth. One that keeps its promise is on the diagonal."
    )
    return Chart("Coverage of the intervals", caption, draw)


def _by_horizon(lines: Mapping[int, Curve]) -> Chart:
    metric = next(iter(lines.values())).label or ""

    def draw(axes: Axes) -> None:
        _draw_lines(axes, lines)
        values = [value for line in lines.values() for value in line.y]
        if min(values) >= 0 < max(values):
            axes.set_ylim(0, 1.08 * max(values))
        axes.set(xlabel="steps ahead", ylabel=axis_name(metric, "lower"))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))

    return Chart(f"{metric} by horizon", "How the error grows further from the cutoff.", draw)


def fans(curves: Sequence[Curve], suffix: str) -> Iterator[Chart]:
    """One model's worst series, from its curves."""
    series: dict[str, dict[str, Curve]] = {}
    for curve in (*curves_of_kind(curves, "fan"), *curves_of_kind(curves, "dated_fan")):
        series.setdefault(curve.target or "", {})[curve.label or ""] = curve
    if not series:
        return
    # A long series needs the whole width.
    stacked = max(len(lines["truth"].x) for lines in series.values()) > _MOST_TIMES_ABREAST

    def draw(axes: Axes) -> None:
        axes.set_axis_off()
        gap, keys = _BETWEEN_ROWS if stacked else _BETWEEN_COLUMNS, dict[str, LegendKey]()
        step = (1 + gap) / len(series)
        for at, (name, lines) in enumerate(series.items()):
            in_row = (0, 1 + gap - (at + 1) * step, 1, step - gap)
            panel = axes.inset_axes(in_row if stacked else (at * step, 0, step - gap, 1))
            keys |= {key[1]: key for key in _fan(panel, lines, 9 if stacked else 5)}
            off = f"off by {lines['truth'].weights[0]:.1%}"
            called = f"series {name}" if name.isdigit() else name
            heading = f"{clipped(called, 20)}, {off}" if name else off
            panel.set_title(heading, loc="left", fontsize="medium")
        legend(axes, [*keys.values()], columns=len(keys))

    caption = (
        "The series whose absolute errors are the largest share of their truths. Where a time has "
        "several forecasts, one is drawn: the nearest, if horizons are known."
    )
    title = "Worst series for their size" if len(series) > 1 else "Forecast and truth"
    height = max(3.4, 1 + 1.65 * len(series) * stacked)
    yield Chart(title + suffix, caption, draw, height=height, wide=True)


def _fan(axes: Axes, lines: Mapping[str, Curve], ticks: int) -> Iterator[LegendKey]:
    truth = lines["truth"]
    (line,) = axes.plot(truth.x, truth.y, color=INK, linewidth=1, marker="o", ms=2, zorder=4)
    yield line, "truth"
    if point := lines.get("point"):
        yield axes.plot(point.x, point.y, color=ACCENT, linewidth=1.2, zorder=3)[0], "forecast"
    shares = [label.removeprefix("low ") for label in lines if label.startswith("low ")]
    for at, share in enumerate(shares):
        low, high = lines[f"low {share}"], lines[f"high {share}"]
        # Solid shades, so that the legend shows each band as it is drawn.
        shade = SHADES(0.42 - 0.26 * at / max(len(shares) - 1, 1) if shares[1:] else 0.28)
        band = axes.fill_between(low.x, low.y, high.y, color=shade, lw=0, zorder=2 - at / 10)
        yield band, f"{share} interval".strip()
    if shares:
        rows = zip(truth.x, truth.y, low.y, high.y, strict=False)
        if missed := [(x, y) for x, y, floor, ceiling in rows if not floor <= y <= ceiling]:
            (marks,) = axes.plot(*zip(*missed, strict=True), "o", color=BAD, ms=3.5, zorder=5)
            yield marks, f"outside {shares[-1]}".strip()
    axes.margins(x=0.02)
    axes.locator_params(axis="y", nbins=4)
    # Long numbers would run into the next panel.
    if max(map(abs, axes.get_ylim())) >= 1e4:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    if truth.kind == "dated_fan":
        locator = AutoDateLocator(minticks=2, maxticks=ticks)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        dates = ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(ticks - 1, integer=True))

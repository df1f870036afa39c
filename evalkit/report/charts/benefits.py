"""The gains chart and the decision curve, for any command that was asked for their metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evalkit.findings import Findings
from evalkit.report.charts.base import (
    COLOURS,
    DASHES,
    GREY,
    INK,
    MARKERS,
    Chart,
    LegendKey,
    guide,
    legend,
    of_kind,
)
from evalkit.report.wrapping import clipped
from evalkit.results import Curve

Lines = Sequence[tuple[Curve, Curve]]
"""Each model's line, and the points on it that were asked for."""


def asked_for(result: Findings, order: Sequence[str] = ()) -> Iterator[Chart]:
    """Without an `order`, the models come in that of their curves."""
    if not any(name.startswith(("gain@", "lift@", "net_benefit@")) for name in result.directions):
        return
    curves = result._curves()
    pooled = " All groups are pooled." * any(row.per for row in result.results)
    for kind in ("gains", "benefit"):
        found = {(curve.name, curve.label): curve for curve in of_kind(curves, kind)}
        models = [n for n in order or dict.fromkeys(n for n, _ in found) if (n, None) in found]
        lines = [(found[name, None], found[name, "asked"]) for name in models[: len(COLOURS)]]
        if not lines:
            continue
        chart = (
            _gains(lines)
            if kind == "gains"
            else _decisions(lines, *of_kind(curves, "treat_all")[:1])
        )
        some = f" ({len(lines)} of {len(models):,} models)" * (len(lines) < len(models))
        yield replace(chart, title=chart.title + some, caption=chart.caption + pooled)


def _gains(lines: Lines) -> Chart:
    def draw(axes: Axes) -> None:
        guide(axes, [0, 1], [0, 1])
        legend(axes, _draw_lines(axes, lines), "best")
        # A small review budget would be lost in the corner of the whole square.
        right = min(1, max(10 * max(lines[0][1].x), 0.01))
        axes.set(xlim=(-0.02 * right, 1.02 * right), ylim=(-0.02, 1.02))
        axes.set(xlabel="rows taken, highest scores first", ylabel="positives found")
        axes.locator_params(steps=[1, 2, 5, 10], nbins=6)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))

    caption = "Steeper is better; the diagonal takes rows at random. Marks are the shares named."
    return Chart("Gains", caption, draw)


def _decisions(lines: Lines, treat_all: Curve) -> Chart:
    def draw(axes: Axes) -> None:
        keys = _draw_lines(axes, lines)
        keys.append((axes.plot(treat_all.x, treat_all.y, color=GREY, lw=1)[0], "treat all"))
        keys.append((axes.axhline(0, color=INK, lw=0.9, linestyle=":"), "treat none"))
        legend(axes, keys, "best")
        # Treating all falls without limit, and only what is near 0 or above it matters.
        most = treat_all.y[0] or 0.01
        least = min(-0.2 * most, *(1.2 * y for _, asked in lines for y in asked.y))
        axes.set(ylim=(least, 1.08 * most), xlabel="threshold probability", ylabel="net benefit")

    caption = "A model helps where it beats treating all and none. Marks are the thresholds named."
    return Chart("Decision curve", caption, draw)


def _draw_lines(axes: Axes, lines: Lines) -> list[LegendKey]:
    keys: list[LegendKey] = []
    for at, (line, asked) in enumerate(lines):
        colour, depth = COLOURS[at], 4 - at / 10
        (drawn,) = axes.plot(line.x, line.y, color=colour, linestyle=DASHES[at], zorder=depth)
        axes.scatter(asked.x, asked.y, 26, colour, marker=MARKERS[at], zorder=depth)
        keys.append((drawn, clipped(line.name, 18)))
    return keys

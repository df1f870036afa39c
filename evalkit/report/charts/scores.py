"""Charts of scores: ROC, precision-recall, reliability, gains and the decision curve."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evalkit.findings import Curve, Findings
from evalkit.report.charts.base import (
    ACCENT,
    COLOURS,
    DASHES,
    GREY,
    HEIGHT,
    INK,
    MARKERS,
    PALE,
    Chart,
    LegendKey,
    curves_of_kind,
    guide,
    legend,
    unit_square,
)
from evalkit.report.wrapping import clipped

NamedCurves = Sequence[tuple[str, Curve]]
"""Curves with their entries in the legend."""

_NAMED_CLASSES = 3


def roc(models: NamedCurves, classes: Sequence[Curve], averaged: bool) -> Chart:
    def draw(axes: Axes) -> None:
        guide(axes, [0, 1], [0, 1])
        legend(axes, _lines(axes, models, classes), "lower right")
        unit_square(axes, "false positive rate", "true positive rate (recall)")

    caption = "Nearer the top left is better; the diagonal is a coin toss."
    return Chart("ROC curve", caption + _of_classes(classes, averaged), draw)


def precision_recall(models: NamedCurves, classes: Sequence[Curve], averaged: bool) -> Chart:
    def draw(axes: Axes) -> None:
        keys = _lines(axes, models, classes, drawstyle="steps-pre")
        lines = [*(curve for _, curve in models), *classes[:_NAMED_CLASSES]]
        left = (y for line in lines for x, y in zip(line.x, line.y, strict=True) if 0.05 < x < 0.5)
        legend(axes, keys, "lower left" if min(left, default=1) > 0.35 else "best")
        unit_square(axes, "recall", "precision")

    caption = "Nearer the top right is better."
    return Chart("Precision and recall", caption + _of_classes(classes, averaged), draw)


def _of_classes(classes: Sequence[Curve], averaged: bool) -> str:
    if classes:
        return " Thin lines are classes against the rest, those of lowest AUC in colour."
    return " A line is the mean of each class against the rest." if averaged else ""


def _lines(
    axes: Axes, models: NamedCurves, classes: Sequence[Curve], **style: Any
) -> list[LegendKey]:
    keys: list[LegendKey] = []
    for at, (name, curve) in enumerate(models):
        (line,) = axes.plot(
            curve.x, curve.y, color=COLOURS[at], linestyle=DASHES[at], zorder=4 - at / 10, **style
        )
        keys.append((line, name))
    for at, curve in enumerate(classes, 1):
        named = at <= _NAMED_CLASSES
        colour = COLOURS[at] if named else PALE
        (line,) = axes.plot(curve.x, curve.y, color=colour, lw=0.9, zorder=2 + named, **style)
        if named:
            name = clipped(curve.label or "", 18)
            keys.append((line, f"class {name}" if name.isdecimal() else name))
        elif at == _NAMED_CLASSES + 1:
            keys.append((line, "other classes"))
    return keys


def reliability(lines: NamedCurves, task: str, colours: Sequence[str] = COLOURS) -> Chart:
    def draw(axes: Axes) -> None:
        guide(axes, [0, 1], [0, 1])
        most, keys = max(max(curve.weights) for _, curve in lines), []
        for at, (name, curve) in enumerate(lines):
            sizes = [8 + 110 * (rows / most) ** 0.5 for rows in curve.weights]
            colour, marker = colours[at], MARKERS[at]
            axes.plot(curve.x, curve.y, color=colour, linewidth=1)
            axes.scatter(curve.x, curve.y, sizes, colour, marker=marker, zorder=3, clip_on=False)
            keys.append((axes.plot([], [], color=colour, marker=marker, linewidth=1)[0], name))
        legend(axes, keys if len(keys) > 1 else [], "best")
        by_top = task not in ("binary", "multilabel")
        across = "probability of the top class" if by_top else "predicted probability"
        unit_square(axes, across, "share correct" if by_top else "observed rate")

    caption = "True probabilities lie on the diagonal. Larger marks stand for more rows."
    return Chart("Reliability", caption + " All labels are pooled." * (task == "multilabel"), draw)


def spread(title: str, curves: Sequence[Curve], caption: str = "") -> Chart:
    """A histogram for each true class, one above the other."""
    by_class = curves[0].label is not None

    def draw(axes: Axes) -> None:
        for at, curve in enumerate(curves):
            peak = max(curve.y) or 1
            heights = [at + 0.85 * rows / peak for rows in curve.y[:-1]]
            axes.stairs(heights, curve.x, baseline=at, fill=True, color=ACCENT, alpha=0.55, lw=0)
        names = [clipped(curve.label or "", 16) for curve in curves] if by_class else []
        axes.set_yticks([at + 0.4 for at in range(len(names))], names)
        axes.set_yticks(range(len(curves)), minor=True)
        axes.tick_params(axis="y", which="both", length=0, labelcolor=INK)
        axes.grid(visible=False)
        axes.grid(axis="y", which="minor", visible=True)
        axes.set(ylim=(0, len(curves)), xlabel="score", ylabel="true class" if by_class else "rows")

    reading = "Each class is scaled to its own peak. " if by_class else ""
    return Chart(title, (reading + caption).strip(), draw, max(HEIGHT, 1.4 + 0.3 * len(curves)))


def by_depth(metric: str, curves: Mapping[str, Curve]) -> Chart:
    def draw(axes: Axes) -> None:
        named = [(clipped(name), curve) for name, curve in curves.items()]
        keys = _lines(axes, named, (), marker="o", markersize=3.5)
        legend(axes, keys if len(keys) > 1 else [])
        axes.set(ylim=(0, 1.02), xlabel="k, the items that count", ylabel=f"{metric}@k")
        axes.locator_params(axis="x", integer=True)

    return Chart(f"{metric} by depth", "Higher is better, at every length of list.", draw)


MarkedLines = Sequence[tuple[Curve, Curve]]
"""Each model's line, and the points on it that were asked for."""


def requested_charts(result: Findings, order: Sequence[str] = ()) -> Iterator[Chart]:
    """Without an `order`, the models come in that of their curves."""
    if not any(name.startswith(("gain@", "lift@", "net_benefit@")) for name in result.directions):
        return
    curves = result._curves()
    pooled = " All groups are pooled." * any(row.per for row in result.results)
    for kind in ("gains", "benefit"):
        found = {(curve.name, curve.label): curve for curve in curves_of_kind(curves, kind)}
        models = [n for n in order or dict.fromkeys(n for n, _ in found) if (n, None) in found]
        lines = [(found[name, None], found[name, "asked"]) for name in models[: len(COLOURS)]]
        if not lines:
            continue
        chart = (
            _gains(lines)
            if kind == "gains"
            else _decisions(lines, *curves_of_kind(curves, "treat_all")[:1])
        )
        some = f" ({len(lines)} of {len(models):,} models)" * (len(lines) < len(models))
        yield replace(chart, title=chart.title + some, caption=chart.caption + pooled)


def _gains(lines: MarkedLines) -> Chart:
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


def _decisions(lines: MarkedLines, treat_all: Curve) -> Chart:
    def draw(axes: Axes) -> None:
        keys = _draw_lines(axes, lines)
        keys.append((axes.plot(treat_all.x, treat_all.y, color=GREY, lw=1)[0], "treat all"))
        keys.append((axes.axhline(0, color=INK, lw=0.9, linestyle=":"), "treat none"))
        legend(axes, keys, "best")
        # The "treat all" line falls without limit, so the axis stops a little below 0.
        most = treat_all.y[0] or 0.01
        least = min(-0.2 * most, *(1.2 * y for _, asked in lines for y in asked.y))
        axes.set(ylim=(least, 1.08 * most), xlabel="threshold probability", ylabel="net benefit")

    caption = "A model helps where it beats treating all and none. Marks are the thresholds named."
    return Chart("Decision curve", caption, draw)


def _draw_lines(axes: Axes, lines: MarkedLines) -> list[LegendKey]:
    keys: list[LegendKey] = []
    for at, (line, asked) in enumerate(lines):
        colour, depth = COLOURS[at], 4 - at / 10
        (drawn,) = axes.plot(line.x, line.y, color=colour, linestyle=DASHES[at], zorder=depth)
        axes.scatter(asked.x, asked.y, 26, colour, marker=MARKERS[at], zorder=depth)
        keys.append((drawn, clipped(line.name, 18)))
    return keys

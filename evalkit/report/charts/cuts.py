"""Charts of a decision rule: where it cuts, and where each fold would have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from evalkit.findings import Curve, Findings
from evalkit.report.cells import class_noun, number
from evalkit.report.charts.base import (
    ACCENT,
    DASHES,
    GREY,
    INK,
    SECOND,
    Chart,
    LegendKey,
    axis_name,
    curves_of_kind,
    legend,
)
from evalkit.report.charts.rows import MOST_ROWS, Dot, dots
from evalkit.report.charts.scores import spread
from evalkit.report.steps import Steps, class_values, cut_points, values_by_class
from evalkit.sections import Folds

_MOST_FOLDS = 20
_MOST_CUTS = 50
_SHADE: dict[str, Any] = {"color": GREY, "alpha": 0.15, "linewidth": 0}
_FOLD_MARK: dict[str, Any] = {"color": SECOND, "linestyle": "", "marker": "|", "ms": 11, "mew": 1.5}


def decision(result: Findings) -> Iterator[Chart]:
    curves = result._curves()
    if cut_points(result._steps) and (sweeps := curves_of_kind(curves, "sweep")):
        yield _sweep(result, sweeps, curves_of_kind(curves, "broken"))
    if cut_points(result._steps) and (spreads := curves_of_kind(curves, "spread")):
        yield with_cuts(result, "Scores by true class", spreads)
    for kind, values in values_by_class(result._steps).items():
        yield _by_class(result, kind, values)


def with_cuts(result: Findings, title: str, spreads: Sequence[Curve]) -> Chart:
    caption = "A row on or right of a line takes the class above."
    chart = spread(title, spreads, caption if cut_points(result._steps) else "")
    return chart.plus(lambda axes: legend(axes, _mark_cuts(axes, result)))


def _fold_steps(result: Findings) -> list[Steps]:
    return [fold.steps for fold in result.entries(Folds)[:_MOST_FOLDS]]


def _mark_cuts(axes: Axes, result: Findings) -> list[LegendKey]:
    cuts, keys = cut_points(result._steps), list[LegendKey]()
    lines = [axes.axvline(cut, color=INK, linewidth=1.1) for cut in cuts[:_MOST_CUTS]]
    if lines:
        keys.append((lines[0], f"threshold {cuts[0]!r}" if len(cuts) == 1 else "cuts"))
    # In tune, each fold cuts the scores of its own blend, which are on another scale.
    by_fold = _fold_steps(result) if result.command == "threshold" else []
    if others := [cut for steps in by_fold for cut in cut_points(steps)[:_MOST_CUTS]]:
        along = axes.get_xaxis_transform()
        (marks,) = axes.plot(others, [0.03] * len(others), transform=along, zorder=4, **_FOLD_MARK)
        keys.append((marks, "each fold's choice"))
    return keys


def _sweep(result: Findings, sweeps: Sequence[Curve], rules: Sequence[Curve]) -> Chart:
    metric, direction = result.first_metric
    # Precision and recall share an axis only with a metric on their scale.
    own = [curve for curve in sweeps if curve.name == metric]
    shared = metric != "cost" and all(-1 <= y <= 1 for curve in own for y in curve.y)
    broken = [curve for curve in rules if any(curve.y)]

    def draw(axes: Axes) -> None:
        keys: list[LegendKey] = []
        for at, curve in enumerate(sweeps if shared else own):
            style: dict[str, Any] = {"color": GREY, "lw": 0.9, "linestyle": DASHES[at]}
            if curve.name == metric:
                style = {"color": ACCENT, "zorder": 3}
            (line,) = axes.plot(curve.x, curve.y, drawstyle="steps-pre", **style)
            keys.append((line, curve.name))
        for curve in broken:
            # Each value holds from the score before it up to its own, as the line's do.
            shade = axes.fill_between(
                curve.x, curve.y, step="pre", transform=axes.get_xaxis_transform(), **_SHADE
            )
            keys.append((shade, f"breaks {curve.name}"))
        legend(axes, keys + _mark_cuts(axes, result))
        axes.set(xlabel="threshold", ylabel=axis_name(metric, direction) if own else "")

    caption = "A flat top means that the exact cut matters little."
    if direction == "lower":
        caption = caption.replace("top", "bottom")
    what = metric if own else "Precision and recall"
    return Chart(f"{what} along the threshold, in sample", caption, draw)


def _by_class(result: Findings, kind: str, fitted: Mapping[str, float]) -> Chart:
    noun, multiplies = kind.removesuffix("s"), result.task != "multilabel"
    fields = (class_values(step) for steps in _fold_steps(result) for step in steps)
    by_fold = [values[kind] for values in fields if kind in values]
    untuned = 0 if kind == "costs" else 1 if multiplies else 0.5

    def extras(axes: Axes) -> None:
        keys: list[LegendKey] = [(axes.axvline(untuned, color=GREY, linewidth=0.9), "untuned")]
        rows = list(enumerate(fitted))[:MOST_ROWS]
        if others := [(fold[name], at) for fold in by_fold for at, name in rows]:
            keys.append(
                (axes.plot(*zip(*others, strict=True), **_FOLD_MARK)[0], "each fold's choice")
            )
        # Within a narrow range, a logarithmic axis would have a single tick.
        shown = [untuned, *fitted.values(), *(value for value, _ in others)]
        if multiplies and 0 < 4 * min(shown) <= max(shown):
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(2, numticks=6))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.3g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
        legend(axes, keys)

    return dots(
        f"{kind.capitalize()} by {class_noun(result)}",
        f"Dots are fitted on all rows. Where the folds scatter, the {noun} is uncertain.",
        list(fitted),
        {noun: [Dot(value) for value in fitted.values()]},
        noun,
        remarks=[number(value) for value in fitted.values()],
    ).plus(extras)

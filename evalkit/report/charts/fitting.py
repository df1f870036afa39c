"""The charts of the commands that fit steps."""

from collections.abc import Iterator
from itertools import pairwise

from matplotlib.axes import Axes

from evalkit.report.cells import number
from evalkit.report.charts.base import (
    ACCENT,
    BAD,
    GOOD,
    GREY,
    PALE,
    Chart,
    axis_name,
    first_metric,
    guide,
    of_kind,
)
from evalkit.report.charts.cuts import decision
from evalkit.report.charts.ensemble import search, weights
from evalkit.report.charts.rows import Dot, dots
from evalkit.report.charts.scores import reliability
from evalkit.report.layouts.fitting import basis_name, method_name, ranked_methods
from evalkit.results import BASELINE, SELECTED, Curve, Result


def threshold(result: Result) -> Iterator[Chart]:
    yield from decision(result)
    yield from _methods(result)
    yield from _folds(result)


def calibrate(result: Result) -> Iterator[Chart]:
    lines = []
    for side, bins in result.details["reliability"].items():
        x, y, rows = ([entry[key] for entry in bins] for key in ("predicted", "observed", "n"))
        lines += [(side, Curve("reliability", side, x, y, rows))] if bins else []
    if lines:
        yield reliability(lines, result.task, [GREY, ACCENT][-len(lines) :])
    yield from map(_mapping, of_kind(result._curves(), "mapping"))
    yield from _methods(result)
    yield from _folds(result)


def prune(result: Result) -> Iterator[Chart]:
    yield from search(result)
    yield from weights(result)
    yield from _methods(result)
    yield from _folds(result)


def tune(result: Result) -> Iterator[Chart]:
    yield _ladder(result)
    yield from weights(result)
    yield from search(result)
    yield from decision(result)
    yield from _folds(result)


def _mapping(curve: Curve) -> Chart:
    def draw(axes: Axes) -> None:
        if min(curve.x) >= 0 and max(curve.x) <= 1:
            guide(axes, [0, 1], [0, 1])
        axes.plot(curve.x, curve.y, color=ACCENT)
        axes.set(xlabel="score before", ylabel="probability after")

    return Chart("The calibrator", "What each score becomes, as fitted on all rows.", draw)


def _methods(result: Result) -> Iterator[Chart]:
    (metric, direction), rows = first_metric(result), ranked_methods(result)
    if len(rows) < 3 and result.details["folds"]:
        return  # The folds' chart shows the same two, and how much they vary.

    def finish(axes: Axes) -> None:
        for row in rows:
            if row.role == BASELINE and row.value is not None:
                axes.axvline(row.value, color=GREY, linewidth=0.9)

    yield dots(
        f"Methods, {basis_name(result)}",
        "The method in use is in colour. The line is the baseline: doing nothing.",
        [method_name(result, row.role, row.model) for row in rows],
        {metric: [Dot(row.value, colour=ACCENT if row.role == SELECTED else GREY) for row in rows]},
        axis_name(metric, direction),
        remarks=[number(row.value) for row in rows],
        finish=finish,
    )


def _folds(result: Result) -> Iterator[Chart]:
    if folds := result.details["folds"]:
        yield dots(
            "Each fold, held out",
            "A gain that shows in every fold is likelier to hold on new rows.",
            [f"fold {fold['fold']}" for fold in folds],
            {
                "fitted": [Dot(fold["value"]) for fold in folds],
                "baseline": [Dot(fold["baseline"], colour=GREY) for fold in folds],
            },
            axis_name(*first_metric(result)),
        )


def _ladder(result: Result) -> Chart:
    (metric, direction), rungs = first_metric(result), result.details["ladder"]

    def finish(axes: Axes) -> None:
        for at, (before, rung) in enumerate(pairwise(rungs), 1):
            if rung["change"] is not None:
                start, gained = before["value"], (rung["change"] > 0) == (direction == "higher")
                axes.plot([start, start], [at - 1, at], color=PALE, linewidth=1)
                colour = GOOD if gained else BAD
                axes.plot(
                    [start, rung["value"]], [at, at], color=colour, lw=5, solid_capstyle="butt"
                )

    return dots(
        "What each stage added",
        f"{basis_name(result).capitalize()}. Green is a gain, red a loss.",
        [f"{'+ ' * bool(at)}{rung['stage']}: {rung['method']}" for at, rung in enumerate(rungs)],
        {metric: [Dot(rung["value"]) for rung in rungs]},
        axis_name(metric, direction),
        remarks=[number(rung["value"]) for rung in rungs],
        finish=finish,
    )

"""The charts of the commands that fit steps, and of `apply`."""

from collections.abc import Iterator
from itertools import pairwise

from matplotlib.axes import Axes

from evalkit.findings import SELECTED, Curve, Findings
from evalkit.report.cells import count, number
from evalkit.report.charts.base import (
    ACCENT,
    BAD,
    GOOD,
    GREY,
    PALE,
    Chart,
    axis_name,
    curves_of_kind,
    guide,
)
from evalkit.report.charts.cuts import decision, with_cuts
from evalkit.report.charts.ensemble import ablations, correlations, search, weights
from evalkit.report.charts.rows import MOST_ROWS, Dot, bars, dots
from evalkit.report.charts.scores import reliability
from evalkit.report.document import harmless
from evalkit.report.layouts.applied import stages
from evalkit.report.layouts.fitting import (
    basis_name,
    coverages_of,
    method_name,
    only_adds_intervals,
    ranked_methods,
    rival_on_fold,
    rival_row,
    stage_name,
    title,
)
from evalkit.report.wrapping import clipped, wrapped
from evalkit.sections import CoverageByPart, Folds, Ladder, Reliability
from evalkit.steps.conformal import Conformal


def threshold(result: Findings) -> Iterator[Chart]:
    yield from decision(result)
    yield from _methods(result)
    yield from _folds(result)


def calibrate(result: Findings) -> Iterator[Chart]:
    yield from _coverage(result)
    if only_adds_intervals(result):
        return
    lines = []
    for stage in Reliability.STAGES:
        if bins := [entry for entry in result.entries(Reliability) if entry.stage == stage]:
            *_, rows, predicted, observed = zip(*bins, strict=True)
            lines.append((stage, Curve("reliability", stage, predicted, observed, rows)))
    if lines:
        yield reliability(lines, result.task, [GREY, ACCENT][-len(lines) :])
    yield from map(_mapping, curves_of_kind(result._curves(), "mapping"))
    yield from _methods(result)
    yield from _folds(result)


def prune(result: Findings) -> Iterator[Chart]:
    yield from search(result)
    yield from weights(result)
    yield from ablations(result)
    yield from _methods(result)
    yield from correlations(result)
    yield from _folds(result)


def tune(result: Findings) -> Iterator[Chart]:
    # With a single stage, the ladder would only repeat the headline.
    if len(result.entries(Ladder)) > 2 or not result.entries(Folds):
        yield _ladder(result)
    yield from _coverage(result)
    yield from weights(result)
    yield from ablations(result)
    yield from decision(result)
    yield from correlations(result)
    yield from search(result)
    yield from _folds(result)


def _coverage(result: Findings) -> Iterator[Chart]:
    return (_coverage_by_part(result, section) for section in coverages_of(result))


def _coverage_by_part(result: Findings, section: CoverageByPart) -> Chart:
    parts = list(section.entries)
    if len(parts) > MOST_ROWS:
        parts.sort(key=lambda part: part.coverage or 0)

    def extras(axes: Axes) -> None:
        for step in result._steps:
            if isinstance(step, Conformal):
                axes.axvline(step.coverage, color=GREY, linewidth=0.9)

    return dots(
        title(result, section),
        "The line is the coverage that was asked for.",
        [part.label for part in parts],
        {"coverage": [Dot(part.coverage) for part in parts]},
        "share of rows covered",
        remarks=[number(part.coverage) for part in parts],
    ).plus(extras)


def _mapping(curve: Curve) -> Chart:
    def draw(axes: Axes) -> None:
        if min(curve.x) >= 0 and max(curve.x) <= 1:
            guide(axes, [0, 1], [0, 1])
        axes.plot(curve.x, curve.y, color=ACCENT)
        axes.set(xlabel="score before", ylabel="probability after")

    return Chart("The calibrator", "What each score becomes, as fitted on all rows.", draw)


def _methods(result: Findings) -> Iterator[Chart]:
    (metric, direction), rows = result.first_metric, ranked_methods(result)
    if len(rows) < 3 and result.entries(Folds):
        return  # The folds' chart shows the same two, and how much they vary.

    def extras(axes: Axes) -> None:
        if (value := rival_row(result).value) is not None:
            axes.axvline(value, color=GREY, linewidth=0.9)

    yield dots(
        f"Methods, {basis_name(result)}",
        "The method in use is in colour. The line is the baseline.",
        [method_name(result, row.role, row.model) for row in rows],
        {metric: [Dot(row.value, colour=ACCENT if row.role == SELECTED else GREY) for row in rows]},
        axis_name(metric, direction),
        remarks=[number(row.value) for row in rows],
    ).plus(extras)


def _folds(result: Findings) -> Iterator[Chart]:
    if folds := result.entries(Folds):
        row = rival_row(result)
        baseline = method_name(result, row.role, row.model)
        yield dots(
            "Each fold, held out",
            "A gain that shows in every fold is likelier to hold on new rows.",
            [f"fold {fold.fold}" for fold in folds],
            {
                "fitted": [Dot(fold.value) for fold in folds],
                baseline: [Dot(rival_on_fold(fold), colour=GREY) for fold in folds],
            },
            axis_name(*result.first_metric),
        )


def _ladder(result: Findings) -> Chart:
    (metric, direction), stages = result.first_metric, result.entries(Ladder)

    def extras(axes: Axes) -> None:
        for at, (start, end) in enumerate(pairwise(stage.value for stage in stages), 1):
            if start is not None and end is not None:
                colour = GOOD if (end > start) == (direction == "higher") else BAD
                axes.plot([start, start], [at - 1, at], color=PALE, linewidth=1)
                axes.plot([start, end], [at, at], color=colour, lw=5, solid_capstyle="butt")

    return dots(
        "What each stage added",
        f"{basis_name(result).capitalize()}. Green is a gain, red a loss.",
        [f"{stage_name(result, stage)}: {stage.method}" for stage in stages],
        {metric: [Dot(stage.value) for stage in stages]},
        axis_name(metric, direction),
        remarks=[number(stage.value) for stage in stages],
    ).plus(extras)


def apply(result: Findings) -> Iterator[Chart]:
    curves = result._curves()
    if spreads := curves_of_kind(curves, "spread"):
        yield with_cuts(result, "The new scores", spreads)
    for tally in curves_of_kind(curves, "tally"):
        rows = dict(zip(result.labels, tally.y, strict=True))
        names = sorted(rows, key=lambda name: -rows[name]) if len(rows) > MOST_ROWS else list(rows)
        given = [rows[name] for name in names]
        caption = "How many rows were given each class."
        yield bars("The new decisions", caption, names, given, "rows", [*map(count, given)])
    yield from weights(result)
    yield _recipe(result)


def _recipe(result: Findings) -> Chart:
    steps = stages(result)

    def draw(axes: Axes) -> None:
        axes.plot([0] * len(steps), range(len(steps)), "o-", color=PALE, mfc=ACCENT, mec=ACCENT)
        for at, (stage, text) in enumerate(steps):
            first, *rest = wrapped(harmless(text), 46)
            axes.text(0.05, at, clipped(stage), weight="bold", va="bottom")
            axes.text(0.05, at + 0.08, first + " …" * bool(rest), va="top", fontsize="small")
        axes.set(xlim=(-0.03, 1), ylim=(len(steps) - 0.4, -0.5))
        axes.set_axis_off()

    return Chart("The recipe", "Its steps, in order.", draw, 0.7 + 0.5 * len(steps))

"""Fit the conformal step of --coverage on held-out outputs, and measure it on other rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.commands.fitting.coverage_parts import coverage_sections, metrics_for
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.commands.result import measured_rows
from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import BASELINE, CROSS_FITTED, IN_SAMPLE, SELECTED, Notice, Row
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer, distinct
from evalkit.metrics.regions import REGION_METRICS, with_interval_as_quantiles
from evalkit.options import Covering
from evalkit.parallel import thread_map
from evalkit.predictions import (
    MULTILABEL,
    Output,
    Predictions,
    reassemble,
)
from evalkit.sections import CoverageByPart, CoverageBySeries
from evalkit.stats.gates import Rule
from evalkit.stats.resampling import units
from evalkit.steps.base import Fit, Fitter
from evalkit.steps.conformal.base import Conformal, is_clearly_short, percent, units_needed
from evalkit.steps.conformal.fit_interval import fit_interval
from evalkit.steps.conformal.intervals import RepairedBounds, own_bounds
from evalkit.steps.conformal.sets import ClassSet, fit_class_set, short_classes
from evalkit.steps.crossfit import Fold, fit_folds, once_for_each_set_of_folds, pooled
from evalkit.steps.folds import DEFAULT_FOLDS, Split, held_out_part, splits, with_inner_folds


def metrics_to_score(rules: Sequence[Rule]) -> list[Metric]:
    """The rules' metrics that judge any method's output, and not only its regions."""
    return [rule.metric for rule in rules if rule.metric not in REGION_METRICS]


def check_rules(rules: Sequence[Rule], measured: Sequence[Metric]) -> None:
    """Refuse a rule on a value that will not be measured, because it would pass unjudged."""
    for rule in rules:
        if rule.metric in REGION_METRICS and rule.metric not in measured:
            name = rule.metric.name
            if not measured:
                raise InputError(
                    f"A rule on {name} needs {Flag('--coverage')}, such as "
                    f"{Flag('--coverage', '0.9')}."
                )
            raise InputError(f"These predictions have a {measured[1].name}, and no {name}.")


def of_intervals(metrics: Sequence[Metric], wanted: Covering) -> list[Metric]:
    """The metrics of quantiles or bounds, which under --coverage must judge the new intervals."""
    return [m for m in metrics if m.levels is not None and wanted.coverage is not None]


def region_scorer(data: Predictions, coverage: float) -> Scorer:
    data = with_interval_as_quantiles(data.drop_zero_weights(), coverage)
    return Scorer(data, data.output)


def _region_rows(
    model: str, data: Predictions, metrics: Sequence[Metric], coverage: float
) -> list[Row]:
    return list(measured_rows(model, region_scorer(data, coverage), metrics))


@dataclass(frozen=True)
class Regions:
    """What --coverage adds to a fit."""

    step: Conformal
    output: Output
    """The selected method's cross-fitted output, with each row's region."""
    metrics: list[Metric]
    rows: list[Row]
    sections: list[CoverageByPart]
    notices: list[Notice]

    def rows_before(self, baseline: FittedMethod, basis: str) -> list[Row]:
        """The same metrics of the model's own bounds, if the step repairs those."""
        if not isinstance(self.step, RepairedBounds):
            return []
        data = held_out_part(baseline.data)
        given = data.output if len(data.models) == 1 else baseline.output
        ends = np.stack(own_bounds(given, self.step.levels), axis=1)
        data = data.only(replace(given, region=ends))
        rows = _region_rows(baseline.name, data, self.metrics, self.step.coverage)
        return [replace(row, role=BASELINE, basis=basis) for row in rows]


def check_coverable(data: Predictions, wanted: Covering, rules: Sequence[Rule]) -> None:
    """Before any fitting, refuse a request for coverage that these rows or rules cannot serve."""
    check_rules(rules, [] if wanted.coverage is None else metrics_for(data))
    if wanted.coverage is None:
        return
    if data.task == MULTILABEL:
        raise InputError(
            f"{Flag('--coverage')} gives a set that holds a row's one true class, and these rows "
            "have several labels. For each label's recall, use `evalkit threshold`."
        )
    if wanted.per_class and not data.has_class_scores():
        raise InputError(
            f"{Flag('--per-class')} needs scores for classes, and these are predicted numbers."
        )


def fit_regions(
    fitter: Fitter, selected: FittedMethod, wanted: Covering, seed: int, also: Sequence[Metric] = ()
) -> Regions | None:
    """Each fold's bound comes from folds within its training rows, so it never saw that fold.

    `also` are further metrics to measure on the intervals.
    """
    if wanted.coverage is None:
        return None
    # By way of its text, a NumPy float32 keeps the digits that were typed.
    data, coverage = selected.data, float(str(wanted.coverage))
    if data.has_class_scores() and not selected.in_sample.probabilities:
        raise InputError(
            f"{Flag('--coverage')} needs probabilities, and these scores leave 0 to 1. Calibrate "
            f"them: {Flag('--method', 'platt')} for `calibrate`, or "
            f"{Flag('--calibrate', 'platt')} for `tune`."
        )

    unseen = _unseen(fitter, data, selected.fit, seed, selected.folds)
    per_class = wanted.per_class or (False if wanted.one_bound else None)

    def learn(rows: Predictions) -> Conformal:
        if data.has_class_scores():
            return fit_class_set(rows, coverage, per_class)
        return fit_interval(rows, coverage, wanted.one_bound, seed)

    step = learn(unseen)
    if step.unbounded:
        raise InputError(_too_few(step, unseen.drop_zero_weights(), len(unseen) < len(data)))
    fitted = data.only(selected.in_sample)
    output = step.apply(fitted)
    metrics = distinct([*metrics_for(data), *also])

    def rows_of(part: Predictions, basis: str) -> list[Row]:
        found = _region_rows(selected.name, part, metrics, coverage)
        return [replace(row, role=SELECTED, basis=basis) for row in found]

    rows = rows_of(data.only(output), IN_SAMPLE)

    shared = once_for_each_set_of_folds(fitter)

    def judge(pair: tuple[Fold, Split]) -> tuple[Fold, Conformal, Output]:
        fold, training = pair[0], data.take(pair[1].training_rows())
        own = learn(_unseen(shared if _keeps_folds(training) else fitter, training, fold.fit, seed))
        held_out = data.take(fold.rows)
        return fold, own, own.apply(held_out.only(fold.fit.apply(held_out)))

    by_fold = list(thread_map(judge, zip(selected.folds, splits(data), strict=True), len(data)))
    parts = [(fold.rows, regions) for fold, _, regions in by_fold]
    short = [fold.name for fold, own, _ in by_fold if own.unbounded]
    judged = held_out_part(data).only(reassemble(parts) if parts else output)
    rows += rows_of(judged, CROSS_FITTED) if parts else []
    by_class = isinstance(step, ClassSet) and len(step.bounds) > 1
    notices = list(_notices(judged, coverage, by_class, short))
    if isinstance(step, ClassSet) and per_class is None:
        notices += _choice_notices(step, unseen)
    sections = coverage_sections(judged)
    if data.series and not (step.known_series or wanted.one_bound):
        notices += _unlike_series(sections, coverage, data.series.column)
    return Regions(step, judged.output, metrics, rows, sections, notices)


def _keeps_folds(data: Predictions) -> bool:
    return 3 <= len(splits(data)) <= DEFAULT_FOLDS


def _unseen(
    fitter: Fitter, data: Predictions, fit: Fit, seed: int, folds: Sequence[Fold] = ()
) -> Predictions:
    """The rows with outputs from fits that did not see them. `fit` is the one on all of them."""
    if not fit.steps:
        return data
    if not folds:
        if not _keeps_folds(data):
            data = with_inner_folds(data, seed)
        folds = fit_folds(fitter, data, splits(data))
    if not folds:
        return data.only(fit.apply(data)).take(slice(0))
    return held_out_part(data).only(pooled(folds, data))


def _too_few(step: Conformal, data: Predictions, held_out: bool) -> str:
    needed, whose = units_needed(step.coverage), ""
    if isinstance(step, ClassSet) and len(step.bounds) > 1:
        sizes = np.bincount(data.truth, minlength=len(data.labels))
        rarest = int(np.where(np.isinf(step.bounds), sizes, np.inf).argmin())
        whose, data = f" of {quoted(data.labels[rarest])}", data.take(data.truth == rarest)
    unit = "row" if data.groups is None else "group"
    count = units(data)
    there = f"{'is' if count == 1 else 'are'} {count:,}{whose}"
    there += " that can be held out" * held_out
    if count >= needed:
        there += f", but so unequal that together they weigh less than {needed:,} of the heaviest"
    or_pooled = f", or leave out {Flag('--per-class')}" if whose else ""
    return (
        f"{Flag('--coverage', step.coverage)} needs at least "
        f"{counted(needed, unit)}{' of each class' * bool(whose)}, and there {there}. Add "
        f"{unit}s, or ask for less coverage{or_pooled}."
    )


def _choice_notices(step: ClassSet, unseen: Predictions) -> Iterator[Notice]:
    """Say why each class has its own bound, or why one that needs it has none."""
    short = short_classes(fit_class_set(unseen, step.coverage, per_class=False), unseen)
    if not short:
        return
    label = min(short, key=short.__getitem__)
    cause = f"{short[label]:.0%} of the class {quoted(label)}"
    if len(step.bounds) > 1:
        yield Notice(
            "coverage_per_class",
            f"Each class has its own bound, as one for all would cover only {cause}. "
            f"{Flag('--one-bound')} gives smaller sets at that price.",
        )
    else:
        needed = counted(units_needed(step.coverage), "row" if unseen.groups is None else "group")
        yield Notice(
            "coverage_class_short",
            f"The sets cover only {cause}. A bound for each class would mend that, but needs "
            f"at least {needed} of every class.",
        )


def _unlike_series(
    sections: Sequence[CoverageByPart], coverage: float, column: str | None
) -> Iterator[Notice]:
    """Point to --series where a series that shares its width with others is left clearly short."""
    parts = [
        part for each in sections if isinstance(each, CoverageBySeries) for part in each.entries
    ]
    short = [p for p in parts if is_clearly_short(p.coverage or 0, p.n, coverage, len(parts))]
    if short and len(parts) > 1:
        worst = min(short, key=lambda part: part.coverage or 0)
        yield Notice(
            "coverage_series_short",
            f"The intervals cover only {worst.coverage:.0%} of the series {quoted(worst.label)}. "
            f"{Flag('--series', column)} gives each series its own width.",
        )


def _notices(
    judged: Predictions, coverage: float, per_class: bool, short: list[str]
) -> Iterator[Notice]:
    within = " of each class" if per_class else " of each target" if judged.targets else ""
    others = "row, class" if judged.has_class_scores() and not per_class else "row"
    yield Notice(
        "coverage_on_average",
        f"The promise of {percent(coverage)} coverage{within} is on average, for rows drawn "
        f"like these. It is not made for any one {others} or slice.",
    )
    if judged.times is not None:
        yield Notice(
            "coverage_over_time",
            f"Later rows are seldom drawn like earlier ones, so with {Flag('--time')} there is no "
            "guarantee. The cross-fitted coverage says how bounds from the past held up.",
        )
    if short:
        yield Notice(
            "coverage_unbounded",
            f"Too few rows remain to set every bound for the fold{'s' * (len(short) > 1)} "
            f"{listed(short, show=str)}. A missing bound covers everything, so the cross-fitted "
            "coverage and size overstate those of the recipe.",
        )

"""The methods that a fit reports on: their outputs in sample and held out, and the best member."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalkit.commands.result import measured_rows
from evalkit.errors import InputError
from evalkit.findings import (
    BASELINE,
    BEST_SINGLE,
    CANDIDATE,
    CROSS_FITTED,
    IN_SAMPLE,
    Row,
    finite,
)
from evalkit.metrics import Measurement, Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.predictions import Output, Predictions
from evalkit.stats.calibration_error import is_binned
from evalkit.stats.time_blocks import time_blocks
from evalkit.steps.base import Fit, Fitter, chain
from evalkit.steps.blends.mean import Blend
from evalkit.steps.blends.selection import SelectionOptions, selector
from evalkit.steps.crossfit import Fold, HeldOut, cross_fit, pooled
from evalkit.steps.folds import held_out_part, held_out_rows


@dataclass(frozen=True)
class FittedMethod:
    """A method, its fit on all rows, and what it says of rows that it did not see."""

    name: str
    role: str
    data: Predictions
    fit: Fit
    folds: Sequence[Fold] = ()
    known_output: Output | None = None
    """The cross-fitted output, if it was not made from `folds`."""

    @property
    def sole_choice(self) -> str:
        """The method that the fit on all rows and every fold's fit chose, or "" if they differ."""
        agreed = self.folds and all(fold.fit.method == self.fit.method for fold in self.folds)
        return self.fit.method if agreed else ""

    @cached_property
    def in_sample(self) -> Output:
        return self.fit.apply(self.data)

    @cached_property
    def output(self) -> Output:
        """The cross-fitted output of the held-out rows or, without folds, the in-sample one."""
        if self.known_output is not None:
            return self.known_output
        if self.sole_choice in self.fit.trials:
            return self.fit.trials[self.sole_choice]
        return pooled(self.folds, self.data) if self.folds else self._in_sample_of_held_out()

    def _in_sample_of_held_out(self) -> Output:
        rows = held_out_rows(self.data)
        return self.in_sample if rows is None else self.in_sample.take(rows)

    @cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(_in_units(self.data), self.output)

    @cached_property
    def _in_sample_scorer(self) -> Scorer:
        if self.output is self.in_sample:
            return self.held_out.whole
        fitted = self.data.only(self.in_sample).drop_zero_weights()
        return Scorer(fitted, fitted.output)

    def renamed(self, name: str, role: str) -> "FittedMethod":
        """The same fits under another name, with all that has been worked out for them."""
        twin = replace(self, name=name, role=role)
        vars(twin).update(vars(self) | vars(twin))
        return twin

    def refitting_error(self, metric: Metric, uncertainty: Uncertainty) -> float:
        """The standard error of the change from the folds' fits to the fit on all rows."""
        # The error of a binned metric is not paired, so it would count the bins' noise again.
        if self.role == BASELINE or self.output is self.in_sample or is_binned(metric):
            return 0.0
        refitted = HeldOut(_in_units(self.data), self._in_sample_of_held_out())
        change = self.held_out.minus(refitted, metric, uncertainty)
        return (change and finite(change.error)) or 0.0

    def reported(self, metric: Metric) -> Measurement:
        """The held-out value. A member's scores are on one scale, so they pool as in `score`."""
        return (self.held_out.whole if self.name == BEST_SINGLE else self.held_out).measure(metric)

    def rows(self, metrics: Sequence[Metric]) -> list[Row]:
        rows = [
            replace(row, role=self.role, basis=IN_SAMPLE)
            for row in measured_rows(self.name, self._in_sample_scorer, metrics)
        ]
        if self.data.folds:
            for row, metric in zip(rows.copy(), metrics, strict=True):
                value, undefined = self.reported(metric)
                row = replace(row, basis=CROSS_FITTED, value=value, undefined=undefined)
                per, targets = self.held_out.whole.spread(metric), self.held_out.by_target(metric)
                rows.append(replace(row, n=len(self.held_out.whole.data), per=per, targets=targets))
        return rows


def _in_units(data: Predictions) -> Predictions:
    """Folds cut through the blocks of overlapping windows, so they group only the resamples."""
    if data.truth_times is None or data.times is None or data.groups is not None:
        return data
    rows = slice(None) if (held := held_out_rows(data)) is None else held
    blocks = np.zeros(len(data), np.intp)
    blocks[rows] = time_blocks(data.truth_times[rows], data.times[rows])
    return replace(data, groups=blocks)


# Each member's cut is a search, so among many scores only the likeliest members get one.
_MOST_CUT_SCORES, _MOST_CUTS = 2**20, 30


def find_best_single(
    data: Predictions, loss: Metric, metric: Metric, cut: Fitter | None
) -> FittedMethod:
    """The best member on all rows: by `metric` at its own `cut`, or by `loss` as it was given."""
    rows = held_out_part(data).drop_zero_weights()
    if cut:
        for name in _best_when_cut(rows, loss, metric, cut):
            fitter = chain(BEST_SINGLE, [only_member(name, loss), cut])
            alone = replace(data, models={name: data.models[name]})
            # There may be a fold in which no cut of this member meets the constraints.
            with suppress(InputError):
                return FittedMethod(BEST_SINGLE, CANDIDATE, data, *cross_fit(fitter, alone))
    fit = selector(BEST_SINGLE, SelectionOptions(loss)).fit(rows)
    return FittedMethod(BEST_SINGLE, CANDIDATE, data, fit)


def member_of(best_single: FittedMethod) -> str:
    (name,) = best_single.fit.steps[0].member_weights
    return name


def only_member(name: str, loss: Metric) -> Fitter:
    """Passes on that member or, where it is left out, the best of the rest."""

    def fit(data: Predictions) -> Fit:
        if name in data.models:
            return Fit(BEST_SINGLE, (Blend({name: 1.0}),))
        return selector(BEST_SINGLE, SelectionOptions(loss)).fit(data)

    return Fitter(BEST_SINGLE, fit)


def _best_when_cut(rows: Predictions, loss: Metric, metric: Metric, cut: Fitter) -> list[str]:
    """The likeliest members, best first by the metric at a cut that is fitted on these rows."""

    def merit(name: str, by: Metric, rule: Fitter | None = None) -> float:
        alone = rows.only(rows.models[name])
        try:
            output = rule.fit(alone).apply(alone) if rule else alone.output
        except InputError:
            return -math.inf
        value = Scorer(alone, output).measure(by).value
        return -math.inf if value is None else by.sign * value

    names = list(rows.models)
    most = min(max(_MOST_CUT_SCORES // rows.models[names[0]].scores.size, 1), _MOST_CUTS)
    if len(names) > most:
        names = sorted(names, key=lambda name: -merit(name, loss))[:most]
    if len(names) > 1:
        names.sort(key=lambda name: -merit(name, metric, cut))
    return names

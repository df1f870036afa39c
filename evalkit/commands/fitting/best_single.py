"""The best single member: the one model that a user would take in place of a blend."""

import math
from contextlib import suppress
from dataclasses import replace

from evalkit.commands.fitting.fitted_method import FittedMethod
from evalkit.errors import InputError
from evalkit.findings import BEST_SINGLE, CANDIDATE
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import Predictions
from evalkit.steps.base import Fit, Fitter, chain
from evalkit.steps.blends.mean import Blend
from evalkit.steps.blends.selection import SelectionOptions, selector
from evalkit.steps.crossfit import cross_fit
from evalkit.steps.folds import held_out_part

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

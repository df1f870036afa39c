"""What the fitting commands share: judge a method on held-out folds, against a baseline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.commands.costs import refuse_prices_that_reward_errors
from evalkit.commands.curves import benefit_curves, curves_of_fit
from evalkit.commands.default_metrics import has_no_cut, proper_loss
from evalkit.commands.fitting.claims import (
    as_inconclusive,
    breaches,
    gains_over,
    idle_steps,
    inverted_models,
    untried_steps,
)
from evalkit.commands.fitting.conformal import Regions
from evalkit.commands.fitting.constant_rules import against_constant_rules
from evalkit.commands.fitting.methods import FittedMethod, find_best_single, member_of
from evalkit.commands.fitting.promises import promises_of
from evalkit.commands.frames import (
    context_columns,
    frame_of,
    output_columns,
    with_regions,
)
from evalkit.commands.recipe import Recipe, expectations
from evalkit.commands.result import Result, measured_rows, result_fields
from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import (
    BASELINE,
    CANDIDATE,
    CROSS_FITTED,
    GIVEN,
    IN_SAMPLE,
    SELECTED,
    Comparison,
    Curve,
    Notice,
    Row,
    Section,
    finite,
)
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer, distinct
from evalkit.options import Folding
from evalkit.parallel import thread_map
from evalkit.predictions import MULTILABEL, REGRESSION, Output, Predictions
from evalkit.reading import Reading
from evalkit.sections import Breaches, Folds, FoldScore
from evalkit.stats.gates import Rule, judge
from evalkit.steps.base import Fitter, Step, apply_steps
from evalkit.steps.crossfit import Fold, cross_fit
from evalkit.steps.folds import Split, assign_folds, held_out_part, held_out_rows, splits

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Result):
    """The result of `threshold`, `calibrate`, `prune` or `tune`."""

    _recipe: Callable[[], Recipe] = field(repr=False, compare=False)
    _predictions: Callable[[], "pd.DataFrame"] = field(repr=False, compare=False)

    @cached_property
    def recipe(self) -> Recipe:
        """The steps fitted on all rows, to save or to apply."""
        return replace(self._recipe(), _files=self._files)

    def predictions(self) -> "pd.DataFrame":
        """Each row's id, truth, fold and cross-fitted output (in sample, with `folds=0`)."""
        return self._predictions()

    def __getstate__(self) -> dict[str, Any]:
        # Pickle the finished frame and recipe, not the functions that hold every model's rows.
        # Functions that copy them stand in for those.
        finished = {"_predictions": self._predictions().copy, "_recipe": partial(copy, self.recipe)}
        return super().__getstate__() | finished


class Fitting:
    """One run of a fitting command.

    The first metric decides the verdict. Fits optimise `loss`, which is the same metric unless
    flattened probabilities could win it.
    """

    def __init__(
        self,
        command: str,
        reading: Reading,
        metrics: Sequence[Metric],
        folding: Folding,
        keeps_spread: bool = False,
    ) -> None:
        """`keeps_spread` is for a fit that reads the models' own quantiles or bounds."""
        models = {
            name: output.with_point() if keeps_spread else output.without_spread()
            for name, output in reading.data.models.items()
        }
        reading = replace(reading, data=replace(reading.data, models=models))
        metrics[0].require_direction()
        _check_fittable(reading.data)
        refuse_prices_that_reward_errors(metrics[0], reading.data)
        self.data, self.notices = assign_folds(reading.data, folding)
        self.command, self.seed, self.loss = command, folding.seed, proper_loss(metrics[0])
        self.metrics = distinct([*metrics, self.loss])
        if self.loss.name != metrics[0].name:
            message = (
                f"Flattening every probability would win {metrics[0].name}, so every choice and "
                f"fit goes by {self.loss.name}."
            )
            self.notices.append(Notice("proper_loss", message))
        self.reading = replace(reading, data=self.data)
        self.uncut = {model.name for model in reading.schema.models if has_no_cut(model, self.data)}
        self.scored = held_out_part(self.data)
        if unscored := len(self.data) - len(self.scored):
            message = (
                f"The first block of time, {counted(unscored, 'row')}, is only learnt from. "
                f"Cross-fitted values and predictions are those of the other {len(self.scored):,}."
            )
            self.notices.append(Notice("first_block", message))
        if not self.data.folds:
            message = (
                f"With {Flag('--folds', '0')} every value, gates too, is in sample, and flatters "
                "the fit."
            )
            self.notices.append(Notice("in_sample", message))

    def select(self, fitter: Fitter) -> FittedMethod:
        """Cross-fit the method that the command will report and save."""
        return FittedMethod(fitter.name, SELECTED, self.data, *cross_fit(fitter, self.data))

    def baseline(self, fitter: Fitter) -> FittedMethod:
        """The baseline learns nothing from the rows, so one fit serves every fold."""
        return FittedMethod(fitter.name, BASELINE, self.data, fitter.fit(self.data))

    def candidate(self, fitter: Fitter, selected: FittedMethod) -> FittedMethod:
        """Another method, reusing its cross-fitted output if `auto` has already made it."""
        if selected.sole_choice == fitter.name:
            return selected.renamed(fitter.name, CANDIDATE)
        known = selected.fit.trials.get(fitter.name)
        if known is None:
            return replace(self.select(fitter), role=CANDIDATE)
        return FittedMethod(
            fitter.name, CANDIDATE, self.data, fitter.fit(self.data.drop_zero_weights()), (), known
        )

    def best_single(self, metric: Metric, cut: Fitter | None = None) -> FittedMethod:
        """The best model on its own. `cut`, if given, fits the decision rule in each fold."""
        return find_best_single(self.data, metric, self.metrics[0], cut)

    def result(
        self,
        selected: FittedMethod,
        baseline: FittedMethod,
        candidates: Iterable[FittedMethod] = (),
        *,
        asked: Sequence[Metric],
        rules: Sequence[Rule],
        best_single: FittedMethod | None = None,
        constraints: Sequence[Rule] = (),
        sections: Iterable[Section[Any]] = (),
        afterwards: tuple[Step, ...] = (),
        regions: Regions | None = None,
    ) -> FitResult:
        """Report the selected method beside its rivals, with gates, notices and the recipe.

        `asked` are the metrics that the user named, `rules` the gates, and `constraints` the limits
        that the fit had to keep. `afterwards` are steps that go in the recipe and the output, but
        are not scored. `regions` are the intervals or sets of --coverage.
        """
        data, reading = self.data, self.reading
        rows_of = partial(FittedMethod.rows, metrics=self.metrics)
        rows = [*chain(*thread_map(rows_of, (selected, baseline), len(data)))]
        singles = [best_single] if best_single else []
        rows += chain(*map(rows_of, chain(singles, candidates)))
        rows += self._input_rows()
        basis = CROSS_FITTED if data.folds else IN_SAMPLE
        rows += [*regions.rows, *regions.rows_before(baseline, basis)] if regions else []
        judged = [row for row in rows if row.role == SELECTED and row.basis == basis]
        steps, fitted = selected.fit.steps + afterwards, data.drop_zero_weights()
        notices = [*self.notices, *selected.fit.notices, *inverted_models(fitted)]
        notices += idle_steps(steps, fitted)
        notices += untried_steps(selected.fit.steps, selected.folds)
        rivals = [baseline, *singles] if len(data.models) > 1 else [baseline]
        gains: list[Comparison] = []
        if data.folds:
            gains = gains_over(rivals, selected, self.metrics[0], self.loss, self.seed)
        if self.metrics[0].needs == "decisions":
            gains, warnings = self._withhold_easy_gains(selected, rivals, gains, constraints)
            notices += warnings
        if constraints:
            shown = (row for row in rows if row.basis in (basis, GIVEN))
            sections = [*sections, Breaches(breaches(constraints, shown))]
        for method in (selected, baseline):
            name = "the input" if method.name == "none" else method.name
            notices += method.held_out.whole.caveats(self.metrics, name)
        metrics, output = self.metrics, selected.output
        if regions:
            steps, output = (*steps, regions.step), regions.output
            metrics, sections = distinct(metrics + regions.metrics), [*sections, *regions.sections]
            notices += regions.notices
        calibrators_tried = self.command in ("calibrate", "tune") and selected.name != "none"
        # Promises score more metrics, which a run that never asks for its recipe is spared.
        promises = partial(
            promises_of,
            selected,
            judged,
            metrics,
            constraints,
            reading.schema,
            regions=regions,
            sought_probabilities=calibrators_tried and self.loss.needs == "probabilities",
            new_prior=bool(afterwards),
        )
        expects = expectations(reading, steps, self.metrics[0])
        return FitResult(
            **result_fields(self.command, reading, metrics, notices, steps),
            results=tuple(rows),
            gates=judge(rules, judged),
            comparisons=tuple(gains[:1]),
            against_best_single=gains[1] if len(gains) > 1 else None,
            method=selected.fit.method,
            sections=(Folds(list(self._fold_scores(selected, rivals))), *sections),
            _recipe=lambda: Recipe(replace(expects, promises=promises()), steps),
            _best=member_of(best_single) if best_single else None,
            _asked=tuple(metric.name for metric in asked),
            _predictions=partial(_predictions_frame, reading, output, afterwards),
            _curves=lambda: self._curves(selected, rivals[-1], constraints),
        )

    def _curves(
        self, selected: FittedMethod, baseline: FittedMethod, constraints: Sequence[Rule]
    ) -> list[Curve]:
        held_out = replace(
            self.scored, models={"fitted": selected.output, "baseline": baseline.output}
        )
        fitted = curves_of_fit(
            self.command, selected.name, self.data, selected.in_sample, self.metrics[0], constraints
        )
        return [*fitted, *benefit_curves(held_out, self.metrics)]

    def _input_rows(self) -> list[Row]:
        """Each input model's own results, if there are several or `prune` is to list them."""
        data = self.scored.drop_zero_weights()
        if len(data.models) == 1 and self.command != "prune":
            return []

        def rows_of(name: str) -> list[Row]:
            metrics = [m for m in self.metrics if m.needs != "decisions" or name not in self.uncut]
            return list(measured_rows(name, Scorer(data, data.models[name]), metrics))

        return [row for rows in thread_map(rows_of, data.models, len(data)) for row in rows]

    def _fold_scores(
        self, selected: FittedMethod, rivals: list[FittedMethod]
    ) -> Iterator[FoldScore]:
        metric = self.metrics[0]
        outputs = {str(at): method.output for at, method in enumerate([selected, *rivals])}
        every = replace(self.scored, models=outputs)

        def score(pair: tuple[Fold, Split]) -> FoldScore:
            fold, split = pair
            part = every.take(split.held_out).drop_zero_weights()
            values = (finite(Scorer(part, out).value(metric)) for out in part.models.values())
            fit = fold.fit
            return FoldScore(fold.name, len(part), fit.method, fit.steps, metric.name, *values)

        return thread_map(score, zip(selected.folds, splits(every), strict=True), len(every))

    def _withhold_easy_gains(
        self,
        selected: FittedMethod,
        rivals: Sequence[FittedMethod],
        gains: list[Comparison],
        constraints: Sequence[Rule],
    ) -> tuple[list[Comparison], list[Notice]]:
        """Mark gains as inconclusive if a constant rule does as well, or the rival cuts blindly."""
        reason, notices = against_constant_rules(
            selected, gains, self.metrics[0], constraints, self.seed
        )
        if reason:
            gains = [g if g.verdict == "worse" else as_inconclusive(g, reason) for g in gains]
        elif self.uncut:
            # Only a cross-fitted rival has learnt its threshold. Any other cuts raw scores at 0.5,
            # which is too easy to beat.
            gains = [
                gain
                if rival.folds
                else as_inconclusive(gain, "0.5 is no natural cut of raw scores")
                for rival, gain in zip(rivals, gains, strict=False)
            ]
        return gains, notices


def _predictions_frame(reading: Reading, output: Output, steps: tuple[Step, ...]) -> "pd.DataFrame":
    if (rows := held_out_rows(reading.data)) is not None:
        reading = reading.take(rows)
    final = apply_steps(steps, reading.data.only(output))
    columns = context_columns(reading.data) | output_columns(reading, final)
    return frame_of(reading, with_regions(columns, reading, final))


def _check_fittable(data: Predictions) -> None:
    truth = data.drop_zero_weights().truth
    if data.task not in (REGRESSION, MULTILABEL) and np.ptp(truth) == 0:
        raise InputError(
            f"Every row's truth is {quoted(data.labels[truth[0]])}. Fitting needs two classes."
        )
    for name, output in data.models.items():
        if output.scores is None and output.decisions is None:
            raise InputError(
                f"{quoted(name)} has no point prediction and no median. To blend its quantiles, "
                f"name a metric of them, as in {Flag('--metric', 'wis')}."
            )
        if output.scores is None:
            raise InputError(f"{quoted(name)} holds class labels. Fitting needs scores.")
    shapes = {output.scores.shape: name for name, output in data.models.items()}
    if len(shapes) > 1:
        raise InputError(
            f"The models {listed(shapes.values())} cannot be combined: one has a column a class "
            "and the other does not."
        )

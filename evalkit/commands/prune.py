"""Which members earn their place? Load or train an ensemble's members, and select among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evalkit.choices import one_of
from evalkit.commands.default_metrics import loss_for
from evalkit.commands.fitting.leaking_folds import refuse_leaking_folds
from evalkit.commands.fitting.members import (
    METHODS,
    ablations,
    check_blendable,
    members_to_ablate,
    search_sections,
)
from evalkit.commands.fitting.options import PruneOptions, Training, is_yaml, refuse_without_yaml
from evalkit.commands.fitting.quantile_blend import blend_quantiles, quantile_metrics
from evalkit.commands.fitting.run import FitResult, Fitting
from evalkit.commands.frames import context_columns, frame_of, output_columns, region_columns
from evalkit.commands.inputs import read_predictions
from evalkit.commands.public import takes
from evalkit.commands.result import facts_of
from evalkit.errors import InputError, counted, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer, distinct, parse_metric, parse_metrics
from evalkit.options import Columns, Covering, Folding, check_groups, part, split_names
from evalkit.predictions import Array, Predictions
from evalkit.reading import Input, Inputs, Reading, ReadRequirements
from evalkit.sections import BestRounds
from evalkit.stats.gates import Rule, parse_rules
from evalkit.steps.base import Fit, Fitter
from evalkit.steps.blends import selection
from evalkit.steps.blends.mean import mean_of_all
from evalkit.steps.blends.quantiles import quantile_selector
from evalkit.steps.blends.selection import SelectionOptions
from evalkit.steps.decisions import decider
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.per_column import for_each_target
from evalkit.tables.labels import EVIDENT_PAIRS, label_key
from evalkit.tables.source import expand_globs

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.training.ensemble import Trained


@dataclass(frozen=True, kw_only=True, repr=False)
class PruneResult(FitResult):
    """The result of `prune`."""

    _members: Reading = field(repr=False, compare=False)
    _new_rows: Reading | None = field(repr=False, compare=False)
    _cached: tuple[int, int] | None = field(repr=False, compare=False)
    """How many fits came from the cache, and out of how many. This varies, so JSON omits it."""

    def oof(self) -> "pd.DataFrame":
        """Each row's id, truth and fold, and every member's out-of-fold prediction."""
        reading = self._members
        return frame_of(reading, context_columns(reading.data) | _member_columns(reading))

    def test_predictions(self) -> "pd.DataFrame":
        """Every member's predictions for the rows given as `test`, ready for `apply`."""
        if self._new_rows is None:
            raise InputError("There are no test predictions. Pass the new rows as `test`.")
        return frame_of(self._new_rows, _member_columns(self._new_rows))


class LoadedMembers(NamedTuple):
    reading: Reading
    """The members' out-of-fold predictions."""
    metrics: list[Metric]
    """The metrics asked for, or else the YAML file's, or else the default."""
    rules: list[Rule]
    new_rows: Reading | None = None
    trained: "Trained | None" = None


@takes(PruneOptions)
def prune(options: PruneOptions) -> PruneResult:
    """Select the members of a soft-voting ensemble, and judge the selection on held-out folds.

    Takes out-of-fold predictions, or the path of a models.yaml and the `data` to train its members
    on. `tolerance` takes the smallest ensemble within that much of the best. Raises InputError on
    bad input.

    Example:
        >>> import evalkit
        >>> members = {"low": [0, 1, 2] * 20, "high": [2, 3, 4] * 20, "wild": [9, 0, 5] * 20}
        >>> fit = evalkit.prune(y_true=[1, 2, 3] * 20, y_pred=members, metrics="rmse")
        >>> fit.steps[0]["weights"]
        {'low': 0.5, 'high': 0.5}
    """
    method = one_of(options.method, METHODS, "--method")
    check_groups(options, Folding, Training, Columns)
    asked = parse_metrics(options.metrics)
    # Made now, with a stand-in metric, so that a bad option is refused before any training.
    search = SelectionOptions(
        parse_metric("logloss"), options.tolerance, options.max_size, options.seed
    )
    return _select_members(_load_members(options, asked), options, method, search)


def _select_members(
    members: LoadedMembers, options: PruneOptions, method: str, search: SelectionOptions
) -> PruneResult:
    folding = part(options, Folding)
    reading, asked, rules, new_rows, trained = members
    if of_quantiles := quantile_metrics(asked, reading.data):
        fitter = quantile_selector(method, replace(search, metric=of_quantiles[0]))
        ablate = split_names(options.ablate)
        fit = blend_quantiles("prune", reading, fitter, asked, rules, folding, Covering(), ablate)
        return PruneResult(**vars(fit), _members=reading, _new_rows=None, _cached=None)
    job = Fitting("prune", reading, distinct(asked + [rule.metric for rule in rules]), folding)
    if method == "linear":
        refuse_leaking_folds(reading.data, "a linear blend")
    about_scales = check_blendable(job.data, asked[0])
    job.notices += [] if method == "linear" else about_scales
    search = replace(search, metric=job.loss, whole=job.data)
    ablated = members_to_ablate(split_names(options.ablate), job.data)
    chooser = for_each_target(_never_undefined(selection.selector(method, search), job.loss))
    selected = job.select(chooser)
    job.notices += _over_size(selected.fit, search.max_size)
    tried = selection.METHODS if method == "auto" else ()
    others = (for_each_target(selection.selector(name, search)) for name in tried)
    candidates = (job.candidate(other, selected) for other in others)
    tested = dict(ablations(ablated, chooser, selected, asked[0], job.seed))
    sections = search_sections(selected, tested)
    if trained and trained.rounds:
        sections.append(BestRounds(list(trained.rounds.items())))
    result = job.result(
        selected,
        job.baseline(mean_of_all()),
        candidates,
        best_single=job.best_single(job.loss, _cut_for_rival(job, method)),
        asked=asked,
        rules=rules,
        sections=sections,
    )
    if job.loss.name != asked[0].name:
        result = replace(result, blend_metric=facts_of(job.loss))
    result = replace(result, _costs=trained.costs) if trained else result
    return PruneResult(
        **vars(result),
        _members=_without_table(reading),
        _new_rows=new_rows and _without_table(new_rows),
        _cached=(trained.cached, trained.fits) if trained else None,
    )


def _cut_for_rival(job: Fitting, method: str) -> Fitter | None:
    """A linear blend's intercept moves its cut, so a member at the usual cut is no fair rival."""
    if method != "linear" or job.metrics[0].needs != "decisions" or len(job.data.models) == 1:
        return None
    return decider("exact", job.data, Goal(job.metrics[0]))


def _never_undefined(selector: Fitter, metric: Metric) -> Fitter:
    """A search that sees only undefined values has nothing to go by, as when a few members drag
    every mean below RMSLE's range. It then starts again from the members that have a value."""

    def fit(data: Predictions) -> Fit:
        found = selector.fit(data)
        if all(np.isfinite(move.value) for move in found.path[-1:] or found.explored[:1]):
            return found
        usable = {
            name: output
            for name, output in data.models.items()
            if Scorer(data, output).measure(metric).value is not None
        }
        return selector.fit(replace(data, models=usable)) if usable else found

    return Fitter(selector.name, fit)


def _over_size(fit: Fit, max_size: int | None) -> list[Notice]:
    kept = len(fit.steps[0].member_weights)
    if max_size is None or kept <= max_size:
        return []
    message = (
        f"{Flag('--max-size')} holds for each target's blend. Together they use {kept} members."
    )
    return [Notice("size_per_target", message)]


def _without_table(reading: Reading) -> Reading:
    """A result must not keep the rows that the members were trained on."""
    return replace(reading, features=None, id_columns=())


def _load_members(options: PruneOptions, asked: list[Metric]) -> LoadedMembers:
    """Read stored predictions or, given a YAML file and a table, train the members."""
    training = part(options, Training)
    if pair := _models_and_data(options.predictions, options.data):
        from evalkit.scale.processes import LocalWorkers
        from evalkit.training import FIT_FUNCTION

        with LocalWorkers(FIT_FUNCTION, 1 if training.scheduler else training.jobs) as workers:
            from evalkit.commands.train_members import train_members

            return LoadedMembers(*train_members(*pair, options, asked, workers))
    refuse_without_yaml(vars(training).items())
    rules = parse_rules(options.require, "--require", asked)
    needs = ReadRequirements(
        asked + [rule.metric for rule in rules], fitting=True, gated=bool(rules)
    )
    reading = read_predictions(options, needs)
    asked = asked or quantile_metrics(asked, reading.data) or [loss_for(reading.data)]
    return LoadedMembers(reading, asked, rules)


def _models_and_data(predictions: Inputs, data: "Input | None") -> tuple[Path, Any] | None:
    """The YAML file and the table, if the members are to be trained."""
    given = expand_globs(predictions) + ([] if data is None else expand_globs(data))
    files = [Path(each) for each in given if is_yaml(each)]
    tables = [each for each in given if not is_yaml(each)]
    if not files and data is None:
        return None
    if len(files) != 1 or len(tables) != 1 or isinstance(tables[0], Mapping):
        raise InputError(
            "Training takes one YAML file and one data file, as in `evalkit prune models.yaml "
            f"data.csv`, not {counted(len(files), 'YAML file')} and "
            f"{counted(len(tables), 'data file')}."
        )
    return files[0], tables[0]


def _member_columns(reading: Reading) -> dict[str, Array]:
    if tuple(map(label_key, reading.data.labels[::-1])) in EVIDENT_PAIRS:
        # After --positive 0, a lone column would be read back as the probability of 1.
        classes = replace(reading.schema.classes, positive_known=False)
        reading = replace(reading, schema=replace(reading.schema, classes=classes))
    columns: dict[str, Array] = {}
    for name, output in reading.data.models.items():
        own = {} if output.scores is None else output_columns(reading, output, name)
        own |= {f"{name}_{end}": x for end, x in region_columns(reading.data, output).items()}
        if shared := own.keys() & columns.keys():
            raise InputError(f"Two members would write the column {listed(shared)}. Rename one.")
        columns |= own
    return columns

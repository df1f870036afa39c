"""From models.yaml and a table to the Reading that stored predictions would have given."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from evalkit.commands.fitting.options import PruneOptions, Training
from evalkit.errors import InputError, counted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, parse_metric
from evalkit.options import Columns, FileFormat, Folding, each, part, split_names
from evalkit.reading import Input, Reading, ReadRequirements
from evalkit.reading.inputs.training import read_test_table, read_training_table
from evalkit.scale.processes import LocalWorkers
from evalkit.stats.gates import Rule, parse_rules
from evalkit.steps.folds import assign_folds, held_out_rows
from evalkit.training.checks import checked_members, feature_notices, new_row_notices
from evalkit.training.config.models_file import Config, read_config
from evalkit.training.ensemble import Executor, Trained, fit_on_same_code, run_locally, train
from evalkit.training.fit.task import TrainingData


def train_members(
    models: Path, data: Input, options: PruneOptions, asked: list[Metric], workers: LocalWorkers
) -> tuple[Reading, list[Metric], list[Rule], Reading | None, Trained]:
    """Returns out-of-fold predictions, metrics, gates, the new rows' predictions and the fits."""
    training, folding = part(options, Training), part(options, Folding)
    columns, layout = part(options, Columns), part(options, FileFormat)
    if each(columns.y_pred) or each(columns.proba):
        raise InputError(
            f"{Flag('--y-pred')} and {Flag('--proba')} pick stored predictions. With {models}, "
            "list the columns that are not features under `drop`."
        )
    config = read_config(models, split_names(training.allow_import))
    asked = asked or config.metrics
    rules = parse_rules(options.require, "--require", asked)
    gated = [rule.metric for rule in rules]
    needs = ReadRequirements([*asked, *gated, *config.watched_functions], fitting=True)
    examples, new = _read(data, config, columns, layout, needs), None
    if training.test is not None:
        new = read_test_table(training.test, layout, examples.schema)
    asked = asked or [parse_metric("logloss" if config.classifies else "rmse")]
    members, notices = checked_members(config, examples, asked[0])
    notices += feature_notices(examples.features)

    # --folds 0 skips cross-fitting the selection. Members are always judged out of fold.
    rows, about_folds = assign_folds(examples.data, replace(folding, folds=folding.folds or None))
    predicted = _predicted_rows(replace(examples, data=rows), folding)
    shared = TrainingData(
        examples.features, rows, new and new.features, config.importer, folding.seed
    )
    cache = None if training.cache is None else Path(training.cache)
    trained = train(members, shared, _executor(training, workers), cache)

    notices = [*predicted.notices, *notices, *about_folds, *trained.notices]
    new_rows = None
    if new:
        notices += [*new.notices, *new_row_notices(new.features, examples.features)]
        new_rows = replace(new, data=replace(new.data, models=trained.of_new_rows))
    rows = replace(predicted.data, models=trained.out_of_fold)
    return replace(predicted, data=rows, notices=tuple(notices)), asked, rules, new_rows, trained


def _predicted_rows(examples: Reading, folding: Folding) -> Reading:
    """The rows that will have out-of-fold predictions: with --time, all but the first block."""
    if (rows := held_out_rows(examples.data)) is None:
        return examples
    later = examples.take(rows)
    # The selection cuts these rows into blocks of its own, so too few are refused before training.
    data = replace(later.data, folds=None)
    try:
        assign_folds(data, folding)
    except InputError as error:
        raise InputError(f"Training uses up the first block of time. {error}") from None
    message = (
        f"The earliest {counted(len(examples.data) - len(rows), 'row')} only train the members, "
        f"so the selection has the other {len(rows):,}."
    )
    return replace(later, data=data, notices=(*later.notices, Notice("first_block", message)))


def _read(
    data: Input, config: Config, columns: Columns, layout: FileFormat, needs: ReadRequirements
) -> Reading:
    flagged = each(columns.y_true)
    columns = replace(columns, y_true=flagged or config.target)
    try:
        return read_training_table(data, columns, layout, needs, config.choice)
    except InputError as error:
        if not flagged:
            # The reading layer knows the truth by its flag; here it has a key too.
            message = str(error).replace(f"for {Flag('--y-true')}", "for the YAML file's `target`")
            error.args = (
                message.replace(
                    f"with {Flag('--y-true')}", f"with `target:` or {Flag('--y-true')}"
                ),
            )
        raise


def _executor(training: Training, workers: LocalWorkers) -> Executor:
    if training.scheduler is None:
        return partial(run_locally, workers)
    from evalkit.scale.connection import run_on_cluster

    return partial(run_on_cluster, training.scheduler, fit_on_same_code)

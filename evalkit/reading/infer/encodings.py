"""Settle what each model's columns hold: probabilities, raw scores or labels."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.metrics.summaries.means import Reliability
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, REGRESSION, Array
from evalkit.reading.convert.outputs import rows_off_one
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.infer.models import FLAGGED
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Classes, Model
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, all_numbers


def probabilities_for(needs: ReadRequirements) -> str | None:
    """What needs the scores to be probabilities, if anything does."""
    metric = None if needs.raw_scores else needs.first("probabilities")
    return metric.name if metric else None


def settle_encodings(
    job: JobRoles,
    models: Sequence[Model],
    task: str,
    classes: Classes,
    needs: ReadRequirements,
    lists: bool,
    asker: str | None,
    raw: Collection[str] = (),
) -> Iterator[Model]:
    """`asker` names what needs probabilities, if anything does, except of the `raw` models."""
    for model in models:
        if task == REGRESSION and model.by_class:
            _check_columns(job, model, task, classes)
            yield model
        elif task == REGRESSION or needs.query or (lists and model.holds_labels):
            yield model
        elif model.confidence:
            percentages = not job.field(model.confidence).profile.within_unit
            yield replace(model, probabilities=task == BINARY, percentages=percentages)
            if task != BINARY:
                _refuse_without_scores(job, model, task, needs)
        elif model.by_class or (task == BINARY and not model.holds_labels):
            _check_columns(job, model, task, classes)
            yield model if model.name in raw else _with_scale(job, model, task, needs, asker)
        elif task == BINARY and all_numbers(classes.order):
            _refuse_unused_scores(job, model, needs)
            # Predictions of 0 and 1 can also be scored as the probabilities that they are.
            yield replace(model, probabilities=True, hard=True)
        else:
            if task == BINARY:
                _refuse_unused_scores(job, model, needs)
            _refuse_without_scores(job, model, task, needs)
            yield model


def _with_scale(
    job: JobRoles, model: Model, task: str, needs: ReadRequirements, asker: str | None
) -> Model:
    """Scores that must be probabilities are declared so, and `convert` refuses any that is not."""
    profiles = [job.field(place).profile for place in model.score_places]
    switches = [task == MULTILABEL and not profile.numeric for profile in profiles]
    profiles = [profile for profile, switch in zip(profiles, switches, strict=True) if not switch]
    like_probabilities = all(profile.within_unit for profile in profiles)
    only_ranked = needs.first("ranking") and not needs.first("probabilities")
    if like_probabilities and only_ranked and task not in (BINARY, MULTILABEL):
        like_probabilities = not job.evidence.ask(_count_other_sums, *model.score_places)
    return replace(
        model,
        probabilities=bool(asker) or like_probabilities,
        hard=all(profile.zero_or_one for profile in profiles),
    )


def _count_other_sums(*columns: Column) -> int:
    return len(rows_off_one(np.stack([column.values() for column in columns], axis=1)))


def _check_columns(job: JobRoles, model: Model, task: str, classes: Classes) -> None:
    first = job.field(model.places[0])
    if stray := [place.name for key, place in model.by_class.items() if key not in classes.order]:
        raise InputError(
            f"{first.table.name} has class columns ({listed(stray)}) beyond the classes "
            f"{listed(classes.labels)}."
        )
    absent = [name for key, name in classes.spellings.items() if key not in model.by_class]
    if absent and task != BINARY:
        raise InputError(
            f"{first.table.name}: the model {quoted(model.name)} has no column for the "
            f"{'target' if task == REGRESSION else 'class'} {quoted(absent[0])}."
        )
    # Predictions of 0 and 1 pass for scores, but not where a 1 might mean either class.
    in_doubt = task == BINARY and classes.order.get(ONE) == 0 and bool(job.truth)
    if in_doubt and model.single and not model.holds_labels and first.profile.zero_or_one:
        first.refuse(
            f"{{}} is not one of the classes {listed(classes.labels)}. Spell the classes alike in "
            "both columns.",
            _is_zero,
        )


def _is_zero(column: Column) -> Array:
    return column.values() == 0


def _refuse_unused_scores(job: JobRoles, model: Model, needs: ReadRequirements) -> None:
    """Guessed labels do not pass for probabilities if another column may hold the real ones."""
    field = job.field(model.places[0])
    names = ((name, read_name(name)) for name in field.table.header)
    unused = [name for name, n in names if n.scores and (n.kind == "probability" or not n.stem)]
    if (
        unused
        and model.reason != FLAGGED
        and (needs.fitting or needs.first("scores", "probabilities"))
    ):
        raise InputError(
            f"{field.where} holds class labels, and {quoted(unused[0])} could not be read as the "
            "score behind them. Name a column with the positive class's score with --y-pred.",
            [["--y-pred", "COLUMN"]],
        )


def _refuse_without_scores(job: JobRoles, model: Model, task: str, needs: ReadRequirements) -> None:
    scored = (m for m in needs.metrics if m.needs in ("scores", "probabilities", "ranking"))
    metric = next((m for m in scored if not (model.confidence and m.summary is Reliability)), None)
    if metric or (needs.fitting and task != ORDINAL):
        holds = "class labels" if model.holds_labels else "one number a row"
        raise InputError(
            f"{job.field(model.places[0]).where} holds {holds}, and "
            f"{metric.name if metric else 'fitting'} needs a score for each class. Name those "
            "columns with --proba" + (", or the score with --y-pred." if task == BINARY else ".")
        )

"""Settle what each model's columns hold: labels, or scores on which scale and with which cut."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalkit.choices import one_of
from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.metrics.summaries.means import ReliabilityBins
from evalkit.predictions import (
    BINARY,
    DEFAULT_THRESHOLD,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Array,
)
from evalkit.reading.checks.scales import LOGIT_NAME, score_fields
from evalkit.reading.convert.outputs import rows_off_one
from evalkit.reading.evidence import Field
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.models import flagged_reason
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Classes, Model
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, all_numbers
from evalkit.tables.views import is_item_of_list

SCALES = ("probability", "percent", "logit", "raw")
"""What --scale takes. Only names and figures show the others: log, margin and rank."""
MIDPOINTS = {"percent": 50.0, "logit": 0.0, "margin": 0.0}
"""The score that favours neither class."""

_MARGIN = re.compile(r"(?i)margins?(?![a-z])|decision[\W_]?(func|score|value)")
_OUTPUTS = re.compile(r"(?i)(.*_)?outputs?_\d+")
_PERCENT = re.compile(r"(?i)%|percent(?!ile)|(?<![a-z])pct(?![a-z])")
_RANK = re.compile(r"(?i)(.*[\W_])?(rank(ing)?|position)|rank[\W_].*")


def checked_scale(given: str | None) -> str | None:
    return None if given is None else one_of(given, SCALES, "--scale")


def apparent_scale(job: JobRoles, model: Model, task: str) -> str:
    """The scale that a model's values or column names suggest, or `raw` if they suggest none."""
    fields = score_fields(job, model, task)
    if all(field.profile.within_unit for field in fields):
        return "probability"
    low, high = min(f.profile.low for f in fields), max(f.profile.high for f in fields)
    rivals = len(fields) > 1 and task != MULTILABEL
    could_be_percent = low >= 0 and 2 < high <= 100
    if rivals and (could_be_percent or high <= 1e-6):
        scale = "percent" if could_be_percent else "log"
        if not job.evidence.ask(_count_other_sums, scale, *model.score_places):
            return scale
    if _all_named(fields, LOGIT_NAME) and not (could_be_percent and high > 50):
        return "logit"
    if low < 0 and _is_output_of_network(job, fields[0]):
        return "logit"
    if could_be_percent and _all_named(fields, _PERCENT):
        return "percent"
    # Of two raw class columns the larger wins, so their difference is a margin.
    if (rivals and task == BINARY) or (not rivals and _all_named(fields, _MARGIN)):
        return "margin"
    return "raw"


def _is_output_of_network(job: JobRoles, first: Field) -> bool:
    """Logits are `outputs` in torch, and `predictions` beside a Hugging Face `label_ids`."""
    if not is_item_of_list(first.table, first.place.position):
        return False
    of_trainer = first.name == "predictions_0" and any("label_ids" in f.name for f in job.truth)
    return of_trainer or bool(_OUTPUTS.fullmatch(first.name))


def _all_named(fields: Sequence[Field], pattern: re.Pattern[str]) -> bool:
    return all(pattern.search(field.name) for field in fields)


def sums_to_one(job: JobRoles, model: Model) -> bool:
    return not job.evidence.ask(_count_other_sums, "probability", *model.score_places)


def _count_other_sums(scale: str, *columns: Column) -> int:
    values = np.stack([column.values() for column in columns], axis=1)
    if scale == "log":
        # A logarithm that is rounded to two decimals moves its probability by up to 0.5%.
        return len(rows_off_one(np.exp(values), slack=0.02))
    return len(rows_off_one(values / 100 if scale == "percent" else values))


def with_stated_scale(apparent: Mapping[str, str], stated: str | None) -> dict[str, str]:
    """Each model's scale once --scale is applied.

    It applies to the raw models; if there are none, to those that are not probabilities; else to
    all.
    """
    if stated is None:
        return dict(apparent)
    unknown = [name for name, scale in apparent.items() if scale == "raw" and stated != "raw"]
    outside = [name for name, scale in apparent.items() if scale != "probability"]
    return {**apparent, **dict.fromkeys(unknown or outside or apparent, stated)}


def is_rank(scores: Field) -> bool:
    """Whether a column holds ranks. `rank_score`, or a `page_rank` with fractions, holds scores."""
    plain = scores.name.casefold() in ("rank", "position")
    counts = plain or not scores.profile.has_fractions
    named = _RANK.fullmatch(scores.name) and "score" not in scores.name.casefold()
    return bool(named) and counts and scores.profile.low >= 0


_LARGEST_LOGIT = 30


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
    needed_by: str | None,
    raw: Collection[str] | None = None,
    stated: str | None = None,
) -> Iterator[Model]:
    """`needed_by` names what needs probabilities, if anything does, and `stated` is --scale.

    A recipe's inputs come with their scales. It passes `raw`, those that it reads as they are.
    """
    stated = checked_scale(stated)
    scored = [model for model in models if _scores_classes(model, task, needs, lists)]
    if stated not in (None, "raw") and task == REGRESSION and raw is None:
        raise InputError(
            f"{Flag('--scale', stated)} is for the scores of classes, and this task is "
            f"regression. Leave it out, or set {Flag('--task')}."
        )
    for model in scored:
        _check_columns(job, model, task, classes)
    unknown = [model for model in scored if not model.scale and raw is None]
    scales = with_stated_scale({m.name: apparent_scale(job, m, task) for m in unknown}, stated)
    # Among the members of a blend, a label is a vote: all of the probability on one class.
    blended = raw is not None or (needs.fitting and len(models) > 1)
    votes = blended and task in (BINARY, MULTICLASS)
    for model in models:
        if model.name in scales:
            yield _on_scale(
                job, model, scales[model.name], task, needs, needed_by, len(models) == 1
            )
        elif model in scored:
            as_is = model.name in (raw or ()) or model.scale in ("raw", "margin")
            scale = model.scale or ("raw" if as_is else "probability")
            yield replace(model, scale=scale, probabilities=not as_is, cut=DEFAULT_THRESHOLD)
        elif needs.query:
            ranks = stated is None and is_rank(job.field(model.places[0]))
            yield replace(model, scale="rank") if ranks else model
        elif task == REGRESSION or (lists and model.holds_labels):
            if model.by_class:
                _check_columns(job, model, task, classes)
            yield model
        elif model.confidence:
            scale = "probability" if job.field(model.confidence).profile.within_unit else "percent"
            yield replace(model, probabilities=task == BINARY, scale=scale)
            if task != BINARY:
                _refuse_without_scores(job, model, task, needs)
        elif task == BINARY and all_numbers(classes.order):
            _refuse_unused_scores(job, model, needs)
            # Predictions of 0 and 1 can also be scored as the probabilities that they are.
            yield replace(model, probabilities=True, hard=True)
        elif votes and model.holds_labels:
            if task == BINARY:
                _refuse_unused_scores(job, model, needs)
            yield replace(model, probabilities=True, hard=True)
        else:
            if task == BINARY:
                _refuse_unused_scores(job, model, needs)
            _refuse_without_scores(job, model, task, needs)
            yield model


def _scores_classes(model: Model, task: str, needs: ReadRequirements, lists: bool) -> bool:
    if task == REGRESSION or needs.query or (lists and model.holds_labels) or model.confidence:
        return False
    return bool(model.by_class) or (task == BINARY and not model.holds_labels)


def _on_scale(
    job: JobRoles,
    model: Model,
    scale: str,
    task: str,
    needs: ReadRequirements,
    needed_by: str | None,
    alone: bool,
) -> Model:
    """Scores that must be probabilities are declared so, and `convert` refuses any that is not."""
    profiles = [field.profile for field in score_fields(job, model, task)]
    # The logits of two classes reduce to one score, their difference. Two percentages do not.
    one_score = len(model.score_places) == 1 or (task == BINARY and scale == "logit")
    one_a_class = task == MULTILABEL or one_score
    only_ranked = needs.first("ranking") and not needs.first("probabilities")
    if scale == "probability" and only_ranked and task not in (BINARY, MULTILABEL):
        scale = scale if sums_to_one(job, model) else "raw"
    if needed_by and scale in ("raw", "margin"):
        scale = "probability"
    # A tuned cut is told in the file's own units, which is how --threshold takes it.
    tunes_cut = needs.fitting and needs.cuts and not needs.raw_scores and alone and one_a_class
    # The probabilities of huge logits all round to 1, which would lose their order.
    saturates = scale == "logit" and task in (BINARY, MULTILABEL) and not needs.fitting
    saturates = saturates and any(max(p.high, -p.low) > _LARGEST_LOGIT for p in profiles)
    as_is = scale in ("raw", "margin") or (
        scale in MIDPOINTS and not needed_by and (tunes_cut or (saturates and bool(needs.metrics)))
    )
    cut = MIDPOINTS.get(scale) if as_is else DEFAULT_THRESHOLD
    return replace(
        model,
        scale=scale,
        probabilities=not as_is,
        cut=cut if needs.threshold is None else None,
        saturates=saturates and not as_is,
        hard=all(profile.zero_or_one for profile in profiles),
    )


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
        and model.reason != flagged_reason()
        and (needs.fitting or needs.first("scores", "probabilities"))
    ):
        raise InputError(
            f"{field.where} holds class labels, and {quoted(unused[0])} could not be read as the "
            "score behind them. Name a column with the positive class's score with "
            f"{Flag('--y-pred')}.",
            [["--y-pred", "COLUMN"]],
        )


def _refuse_without_scores(job: JobRoles, model: Model, task: str, needs: ReadRequirements) -> None:
    scored = (m for m in needs.metrics if m.needs in ("scores", "probabilities", "ranking"))
    metric = next(
        (m for m in scored if not (model.confidence and m.summary is ReliabilityBins)), None
    )
    if metric or (needs.fitting and task != ORDINAL):
        holds = "class labels" if model.holds_labels else "one number a row"
        raise InputError(
            f"{job.field(model.places[0]).where} holds {holds}, and "
            f"{metric.name if metric else 'fitting'} needs a score for each class. Name those "
            f"columns with {Flag('--proba')}"
            + (f", or the score with {Flag('--y-pred')}." if task == BINARY else ".")
        )

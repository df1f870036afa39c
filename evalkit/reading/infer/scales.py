"""Tell what a model's scores are, and where such scores are cut."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evalkit.choices import one_of
from evalkit.doubts import Doubt
from evalkit.errors import listed, quoted
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, MULTILABEL, ORDINAL
from evalkit.reading.convert.outputs import rows_off_one
from evalkit.reading.evidence import Field
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.results import Notice
from evalkit.schema import Model, Schema
from evalkit.tables.column import Column

SCALES = ("probability", "percent", "logit", "raw")
"""What --scale takes. Only names and figures show the others: log, margin and rank."""
MIDPOINTS = {"percent": 50.0, "logit": 0.0, "margin": 0.0}
"""The score that favours neither class."""

_LOGIT = re.compile(r"(?i)logit|log[\W_]?odds")
_MARGIN = re.compile(r"(?i)margins?(?![a-z])|decision[\W_]?(func|score|value)")
_PERCENT = re.compile(r"(?i)%|percent(?!ile)|(?<![a-z])pct(?![a-z])")
_RANK = re.compile(r"(?i)(.*[\W_])?(rank(ing)?|position)|rank[\W_].*")
_READ_AS = {
    "percent": "percentages",
    "logit": "logits",
    "log": "log probabilities",
    "margin": "margins, which favour the positive class from 0 up",
    "rank": "ranks, of which the lowest is the top",
}


def checked_scale(given: str | None) -> str | None:
    return None if given is None else one_of(given, SCALES, "--scale")


def score_fields(job: JobRoles, model: Model, task: str) -> list[Field]:
    """A label's column may hold yes and no, which are on no scale."""
    fields = map(job.field, model.score_places)
    return [field for field in fields if task != MULTILABEL or field.profile.numeric]


def apparent_scale(job: JobRoles, model: Model, task: str) -> str:
    """What a model's figures show, or else its columns' names. Nothing shows `raw`."""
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
    if _all_named(fields, _LOGIT) and not (could_be_percent and high > 50):
        return "logit"
    if could_be_percent and _all_named(fields, _PERCENT):
        return "percent"
    # Of two raw class columns the larger wins, so their difference is a margin.
    if (rivals and task == BINARY) or (not rivals and _all_named(fields, _MARGIN)):
        return "margin"
    return "raw"


def _all_named(fields: Sequence[Field], pattern: re.Pattern[str]) -> bool:
    return all(pattern.search(field.name) for field in fields)


def sums_to_one(job: JobRoles, model: Model) -> bool:
    return not job.evidence.ask(_count_other_sums, "probability", *model.score_places)


def _count_other_sums(scale: str, *columns: Column) -> int:
    values = np.stack([column.values() for column in columns], axis=1)
    if scale == "log":
        # A logarithm that is rounded to two decimals moves its probability by up to 0.5%.
        return int(np.count_nonzero(np.abs(np.exp(values).sum(axis=1) - 1) > 0.02))
    return len(rows_off_one(values / 100 if scale == "percent" else values))


def with_stated_scale(apparent: Mapping[str, str], stated: str | None) -> dict[str, str]:
    """Among several models, --scale speaks of those whose scale is least evident."""
    if stated is None:
        return dict(apparent)
    unknown = [name for name, scale in apparent.items() if scale == "raw" and stated != "raw"]
    outside = [name for name, scale in apparent.items() if scale != "probability"]
    return {**apparent, **dict.fromkeys(unknown or outside or apparent, stated)}


def is_rank(scores: Field) -> bool:
    """`page_rank` and `rank_score` are scores all the same, as their fractions show."""
    plain = scores.name.casefold() in ("rank", "position")
    counts = plain or not scores.profile.has_fractions
    named = _RANK.fullmatch(scores.name) and "score" not in scores.name.casefold()
    return bool(named) and counts and scores.profile.low >= 0


def about_scales(job: JobRoles, schema: Schema, needs: ReadRequirements) -> Iterator[Notice]:
    scored = [model for model in schema.models if model.scale and not model.confidence]
    for scale, meaning in _READ_AS.items():
        if names := [model.name for model in scored if model.scale == scale]:
            yield Notice("read_scale", f"Read the scores of {listed(names)} as {meaning}.")
    learns_cut = needs.fitting and (needs.cuts or needs.raw_scores)
    for model in () if learns_cut else scored:
        fields = score_fields(job, model, schema.task)
        if needs.threshold is not None:
            yield from _about_given_cut(model, schema)
        elif _would_guess(model, schema, needs):
            yield _raw_scores_doubt(model, fields, schema.task, needs)


def _would_guess(model: Model, schema: Schema, needs: ReadRequirements) -> bool:
    """Whether a metric needs a cut or a probability that the model's scale does not give."""
    if model.probabilities:
        return False
    if schema.task == ORDINAL:
        return bool(needs.first("values")) and not needs.fitting
    decides = model.label_beside_score and not schema.scores_only
    cuts = schema.task in (BINARY, MULTILABEL) and needs.first("decisions") is not None
    return cuts and model.cut is None and not decides


def _raw_scores_doubt(
    model: Model, fields: Sequence[Field], task: str, needs: ReadRequirements
) -> Doubt:
    low, high = min(f.profile.low for f in fields), max(f.profile.high for f in fields)
    percent = low >= 0 and 1 < high <= 100
    ways_out = [["--scale", "percent"]] if percent else []
    ways_out += [["--scale", "logit"]] if low < 0 or not percent else []
    start = f"The scores of {quoted(model.name)} run from {low:g} to {high:g}"
    if task == ORDINAL:
        message = f"{start}, and an expected grade needs probabilities. Say what they are with"
        return Doubt("raw_scores_cut", f"{message} --scale.", ways_out=ways_out)
    if not needs.fitting:
        cut = "0" if low < 0 < high else "50" if percent and high > 50 else "CUT"
        ways_out.insert(0 if cut == "CUT" else len(ways_out), ["--threshold", cut])
    advice = "" if needs.fitting else ", or where to cut them with --threshold"
    return Doubt(
        "raw_scores_cut",
        f"{start} and are not known for probabilities, so a cut at {DEFAULT_THRESHOLD} may mean "
        f"nothing. Say what they are with --scale{advice}. `evalkit threshold` finds a cut.",
        ways_out=ways_out,
    )


def _about_given_cut(model: Model, schema: Schema) -> Iterator[Doubt]:
    """A threshold is in the units of the file's own scores."""
    given = schema.threshold
    cut, named = (given[model.name], True) if isinstance(given, Mapping) else (given, False)
    if model.scale in ("probability", "log") and not 0 <= cut <= 1:
        span, likely = "probabilities from 0 to 1", cut / 100
    elif model.scale == "percent" and (0 < cut < 1 or not 0 <= cut <= 100):
        span, likely = "percentages from 0 to 100", cut * 100
    else:
        return
    fits = not named and 0 < likely <= (100 if model.scale == "percent" else 1)
    yield Doubt(
        "cut_out_of_range",
        f"The scores of {quoted(model.name)} are {span}, so a threshold of {cut:g} decides nearly "
        "every row alike. Give --threshold on that scale.",
        ways_out=[["--threshold", f"{likely:g}"]] if fits else [],
    )

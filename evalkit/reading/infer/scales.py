"""Tell what a model's scores are, and where such scores are cut."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from evalkit.choices import one_of
from evalkit.predictions import BINARY, MULTILABEL
from evalkit.reading.checks.scales import LOGIT_NAME, score_fields
from evalkit.reading.convert.outputs import rows_off_one
from evalkit.reading.evidence import Field
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Model
from evalkit.tables.column import Column

SCALES = ("probability", "percent", "logit", "raw")
"""What --scale takes. Only names and figures show the others: log, margin and rank."""
MIDPOINTS = {"percent": 50.0, "logit": 0.0, "margin": 0.0}
"""The score that favours neither class."""

_MARGIN = re.compile(r"(?i)margins?(?![a-z])|decision[\W_]?(func|score|value)")
_PERCENT = re.compile(r"(?i)%|percent(?!ile)|(?<![a-z])pct(?![a-z])")
_RANK = re.compile(r"(?i)(.*[\W_])?(rank(ing)?|position)|rank[\W_].*")


def checked_scale(given: str | None) -> str | None:
    return None if given is None else one_of(given, SCALES, "--scale")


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
    if _all_named(fields, LOGIT_NAME) and not (could_be_percent and high > 50):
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
        return len(rows_off_one(np.exp(values), slack=0.02))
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

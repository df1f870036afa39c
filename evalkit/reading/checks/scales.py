"""Say how scores were read, and doubt a cut that their scale does not bear out."""

import re
from collections.abc import Iterator, Mapping, Sequence

from evalkit.doubts import Doubt
from evalkit.errors import listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, MULTILABEL, ORDINAL
from evalkit.reading.evidence import Field
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Model, Schema

LOGIT_NAME = re.compile(r"(?i)logit|log[\W_]?odds")
_LOG_OF_HALF = "-0.693147"
"""Scores that never pass 0 are likely to be log probabilities."""
_READ_AS = {
    "percent": "percentages",
    "logit": "logits",
    "log": "log probabilities",
    "margin": "margins, which favour the positive class from 0 up",
    "rank": "ranks, of which the lowest is the top",
}


def score_fields(job: JobRoles, model: Model, task: str) -> list[Field]:
    """A model's columns of scores, less any multilabel column of words such as yes and no."""
    fields = map(job.field, model.score_places)
    return [field for field in fields if task != MULTILABEL or field.profile.numeric]


def scale_notices(job: JobRoles, schema: Schema, needs: ReadRequirements) -> Iterator[Notice]:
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
    cuts = schema.task in (BINARY, MULTILABEL) and bool(needs.first("decisions") or needs.confusion)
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
        return Doubt("raw_scores_cut", f"{message} {Flag('--scale')}.", ways_out=ways_out)
    if not needs.fitting:
        cut = "0" if low < 0 < high else "50" if percent and high > 50 else "CUT"
        cut = _LOG_OF_HALF if low < float(_LOG_OF_HALF) < high <= 0 else cut
        ways_out.insert(0 if cut in ("CUT", _LOG_OF_HALF) else len(ways_out), ["--threshold", cut])
    advice = "" if needs.fitting else f", or where to cut them with {Flag('--threshold')}"
    return Doubt(
        "raw_scores_cut",
        f"{start} and are not known for probabilities, so a cut at {DEFAULT_THRESHOLD} may mean "
        f"nothing. Say what they are with {Flag('--scale')}{advice}. `evalkit threshold` finds a "
        "cut.",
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
        f"every row alike. Give {Flag('--threshold')} on that scale.",
        ways_out=[["--threshold", f"{likely:g}"]] if fits else [],
    )

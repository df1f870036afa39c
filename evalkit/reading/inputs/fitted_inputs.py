"""Whether new predictions are of the kind that a recipe was fitted on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evalkit.doubts import Doubt
from evalkit.errors import InputError, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import BINARY, REGRESSION, Predictions
from evalkit.reading.checks.scales import score_fields
from evalkit.reading.infer.encodings import apparent_scale, checked_scale
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Model
from evalkit.stats.shift import ROWS_TO_SHOW_SCALE, is_implausibly_narrow, largest_movement

if TYPE_CHECKING:
    from evalkit.steps.recipe import Expectations

_BOUNDED = ("probability", "percent")
_IN_WORDS = {
    "probability": "probabilities",
    "percent": "percentages",
    "logit": "logits",
    "log": "log probabilities",
    "margin": "margins",
    "raw": "raw scores",
}


def stated_scales(
    job: JobRoles, models: Sequence[Model], given: str | None, expects: "Expectations"
) -> dict[str, str]:
    """The models that --scale applies to. Among several, those on their fitted scale are exempt."""
    if (given := checked_scale(given)) is None:
        return {}
    scored = [model for model in models if _has_scale(model, expects)]
    if not scored and given != "raw":
        raise InputError(
            f"{Flag('--scale')} is for the scores of classes, and this recipe takes none."
        )

    def is_meant(model: Model) -> bool:
        fitted, apparent = expects.scales[model.name], apparent_scale(job, model, expects.task)
        if given in expects.scales.values():
            return given in (fitted, apparent) or fitted == "probability" != apparent
        return apparent != fitted or len(job.anchor.table) < ROWS_TO_SHOW_SCALE

    return {model.name: given for model in [*filter(is_meant, scored)] or scored}


def with_recipe_scales(
    models: Sequence[Model], stated: Mapping[str, str], expects: "Expectations"
) -> Iterator[Model]:
    """Each model is on the recipe's scale, unless --scale says how to make its probabilities."""
    for model in models:
        scale: str = expects.scales[model.name]
        if model.name not in expects.raw and (scale := stated.get(model.name, scale)) == "raw":
            raise InputError(
                f"The recipe needs probabilities of {quoted(model.name)}, and raw scores give "
                "none. Fit it again on scores like these."
            )
        yield replace(model, scale=scale) if _has_scale(model, expects) else model


def _has_scale(model: Model, expects: "Expectations") -> bool:
    scores = model.by_class or (expects.task == BINARY and not model.holds_labels)
    return bool(scores) and expects.task != REGRESSION


def recipe_scale_doubts(
    job: JobRoles,
    models: Sequence[Model],
    data: Predictions,
    stated: Mapping[str, str],
    expects: "Expectations",
) -> Iterator[Doubt]:
    for model in (model for model in models if _has_scale(model, expects)):
        fitted, as_they_are = expects.scales[model.name], model.name in expects.raw
        if given := stated.get(model.name):
            found = given if as_they_are and {given, fitted} & {*_BOUNDED} else None
        else:
            found = _other_scale(job, model, data, expects)
        if found in (None, fitted):
            continue
        way_out = (
            "It takes the values as they are, so give it the former, or fit it again."
            if as_they_are
            else f"If they are, pass {Flag('--scale', found)}."
        )
        yield Doubt(
            "changed_scale",
            f"The recipe was fitted on {_IN_WORDS[fitted]}, but the values of {quoted(model.name)} "
            f"{'are' if given else 'look like'} {_IN_WORDS[found]}. {way_out}",
            [] if as_they_are else [["--scale", found]],
        )


def _other_scale(
    job: JobRoles, model: Model, data: Predictions, expects: "Expectations"
) -> str | None:
    """The scale that the values' range suggests, if the fitted scale would not give that range."""
    fitted, scores = expects.scales[model.name], data.models[model.name].scores
    if len(data) < ROWS_TO_SHOW_SCALE or fitted == "probability":
        return None
    profiles = [field.profile for field in score_fields(job, model, expects.task)]
    known = expects.distributions.get(model.name)
    if all(profile.within_unit for profile in profiles):
        if not known:
            return "probability"
        if model.name in expects.raw:
            unlike = is_implausibly_narrow(
                known, min(scores.min(), 0), max(scores.max(), 1), len(data)
            )
        else:
            unlike = is_implausibly_narrow(known, scores.min(), scores.max(), len(data))
            unlike = unlike or _has_moved(model.name, data, expects)
        return "probability" if unlike else None
    low, high = min(p.low for p in profiles), max(p.high for p in profiles)
    if fitted == "percent":
        return "raw" if low < 0 or high > 100 else None
    if not (known and low >= 0 and 10 < high <= 100):
        return None
    signed = model.name not in expects.raw or any(each.deciles[0] < 0 for each in known)
    return "percent" if signed and _has_moved(model.name, data, expects) else None


def _has_moved(name: str, data: Predictions, expects: "Expectations") -> bool:
    known = expects.distributions.get(name, ())
    return largest_movement(known, data.models[name].scores, expects.headings) is not None


def stand_in_notice(name: str, named: bool, data: Predictions, expects: "Expectations") -> Notice:
    """The recipe's only input was absent, and the only model, `name`, was taken for it."""
    (wanted,) = expects.inputs
    if named or len(data) < ROWS_TO_SHOW_SCALE or not _has_moved(wanted, data, expects):
        return Notice(
            "renamed_input", f"Took {quoted(name)} for the recipe's input {quoted(wanted)}."
        )
    return Doubt(
        "renamed_input",
        f"The recipe needs the model {quoted(wanted)}. The input has only {quoted(name)}, whose "
        "values are unlike those that the recipe was fitted on, so it may be another model or no "
        "prediction at all.",
    )

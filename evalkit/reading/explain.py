"""Put a reading into words: each column's role, and the flags that name what was inferred."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalkit.flags import Flag
from evalkit.predictions import BINARY, MULTILABEL, VALUES
from evalkit.reading.infer.stages import Inference
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import CUTOFF, SERIES, WHEN, Model, Place, Schema
from evalkit.tables.names import name_key

_WHY = {
    "id": "it names the rows",
    "model": "each of its values is a model",
    "fold": "it holds the folds that fits are judged on",
    "weight": "it weighs the rows",
    "group": "rows with one value stay together in intervals, tests and new folds",
    "query": "it names what is ranked for",
    "item": "it names what is ranked",
}
_OF_FORECASTS = {
    SERIES: ("series", "it names each forecast's series"),
    WHEN: ("time", "it says which time each forecast is for"),
    CUTOFF: ("cutoff", "it says when each forecast was made"),
}


class ColumnRole(NamedTuple):
    name: str
    role: str
    why: str
    file: str
    model: str | None = None


def column_roles(found: Inference, schema: Schema | None) -> Iterator[ColumnRole]:
    """Each column's role and the reason for it. `schema` is None if the reading was refused."""
    assert found.job is not None
    stacked_by, listed = schema and schema.stacked_by, False
    of_forecasts = {
        name_key(place.name): words
        for role, words in _OF_FORECASTS.items()
        if schema and (place := schema.role(role))
    }
    for roles in found.job.all:
        for at, name in enumerate(roles.table.header):
            role, why, model = _role(roles, at, found.models, found.task, schema is not None)
            if name == stacked_by:
                role, why, listed = "model", _WHY["model"], True
            elif role == "group" and schema and not schema.role("group"):
                role, why = "id", _WHY["id"]
            elif role == "ignored":
                role, why = of_forecasts.get(name_key(name), (role, why))
            yield ColumnRole(name, role, why, roles.table.name, model)
    if stacked_by and not listed:
        table = found.job.predictions[0].source.path or "the input"
        yield ColumnRole(stacked_by, "model", _WHY["model"], str(table))


def _role(
    roles: TableRoles, at: int, models: Sequence[Model], task: str | None, finished: bool
) -> tuple[str, str, str | None]:
    place = roles.place(at)
    for model in models:
        if place in model.places and task == VALUES:
            return "value", model.reason, model.name
        if place in model.places:
            reasons = [_holding(model, place), model.reason]
            return "prediction", "; ".join(filter(None, reasons)), model.name
    if at in roles.truth:
        reason = "" if roles.table.reshaped else roles.truth_reason
        return "truth", reason or "an option or its name says so", None
    # An id that repeats is the group too, and that is the more telling of the two.
    for role in sorted(roles.by_role, key=lambda role: role == "id"):
        if at == roles.by_role[role] or (role == "id" and at in roles.ids):
            return role, _WHY.get(role) or f"{Flag(f'--{role}')} names it", None
    if at in roles.slices.values():
        return "slice", f"{Flag('--by')} names it", None
    if at in roles.extras.values():
        return "extra", "a metric reads it", None
    usual = "it is neither truth nor prediction" if models or finished else "no role was found yet"
    return "ignored", roles.left_out.get(at, usual), None


def _holding(model: Model, place: Place) -> str:
    for level, own in model.quantiles.items():
        if own == place:
            return f"the quantile at {level:g}" + ", and the point prediction" * (
                own == model.single
            )
    if place in model.bounds:
        return f"the {'low' if place == model.bounds[0] else 'high'} bound, of no stated level"
    if place == model.confidence:
        return "the confidence in the predicted label"
    for label, own in model.by_class.items():
        if own == place:
            return f"the score of {label}"
    return "predicted labels" if model.holds_labels else "one number a row"


def pinning_flags(found: Inference, schema: Schema) -> Iterator[str]:
    """The words that give this reading with nothing left to guess, as far as flags can say it."""
    job = found.job
    assert job is not None
    if any(t.positional or t.fixed_roles or t.reshaped for t in job.evidence.tables):
        yield from ("--task", schema.task)
        return
    yield from _flag("--y-true", schema.truth)
    if schema.task == VALUES:
        yield from _flag("--value", schema.models[0].places)
    else:
        yield from _model_flags(job, schema)
    if schema.stacked_by:
        yield from ("--model", schema.stacked_by)
    if all(roles.ids for roles in job.all):
        yield from _flag("--id", schema.ids)
    yield from _flag("--fold", job.playing("fold")[:1])
    yield from _flag("--weight", job.playing("weight")[:1])
    # --group refuses the gaps that an inferred group takes as rows on their own.
    if (group := schema.role("group")) and not job.field(group).profile.gaps:
        yield from _flag("--group", [group])
    yield from _scale_flag(schema.models)
    yield from ("--task", schema.task)
    if schema.task == BINARY and schema.classes.positive_known:
        yield from ("--positive", schema.classes.labels[1])


def _scale_flag(models: Sequence[Model]) -> list[str]:
    """--scale speaks of all the models that give no probabilities, so those must be alike."""
    scales = {model.scale for model in models if model.scale and not model.confidence}
    if scales == {"raw"} or scales - {"probability"} in ({"logit"}, {"percent"}):
        return ["--scale", *(scales - {"probability"})]
    return []


def _flag(flag: str, places: Sequence[Place]) -> list[str]:
    names = list(dict.fromkeys(place.name for place in places))
    if any("," in name for name in names):
        return [word for name in names for word in (flag, name)]
    return [flag, ",".join(names)] if names else []


def _model_flags(job: JobRoles, schema: Schema) -> list[str]:
    """Flags speak to every table alike, so tables with unlike columns get none."""
    by_table = [
        [model for model in schema.models if model.places[0].table == roles.number]
        for roles in job.predictions
    ]
    first, *others = (_flags_of_table(models, schema.task) for models in by_table)
    return first if all(other == first for other in others) else []


def _flags_of_table(models: Sequence[Model], task: str) -> list[str]:
    if any(model.spread_places for model in models):
        return _quantile_flags(models)
    if all(len(model.places) == 1 and not model.by_class for model in models):
        return _flag("--y-pred", [model.places[0] for model in models])
    labels = [model.single for model in models if model.single]
    scores = [place for model in models for place in model.score_places]
    paired = len(labels) == len(scores) == len(models) and task != MULTILABEL
    if all(len(model.places) == 2 for model in models) and paired:
        return _flag("--y-pred", labels) + _flag("--proba", scores)
    if len(models) == 1:
        return _flag("--y-pred", labels) + _flag("--proba", scores)
    if not labels and all(len(model.by_class) > 1 for model in models):
        return ["--y-pred", ",".join(model.name for model in models)]
    return []


def _quantile_flags(models: Sequence[Model]) -> list[str]:
    """A model brings its quantiles along when --y-pred names it, or its point prediction."""
    from evalkit.reading.infer.quantile_names import shared_model

    points = [m.single for m in models if m.single and m.single not in m.quantiles.values()]
    if len(models) == 1 and (quantiles := models[0].quantiles):
        pairs = [place._replace(name=f"{q}={place.name}") for q, place in quantiles.items()]
        return _flag("--y-pred", points) + _flag("--quantiles", pairs)
    named = [
        m.places[0]
        if m.single in points
        else m.places[0]._replace(name=shared_model(p.name for p in m.spread_places) or "y_pred")
        for m in models
    ]
    return _flag("--y-pred", named)

"""Notices about what is legal but probably a mistake."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.predictions import MULTILABEL, ORDINAL, Array
from evalkit.reading.checks.names import about_slices, look_alikes
from evalkit.reading.checks.pairing import differences
from evalkit.reading.evidence import Field, every_row
from evalkit.reading.infer.scales import about_scales
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.results import Notice
from evalkit.schema import Key, Model, Schema
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE
from evalkit.tables.numbers import MISSING_WORDS

_ROWS_TO_TELL = 10


def about_input(job: JobRoles, schema: Schema, needs: ReadRequirements) -> Iterator[Notice]:
    if schema.role("query"):
        yield from _about_runs(job, schema)
    elif schema.lists:
        yield from _about_lists(job, schema)
    elif schema.task == MULTILABEL:
        yield from _about_indicators(job.truth)
    elif schema.classes.labels and not schema.targets:
        labelled = (job.field(m.places[0]) for m in schema.models if m.holds_labels)
        yield from _about_labels([*job.truth, *labelled])
    yield from about_scales(job, schema, needs)
    for model in schema.models:
        if not (schema.role("query") or (schema.lists and model.holds_labels)):
            yield from _about_model(job, model, schema, needs)
    yield from about_slices(job, schema)
    _refuse_no_weight(job, schema)


def _about_labels(fields: Sequence[Field]) -> Iterator[Notice]:
    """The first column is the truth."""
    true, spellings = fields[0].labels, dict[Key, str]()
    for field in fields:
        spellings |= {key: texts[0] for key, texts in field.labels.items() if key not in spellings}
    names = list(spellings.values())
    yield from look_alikes(names, "classes")
    if words := [name for name in names if name.casefold() in MISSING_WORDS]:
        message = f"{listed(words)} counted as a class. If it means missing, name it with --na."
        yield Notice("na_as_class", message)
    for texts in true.values():
        # 1 and 1.0 are expected to meet; 01 and 1, or 1.10 and 1.1, may be different codes.
        if len({re.sub(r"\.0*$", "", text) for text in texts if text[0].isdigit()}) > 1:
            yield Notice("merged_labels", f"{listed(texts)} are one number, so they are one class.")
    if unseen := [name for key, name in spellings.items() if key not in true]:
        yield Notice("unseen_class", f"Predicted, but never the truth: {listed(unseen)}.")
    known = set(names)
    lists = (name.split() for name in names if " " in name)
    if any(known.issuperset(items) or all(map(str.isdigit, items)) for items in lists):
        message = "Each cell counts as one class. If cells are lists, pass --task multilabel."
        yield Notice("lists_as_classes", message)


def _about_indicators(truth: Sequence[Field]) -> Iterator[Notice]:
    evidence, places = truth[0].evidence, [field.place for field in truth]
    if (
        evidence.count(_has_one_label, *places)
        == evidence.count(every_row, places[0])
        >= _ROWS_TO_TELL
    ):
        yield Notice(
            "one_hot_truth",
            "Every row has exactly one label, yet several truth columns are scored as multilabel. "
            "For multiclass metrics, give the class in one column.",
        )


def _has_one_label(*columns: Column) -> Array:
    return np.sum([column.has_label(ONE, "yes") for column in columns], axis=0) == 1


def _about_lists(job: JobRoles, schema: Schema) -> Iterator[Notice]:
    ask, truth = job.evidence.ask, schema.truth[0]
    models = [model for model in schema.models if model.holds_labels]
    for item in ask(_joined_item, truth, *(model.places[0] for model in models))[:1]:
        yield Notice("list_separator", f"Lists are split at spaces, so {quoted(item)} is one item.")
    for model in models:
        if not ask(_count_shared_items, truth, model.places[0]):
            yield _no_hits(model)


def _no_hits(model: Model) -> Notice:
    return Notice("no_hits", f"{model.name} has no hit in any row. Are items spelt alike?")


def _joined_item(*columns: Column) -> list[str]:
    """An item that holds a separator other than the space, if there is one."""
    items = (column.items[1] for column in columns)
    joined = (each.filter(pc.match_substring_regex(each, "[,;|]"))[:1] for each in items)
    return [item for each in joined for item in each.to_pylist()][:1]


def _count_shared_items(truth: Column, predicted: Column) -> int:
    return int(to_numpy(pc.is_in(predicted.items[1], truth.items[1])).sum())


def _about_runs(job: JobRoles, schema: Schema) -> Iterator[Notice]:
    ask = job.evidence.ask
    queries, items = (
        {p.table: p for p in schema.roles.get(role, ())} for role in ("query", "item")
    )
    for model in schema.models:
        scores = job.field(model.places[0])
        own, anchor = scores.place.table, schema.anchor
        judged, ranked, both = ask(_count_overlap, queries[anchor], queries[own])
        if not both:
            raise InputError(
                f"{scores.table.name} has none of the judged queries. They are matched as text."
            )
        if lacking := judged - both:
            count = counted(lacking, "judged query", "judged queries")
            yield Notice("missing_queries", f"{model.name} ranks nothing for {count}, scored 0.")
        if unjudged := ranked - both:
            count = counted(unjudged, "query", "queries")
            yield Notice(
                "unjudged_queries", f"Left out {count} of {model.name} with no judgements."
            )
        if items and own != anchor and not ask(_count_overlap, items[anchor], items[own])[2]:
            yield _no_hits(model)


def _count_overlap(first: Column, other: Column) -> tuple[int, int, int]:
    """How many different cells each column has, and how many both have."""
    ours, theirs = first.keys.unique(), other.keys.unique()
    return len(ours), len(theirs), int(to_numpy(pc.is_in(ours, theirs)).sum())


def _differs_at_all(model: Column, truth: Column) -> Array:
    """On timestamps, a real model's errors are within float32's rounding, so none is excused."""
    return differences(model, truth, exact=True)


def _about_model(
    job: JobRoles, model: Model, schema: Schema, needs: ReadRequirements
) -> Iterator[Notice]:
    name, fields = model.name, [job.field(place) for place in model.score_places]
    guessed = model.inferred and not model.by_class and needs.fitting
    if guessed and not job.evidence.count(_differs_at_all, fields[0].place, schema.truth[0]):
        raise InputError(
            f"{fields[0].table.name}: the column {quoted(fields[0].name)} equals the truth, so it "
            "is no model. Name the models with --y-pred."
        )
    if fields[0].profile.rows > 1 and all(map(_is_constant, fields)):
        yield Notice("constant_predictions", f"{name} predicts the same for every row.")
    if (needs.first("scores", "probabilities") or needs.fitting) and model.hard:
        yield Notice(
            "hard_labels",
            f"{name} holds only 0 and 1. Scored as probabilities, hard labels do badly. If another "
            "column has the probabilities, name it with --proba.",
        )
    decides = model.holds_labels or (model.single and model.by_class)
    if decides or not needs.first("decisions") or needs.fitting:
        return
    if schema.task == ORDINAL and not model.by_class and (grades := schema.classes.grades):
        labels = schema.classes.labels
        ends = f"{labels[0]} at {grades[0]:g} to {labels[-1]} at {grades[-1]:g}"
        yield Notice("rounded", f"{name} is rounded to the nearest grade, from {ends}.")


def _is_constant(field: Field) -> bool:
    values = field.profile
    return (
        values.low == values.high if values.numbers and not values.words else field.label_count == 1
    )


def _refuse_no_weight(job: JobRoles, schema: Schema) -> None:
    weight = schema.role("weight")
    if weight and (field := job.field(weight)).profile.low == 0 == field.profile.high:
        raise InputError(f"{field.table.name}: every weight in {quoted(field.name)} is 0.")

"""Doubts and notices about slices, lists, runs and models that are legal, but may be a mistake."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from evalkit import limits
from evalkit.doubts import Doubt
from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, RANKING, Array
from evalkit.reading.checks.labels import ROWS_TO_TELL
from evalkit.reading.checks.marks import is_one_hot
from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.checks.scales import scale_notices
from evalkit.reading.evidence import Field
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Banding, Model, Schema
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.dates import bands
from evalkit.tables.labels import look_alikes, name_order


def slice_notices(job: JobRoles, schema: Schema) -> Iterator[Notice]:
    evidence = job.evidence
    for name, place in schema.slices.items():
        if banding := schema.bands.get(name):
            has_gaps = evidence.count(_is_missing, place) > 0
            if banding.quantiles and evidence.count(_merges_bands, place, banding):
                yield Notice(
                    "merged_slices",
                    f"{name} makes fewer than {banding.quantiles:,} slices, because rows with "
                    "the same value stay together.",
                )
        else:
            cells = evidence.ask(_slice_cells, place)
            if twins := look_alikes({*cells} - {""}):
                twins = look_alikes(sorted(chain(*twins), key=name_order))
                yield Notice(
                    "case_variants",
                    f"The slices {listed(name for alike in twins for name in alike)} differ only "
                    "in case, width, spacing or a final point, and count as different.",
                )
            has_gaps = "" in cells
        if has_gaps:
            column = quoted(banding.column if banding else name)
            yield Notice("empty_slice", f"Rows with no {column} form a slice of their own.")


def _is_missing(column: Column) -> Array:
    missing = column.missing(is_text=False)
    return np.zeros(0, bool) if missing is None else missing


def _merges_bands(column: Column, banding: Banding) -> Array:
    return np.array([len({*bands(column, banding).names} - {""}) < banding.quantiles])


def _slice_cells(column: Column) -> Counter[str]:
    problem = f"different values are over the limit of {limits.SLICES:,} slices."
    column.refuse_over(limits.SLICES, f"{problem} Name a coarser column, or cut it, as in age@4.")
    slices = column.slices()
    sizes = np.bincount(slices.codes, minlength=len(slices.names)).tolist()
    return Counter(dict(zip(slices.names, sizes, strict=True)))


def input_notices(job: JobRoles, schema: Schema, needs: ReadRequirements) -> Iterator[Notice]:
    if schema.role("query"):
        yield from _about_runs(job, schema)
    elif schema.lists:
        yield from _about_lists(job, schema)
    elif len(job.truth) > 1 and not schema.targets:
        yield from _about_indicators(job, schema)
    yield from scale_notices(job, schema, needs)
    for model in schema.models:
        if not (schema.role("query") or (schema.lists and model.holds_labels)):
            yield from _about_model(job, model, schema, needs)
    if any(m.levels for m in needs.metrics) or any(m.spread_places for m in schema.models):
        from evalkit.reading.checks.quantiles import quantile_notices

        yield from quantile_notices(job, schema, needs)
    yield from slice_notices(job, schema)
    _refuse_no_weight(job, schema)


def _about_indicators(job: JobRoles, schema: Schema) -> Iterator[Notice]:
    if schema.task != MULTILABEL:
        yield Notice("one_hot_truth", "Every row has one label, so the columns are its classes.")
    elif is_one_hot(job.truth):
        yield Notice(
            "one_hot_truth",
            "Every row has exactly one label, and each is scored apart, as multilabel. To let the "
            f"highest score win, pass {Flag('--task', 'multiclass')}.",
        )


def _about_lists(job: JobRoles, schema: Schema) -> Iterator[Notice]:
    ask, truth = job.evidence.ask, schema.truth[0]
    models = [model for model in schema.models if model.holds_labels]
    for field in map(job.field, (truth, *(model.places[0] for model in models))):
        for item in sorted(ask(_joined_item, field.place))[:1]:
            # Where spaces part other items, a separator within one belongs to its name.
            if item[-1] in ";|" or not job.evidence.count(_has_several, field.place):
                yield Doubt(
                    "list_separator",
                    f"{field.where}: spaces or commas part a list, so {quoted(item)} would be one "
                    "item. If it is several, write spaces between them.",
                )
    for model in models:
        if not ask(_count_shared_items, truth, model.places[0]) and schema.task == RANKING:
            yield _no_hits(model, job.truth[0])


def _no_hits(model: Model, truth: Field) -> Notice:
    """Report a model with no hit. Over many rows it is a doubt, as the spelling is likely off."""
    kind = Doubt if truth.profile.rows >= ROWS_TO_TELL else Notice
    message = f"{model.name} has no hit in any row: none of its items is in the truth."
    return kind("no_hits", f"{message} Spell the items alike in both.")


def _joined_item(column: Column) -> list[str]:
    """The first item in sorted order that holds a separator which parts nothing, if any does."""
    items = column.items[1]
    return [*filter(None, [pc.min(items.filter(pc.match_substring_regex(items, "[;|]"))).as_py()])]


def _has_several(column: Column) -> Array:
    return np.bincount(column.items[0], minlength=column.size) > 1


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
            yield _no_hits(model, job.truth[0])


def _count_overlap(first: Column, other: Column) -> tuple[int, int, int]:
    """How many different cells each column has, and how many both have."""
    ours, theirs = first.keys.unique(), other.keys.unique()
    return len(ours), len(theirs), int(to_numpy(pc.is_in(ours, theirs)).sum())


def _differs_at_all(model: Column, truth: Column) -> Array:
    """Compare exactly, since on timestamps a real model's errors are within float32's rounding."""
    return differing_rows(model, truth, exact=True)


def _about_model(
    job: JobRoles, model: Model, schema: Schema, needs: ReadRequirements
) -> Iterator[Notice]:
    name, fields = model.name, [job.field(place) for place in model.score_places]
    guessed = model.inferred and not model.by_class and needs.fitting
    if guessed and not job.evidence.count(_differs_at_all, fields[0].place, schema.truth[0]):
        raise InputError(
            f"{fields[0].table.name}: the column {quoted(fields[0].name)} equals the truth, so it "
            f"is no model. Name the models with {Flag('--y-pred')}."
        )
    if fields[0].profile.rows > 1 and all(map(_is_constant, fields)):
        yield Notice("constant_predictions", f"{name} predicts the same for every row.")
    votes = model.holds_labels and (schema.task != BINARY or not fields[0].profile.zero_or_one)
    if (needs.first("scores", "probabilities") or needs.fitting) and model.hard and not votes:
        yield Notice(
            "hard_labels",
            f"{name} holds only 0 and 1. Scored as probabilities, hard labels do badly. If "
            f"another column has the probabilities, name it with {Flag('--proba')}.",
        )
    decides = model.holds_labels or (model.single and model.by_class)
    if decides or not needs.first("decisions") or needs.fitting:
        return
    if schema.task == ORDINAL and not model.by_class and (grades := schema.classes.grades):
        labels = schema.classes.labels
        low, high = (
            label if label == f"{grade:g}" else f"{label} at {grade:g}"
            for label, grade in ((labels[0], grades[0]), (labels[-1], grades[-1]))
        )
        yield Notice(
            "rounded", f"{name} is rounded to the nearest grade from {low} to {high}, halves up."
        )


def _is_constant(field: Field) -> bool:
    values = field.profile
    return (
        values.low == values.high if values.numbers and not values.words else field.label_count == 1
    )


def _refuse_no_weight(job: JobRoles, schema: Schema) -> None:
    weight = schema.role("weight")
    if weight and (field := job.field(weight)).profile.low == 0 == field.profile.high:
        raise InputError(f"{field.table.name}: every weight in {quoted(field.name)} is 0.")

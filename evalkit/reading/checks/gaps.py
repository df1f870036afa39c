"""Refuse missing values or, with --drop-missing, leave their rows out."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Model, Required
from evalkit.tables.column import Column


def settle_gaps(
    job: JobRoles, models: Sequence[Model], required: Sequence[Required], gated: bool = False
) -> list[Notice]:
    evidence, drop = job.evidence, job.anchor.table.layout.drop_missing
    # The tables of ranked runs are not joined row by row, so each loses its own rows.
    groups = [list(required)]
    if job.playing("query"):
        groups = [[r for r in required if r.place.table == roles.number] for roles in job.all]
    notices: list[Notice] = [*_unmatched_truth_doubts(job, required)] if gated else []
    for group in filter(None, groups):
        places, kinds = zip(*group, strict=True)
        rows, lost, *by_column = evidence.ask(_count_gaps, kinds, *places).tolist()
        if not lost:
            continue
        if not drop or lost == rows:
            way_out = (
                "Every row lacks a value, so nothing would be left."
                if lost == rows
                else f"Fill it in, or leave out such rows with {Flag('--drop-missing')}."
            )
            evidence.ask(_refuse_first_gap, way_out, kinds, *places)
        names = dict.fromkeys(p.name for p, gaps in zip(places, by_column, strict=True) if gaps)
        _refuse_gaps_in_a_feature(job, [m for m in models if m.inferred and m.single])
        counts = f"{lost:,} of {counted(rows, 'row')}"
        message = f"Left out {counts} for a missing value in {listed(names)}."
        notices.append(Notice("dropped_rows", message))
        if gated:
            notices += _missing_prediction_doubts(job, models, group)
    if drop:
        evidence.leave_out_gaps(required)
    return notices


def _missing_prediction_doubts(
    job: JobRoles, models: Sequence[Model], required: Sequence[Required]
) -> list[Doubt]:
    """Doubt dropping rows that lack only a prediction: they may be the model's hardest."""
    predicted = {place for model in models for place in model.places}
    others = [needed for needed in required if needed.place not in predicted]
    lost, anyway = (
        job.evidence.ask(_count_gaps, (*(r.is_text for r in own),), *(r.place for r in own))[1]
        if own
        else 0
        for own in (required, others)
    )
    return _dropped_predictions(job, lost - anyway)


def _unmatched_truth_doubts(job: JobRoles, required: Sequence[Required]) -> list[Doubt]:
    """Doubt dropping labelled ids that a model lacks, which could let it pass a gate."""
    rows, lost = job.evidence, 0
    if not isinstance(rows, Rows):
        return []
    as_text = any(r.is_text for r in required if r.place in [f.place for f in job.truth])
    for roles in job.all:
        own = rows.unmatched.get(roles.number, np.empty(0))
        if not job.truth:
            lost = max(lost, len(own))
        elif roles.truth and len(own):
            blank = Column(roles.table, roles.truth[0], own).missing(as_text)
            lost = max(lost, len(own) - (0 if blank is None else int(blank.sum())))
    return _dropped_predictions(job, lost)


def _dropped_predictions(job: JobRoles, count: int) -> list[Doubt]:
    what = "A prediction is missing in {} with a truth" if job.truth else "A value is missing in {}"
    message = (
        f"{what.format(counted(count, 'row'))}, and the gate would judge only the others, which "
        "may be the easier ones. Fill in what is used when a model gives no answer."
    )
    return [Doubt("dropped_predictions", message)] if count else []


def _gaps(kinds: Sequence[bool], columns: Sequence[Column]) -> Iterator[Array | None]:
    return (column.missing(is_text) for column, is_text in zip(columns, kinds, strict=True))


def _count_gaps(kinds: Sequence[bool], *columns: Column) -> Array:
    """Counts of all rows, of the rows with any gap, and then of each column's gaps."""
    gaps = list(_gaps(kinds, columns))
    found = [gap for gap in gaps if gap is not None]
    lost = np.logical_or.reduce(found).sum() if found else 0
    return np.array([columns[0].size, lost, *(0 if gap is None else gap.sum() for gap in gaps)])


def _refuse_first_gap(way_out: str, kinds: Sequence[bool], *columns: Column) -> int:
    gaps = zip(_gaps(kinds, columns), columns, strict=True)
    if firsts := [(int(gap.argmax()), column) for gap, column in gaps if gap is not None]:
        row, column = min(firsts, key=lambda first: first[0])
        spelling = " ({})" if column.cell(row) else ""
        column.fail(row, f"the value is missing{spelling}. {way_out}")
    return 0


def _refuse_gaps_in_a_feature(job: JobRoles, guessed: Sequence[Model]) -> None:
    """Refuse to drop rows for the gaps of a guessed model that looks more like a feature."""
    fields = [job.field(model.places[0]) for model in guessed]
    truth = job.truth[0].profile if job.truth else None
    if len(fields) < 2 or truth is None:
        return
    low, high = (truth.low, truth.high) if truth.numeric and not truth.zero_or_one else (0, 1)
    # A model's predictions stay near the range of what it predicts.
    low, high = low - (high - low) / 2, high + (high - low) / 2
    unlikely = [f for f in fields if f.profile.low < low or f.profile.high > high]
    if len(unlikely) < len(fields) and (gapped := [f for f in unlikely if f.profile.gaps]):
        raise InputError(
            f"{gapped[0].table.name}: {quoted(gapped[0].name)} has gaps and does not look like a "
            "prediction, yet every model would lose those rows. Name the models with "
            f"{Flag('--y-pred')}."
        )

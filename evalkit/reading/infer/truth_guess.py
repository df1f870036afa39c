"""Guess the truth where no flag names it and no column is called y_true.

A wrong guess is far worse than a refusal. So only names and a producer's layout make a column a
candidate, and the figures must then bear it out.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import product

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, each
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames, find_class_columns
from evalkit.reading.infer.conventions import (
    COUNTERS,
    TRUTH_STANDS_BEFORE,
    names_prediction,
    read_name,
)
from evalkit.reading.infer.relations import COLUMNS_TO_TRY, beats_chance, shares_classes
from evalkit.reading.infer.truth_advice import flags_for_each, flags_for_labels
from evalkit.reading.infer.truth_rivals import (
    better_predicted,
    clearly_predicted,
    may_be_the_metal,
    plainly_named,
    predicted_labels,
    without_series_names,
    without_twins,
)
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Key
from evalkit.tables.names import looks_like_id, name_key


class Support(IntEnum):
    """Why a column is taken for the truth, the weakest first."""

    PLACE = 1
    WEAK_NAME = 2
    """Also the stem of a prediction's name, and a strong word within a longer name."""
    STRONG_NAME = 3
    ERROR_COLUMN = 4


def guess_truth(roles: TableRoles, columns: Columns, of_ranking: bool) -> int | None:
    """With `of_ranking`, cells are lists or relevances, which say little about each other."""
    predictions, others = _predictions_and_others(roles, columns)
    # A column called label that only restates a score is the model's own decision.
    own = [] if of_ranking else [f for f in others if _restates_scores(roles, f, predictions)]
    predictions, others = [*predictions, *own], [f for f in others if f not in own]

    support = dict.fromkeys(_by_place(roles, others, predictions, own), Support.PLACE)
    for field in others:
        found = _by_name(field, predictions)
        if found and (of_ranking or found > Support.WEAK_NAME or _suits(field, predictions)):
            support[field] = found
    support |= dict.fromkeys(_by_error_column(others, predictions), Support.ERROR_COLUMN)
    if not support and own:
        raise InputError(
            f"{roles.table.name} seems to hold no truth: {quoted(own[0].name)} only restates the "
            "scores, so it is a prediction. Name the truth with --y-true, or its file with "
            "--truth.",
            [["--truth", "FILE"]],
        )
    if not support:
        return None
    best = max(support.values())
    rivals = without_twins([field for field in support if support[field] == best], predictions)
    if best == Support.WEAK_NAME and not of_ranking:
        rivals = without_series_names(rivals, predictions)
        if len(rivals) == 1:
            rivals += better_predicted(rivals[0], others, predictions)
    elif best == Support.STRONG_NAME and may_be_the_metal(rivals[0]):
        named = [field for field in support if field.holds_fractions and field not in rivals]
        rivals = without_twins([*rivals, *named], predictions)
    if len(rivals) > 1:
        raise InputError(
            f"{roles.table.name}: the truth could be any of {listed(f.name for f in rivals)}, and "
            "they differ. Name one with --y-true, or several for a mean over targets.",
            [*flags_for_labels(roles, rivals, columns), *flags_for_each(roles, rivals, columns)],
        )
    if not predictions and columns.truth is None:
        _refuse_label_in_a_predictions_place(roles, rivals[0])
    return rivals[0].place.position


def _refuse_label_in_a_predictions_place(roles: TableRoles, label: Field) -> None:
    """PyCaret 2 appends its prediction as `Label`. To swap the two would change most metrics."""
    at = label.place.position
    if label.name != "Label" or at != len(roles.table.header) - 1 or at - 1 not in roles.free:
        return
    before = roles.field(at - 1)
    if (label.holds_fractions or not before.holds_fractions) and beats_chance(label, before):
        raise InputError(
            f"{roles.table.name}: 'Label' could be the truth, or the prediction of "
            f"{quoted(before.name)}. Name both, with --y-true and --y-pred. If PyCaret wrote it:",
            [["--y-true", before.name, "--y-pred", label.name]],
        )


def spelt_otherwise(roles: TableRoles, columns: Columns) -> tuple[Field, Field] | None:
    """A column that is named as a truth, and predicted labels that have none of its classes."""
    predictions, others = _predictions_and_others(roles, columns)
    named = (f for f in others if _by_name(f, predictions) and relations.holds_labels(f))
    pairs = product(named, predicted_labels(predictions))
    return next((pair for pair in pairs if not shares_classes(*pair)), None)


def likely_truth(roles: TableRoles, columns: Columns) -> Field | None:
    """The one column that the predictions follow. That is worth a question, but not a guess."""
    predictions, others = _predictions_and_others(roles, columns)
    followed = clearly_predicted(plainly_named(others), predictions)
    return followed[0] if len(followed) == 1 else None


def named_by_predictions(solution: TableRoles, submission: TableRoles) -> list[Field]:
    """The column whose classes head the submission's columns, or else the targets that do."""
    fields = [f for f in map(solution.field, solution.free) if not looks_like_id(f.name)]
    if classes := [f for f in fields if f.holds_text and _class_columns(submission, f)]:
        return classes if len(classes) == 1 else []
    given = [*map(submission.field, submission.free)]
    filled = {name_key(field.name) for field in given if field.holds_fractions}
    shared = [field for field in fields if name_key(field.name) in filled and field.holds_numbers]
    # Beside a prediction of another name, the shared columns are copies of features.
    copies = len(shared) < len(filled) or any(read_name(field.name).predicts for field in given)
    return [] if copies else shared


def _predictions_and_others(roles: TableRoles, columns: Columns) -> tuple[list[Field], list[Field]]:
    header = roles.table.header
    flagged = [at for flag in (columns.y_pred, columns.proba) for at in _picked(roles, each(flag))]
    named = [at for at in roles.free if names_prediction(header[at], header)]
    named = [at for at in named if not _is_predicted_score(roles.field(at), header)]
    taken = {*flagged, *named}
    predictions = [roles.field(at) for at in flagged or named][:COLUMNS_TO_TRY]
    return predictions, [roles.field(at) for at in roles.free if at not in taken]


def _picked(roles: TableRoles, names: list[str]) -> list[int]:
    """A flag may also name a model by its prefix, which picks no column yet."""
    try:
        return roles.table.select(names, "", roles.reserved)
    except InputError:
        return []


def _is_predicted_score(field: Field, header: Sequence[str]) -> bool:
    """Beside `predicted_score`, a `score` that is no probability is what was predicted."""
    name = read_name(field.name)
    if name.kinds != {"score"}:
        return False
    its_prediction = name._replace(kinds=name.kinds | {"prediction"})
    return its_prediction in map(read_name, header) and not field.profile.within_unit


def _by_name(field: Field, predictions: Sequence[Field]) -> Support | None:
    name = read_name(field.name)
    if name.kind is None and looks_like_id(field.name):
        return None
    if name_key(field.name) in COUNTERS and relations.counts_rows(field):
        return None
    # In `actual_price` beside `predicted_price`, the rest of the name is accounted for.
    accounted_for = not name.stem or bool(_named_after(field, predictions))
    if name.kind != "truth":
        telling = name.stem or name.kind in ("weak truth", "score")
        return Support.WEAK_NAME if telling and accounted_for else None
    if accounted_for:
        return Support.STRONG_NAME
    followed = not predictions or any(beats_chance(f, field) for f in predictions[:10])
    return Support.WEAK_NAME if followed and not name.qualified else None


def _named_after(truth: Field, predictions: Sequence[Field]) -> list[Field]:
    stem = read_name(truth.name).stem
    return [field for field in predictions if stem <= read_name(field.name).stem]


def _suits(truth: Field, predictions: Sequence[Field]) -> bool:
    """Whether the predictions are of the same classes, or on the same scale."""
    predictions = _named_after(truth, predictions) or predictions
    if labels := predicted_labels(predictions):
        counts = [field for field in labels if field.profile.numeric and len(field.labels) > 2]
        on_scale = any(relations.tracks(truth, field) for field in counts)
        return on_scale or any(shares_classes(truth, field) for field in labels)
    if truth.few_values and not truth.holds_fractions:
        scores = (read_name(f.name).scores or f.profile.within_unit for f in predictions)
        if len(truth.labels) == 2 or all(scores):
            return True
    return not predictions or any(relations.tracks(truth, field) for field in predictions)


def _class_columns(roles: TableRoles, field: Field) -> list[dict[Key, Field]]:
    """The groups of columns that are named after all of this column's labels."""
    if field.holds_fractions or not field.has_labels:
        return []
    try:
        names = ClassNames({key: texts[0] for key, texts in field.labels.items()})
        groups = find_class_columns(roles, names).values()
    except InputError:
        return []
    return [{key: roles.field(at) for key, at in g.items()} for g in groups if len(g) > 1]


def _restates_scores(roles: TableRoles, field: Field, predictions: Sequence[Field]) -> bool:
    """Whether a weakly named column is a cut of a score, its likeliest class or its confidence."""
    if _by_name(field, predictions) != Support.WEAK_NAME or predicted_labels(predictions):
        return False
    if groups := _class_columns(roles, field):
        return any(relations.is_decided_by(field, group) for group in groups)
    if field.holds_fractions or not field.few_values:
        return False
    for scores in (other for other in predictions if other.holds_fractions):
        if relations.label_above_cut(field, scores) is not None:
            return True
        named = read_name(scores.name).scores and (len(field.labels) <= 2 or field.holds_text)
        if named and relations.could_be_confidence(scores, len(field.labels)):
            return True
    return False


def _by_place(
    roles: TableRoles, others: Sequence[Field], predictions: Sequence[Field], own: Sequence[Field]
) -> Iterator[Field]:
    """The column where a known producer puts the truth, or the only one that could be it."""
    for field in others:
        after = field.place.position + 1
        name = name_key(roles.table.header[after]) if after < len(roles.table.header) else ""
        in_place = name in TRUTH_STANDS_BEFORE and (name != "label" or roles.field(after) in own)
        if in_place and any(beats_chance(predicted, field) for predicted in predictions):
            yield field
    rest = [
        f for f in plainly_named(others) if not (f.preview.like_keys and len(f.preview.cells) > 3)
    ]
    whole = [field for field in rest if not field.preview.fractional]
    if len(whole) == 1 and _is_only_other_column(roles, whole[0], rest, predictions):
        yield whole[0]


def _is_only_other_column(
    roles: TableRoles, field: Field, rest: Sequence[Field], predictions: Sequence[Field]
) -> bool:
    """Whether all else is the model's, and the model is about this column's classes."""
    groups = _class_columns(roles, field)
    if {*rest} - {field, *(column for group in groups for column in group.values())}:
        return False
    if labels := [f for f in predicted_labels(predictions) if shares_classes(field, f)]:
        return any(beats_chance(label, field) for label in labels)
    # Any dummy has the classes 0 and 1, and the likeliest class is the model's own decision.
    telling = bool(groups) and (len(field.labels) > 2 or field.holds_text)
    return telling and not all(relations.is_decided_by(field, group) for group in groups)


def _by_error_column(others: Sequence[Field], predictions: Sequence[Field]) -> Iterator[Field]:
    """The columns against which an error or a "correct" mark was worked out."""
    derived = {*relations.ERROR_TESTS, "bound"}
    models = [f for f in predictions if not read_name(f.name).kinds & derived][:5]
    candidates = [f for f in others if not read_name(f.name).kinds & derived][:COLUMNS_TO_TRY]
    for kind, fits in relations.ERROR_TESTS.items():
        marks = [f for f in (*others, *predictions) if kind in read_name(f.name).kinds][:5]
        for field in candidates:
            if any(fits(mark, field, model) for mark in marks for model in models):
                yield field

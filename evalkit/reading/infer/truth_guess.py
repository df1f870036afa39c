"""Guess the truth where no flag names it and no column is called y_true.

A wrong guess is far worse than a refusal. So only names and a producer's layout make a column a
candidate, and the figures must then bear it out.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, each
from evalkit.reading.checks.pairing import differences
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames, find_class_columns
from evalkit.reading.infer.conventions import TRUTH_STANDS_BEFORE, read_name
from evalkit.reading.sheets import Sheet
from evalkit.schema import Key
from evalkit.tables.names import looks_like_id, name_key

_COLUMNS_TO_TRY = 50


class Support(IntEnum):
    """Why a column is taken for the truth, the weakest first."""

    PLACE = 1
    WEAK_NAME = 2
    """Also the stem of a prediction's name, and a strong word within a longer name."""
    STRONG_NAME = 3
    ERROR_COLUMN = 4


def guess_truth(sheet: Sheet, columns: Columns, of_ranking: bool) -> int | None:
    """With `of_ranking`, cells are lists or relevances, which say little about each other."""
    table = sheet.table
    flagged = [at for flag in (columns.y_pred, columns.proba) for at in _picked(sheet, each(flag))]
    named = [at for at in sheet.free if _is_prediction(sheet, at)]
    predictions = [sheet.field(at) for at in flagged or named][:_COLUMNS_TO_TRY]
    others = [sheet.field(at) for at in sheet.free if at not in {*flagged, *named}]
    # A column called label that only restates a score is the model's own decision.
    own = [] if of_ranking else [f for f in others if _restates_scores(sheet, f, predictions)]
    predictions, others = [*predictions, *own], [f for f in others if f not in own]

    support = dict(_by_place(sheet, others, predictions, own))
    for field in others:
        found = _by_name(field, predictions)
        if found and (of_ranking or found > Support.WEAK_NAME or _suits(field, predictions)):
            support[field] = found
    support |= dict.fromkeys(_by_error_column(others, predictions), Support.ERROR_COLUMN)
    if not support and own:
        raise InputError(
            f"{table.name} seems to hold no truth: {quoted(own[0].name)} only restates the scores, "
            "so it is a prediction. Name the truth with --y-true, or its file with --truth.",
            [["--truth", "FILE"]],
        )
    best = [field for field in support if support[field] == max(support.values())]
    rivals = _without_twins(best, predictions)
    if len(rivals) > 1:
        raise InputError(
            f"{table.name}: the truth could be any of {listed(f.name for f in rivals)}, and they "
            "differ. Name one with --y-true.",
            [["--y-true", f.name, *_its_prediction(f, predictions, bool(flagged))] for f in rivals],
        )
    return rivals[0].place.position if rivals else None


def _picked(sheet: Sheet, names: list[str]) -> list[int]:
    """A flag may also name a model by its prefix, which picks no column yet."""
    try:
        return sheet.table.select(names, "", sheet.reserved)
    except InputError:
        return []


def _is_prediction(sheet: Sheet, position: int) -> bool:
    """mlr3's `response` counts only beside its `truth`: elsewhere it is an outcome or a reply."""
    header = sheet.table.header[position]
    if name_key(header) == "response":
        return "truth" in map(name_key, sheet.table.header)
    return read_name(header).predicts


def _by_name(field: Field, predictions: Sequence[Field]) -> Support | None:
    name = read_name(field.name)
    if name.kind is None and looks_like_id(field.name):
        return None
    stems = [read_name(each.name).stem for each in predictions]
    # In `actual_price` beside `predicted_price`, the rest of the name is accounted for.
    whole_name = not name.stem or any(name.stem <= stem for stem in stems)
    if name.kind == "truth" and name_key(field.name) == "obs" and relations.counts_rows(field):
        return None
    if name.kind == "truth" and whole_name:
        return Support.STRONG_NAME
    if name.kind == "truth" and not name.qualified:
        close = not predictions or any(_predicts(each, field) for each in predictions)
        return Support.WEAK_NAME if close else None
    return Support.WEAK_NAME if whole_name and (name.stem or name.kind == "weak truth") else None


def _predicted_labels(predictions: Sequence[Field]) -> list[Field]:
    named = (field for field in predictions if not read_name(field.name).scores)
    return [
        f
        for f in named
        if not f.holds_fractions and (f.few_values or f.holds_text) and f.has_labels
    ]


def _shares_classes(truth: Field, predicted: Field) -> bool:
    if not truth.has_labels:
        return False
    shared = len(truth.labels.keys() & predicted.labels.keys())
    return 2 * shared > min(len(truth.labels), len(predicted.labels))


def _suits(truth: Field, predictions: Sequence[Field]) -> bool:
    """Whether the predictions are of the same classes, or on the same scale."""
    if labels := _predicted_labels(predictions):
        whole = (f for f in labels if f.profile.numeric and len(f.labels) > 2)
        return any(_shares_classes(truth, f) for f in labels) or any(
            relations.tracks(truth, f) for f in whole
        )
    scores = all(read_name(field.name).scores for field in predictions)
    classes = truth.few_values and not truth.holds_fractions
    if classes and (
        scores or len(truth.labels) == 2 or all(f.profile.within_unit for f in predictions)
    ):
        return True
    return not predictions or any(relations.tracks(truth, field) for field in predictions)


def _predicts(predicted: Field, truth: Field) -> bool:
    """Whether the prediction does clearly better on this column than chance would."""
    if _predicted_labels([predicted]) and _shares_classes(truth, predicted):
        return relations.labels_agree(truth, predicted)
    return relations.tracks(truth, predicted, closely=True)


def _class_columns(sheet: Sheet, field: Field) -> list[dict[Key, Field]]:
    """The groups of columns that are named after all of this column's labels."""
    if field.holds_fractions or not field.has_labels:
        return []
    try:
        names = ClassNames({key: texts[0] for key, texts in field.labels.items()})
        groups = find_class_columns(sheet, names).values()
    except InputError:
        return []
    return [{key: sheet.field(at) for key, at in g.items()} for g in groups if len(g) > 1]


def _restates_scores(sheet: Sheet, field: Field, predictions: Sequence[Field]) -> bool:
    """Whether a weakly named column is a cut of a score, its likeliest class or its confidence."""
    if _by_name(field, predictions) != Support.WEAK_NAME or _predicted_labels(predictions):
        return False
    if groups := _class_columns(sheet, field):
        return any(_is_exactly_likeliest(field, group) for group in groups)
    if field.holds_fractions or not field.few_values:
        return False
    for scores in (other for other in predictions if other.holds_fractions):
        if relations.label_above_cut(field, scores) is not None:
            return True
        named = read_name(scores.name).scores and (len(field.labels) <= 2 or field.holds_text)
        if named and relations.could_be_confidence(scores, len(field.labels)):
            return True
    return False


def _is_exactly_likeliest(field: Field, group: dict[Key, Field]) -> bool:
    if len(group) == 2:
        return relations.label_above_cut(field, next(iter(group.values()))) is not None
    return relations.is_likeliest(field, group)


def _by_place(
    sheet: Sheet, others: Sequence[Field], predictions: Sequence[Field], own: Sequence[Field]
) -> Iterator[tuple[Field, Support]]:
    """The column where a known producer puts the truth, or the only one that could be it."""
    header = [name_key(name) for name in sheet.table.header]
    anchors = {at for at, name in enumerate(header) if name in TRUTH_STANDS_BEFORE}
    anchors -= {at for at in anchors if header[at] == "label" and sheet.field(at) not in own}
    for field in others:
        if field.place.position + 1 in anchors and any(_predicts(p, field) for p in predictions):
            yield field, Support.PLACE
    unnamed = [f for f in others if not (looks_like_id(f.name) or read_name(f.name).qualified)]
    rest = [f for f in unnamed if not (f.preview.like_keys and len(f.preview.cells) > 3)]
    for field in rest[:_COLUMNS_TO_TRY]:
        if field.preview.fractional or sum(not f.preview.fractional for f in rest) > 1:
            continue
        groups = _class_columns(sheet, field)
        only = {*rest} <= {field, *(f for group in groups for f in group.values())}
        labels = [f for f in _predicted_labels(predictions) if _shares_classes(field, f)]
        if only and (
            any(_predicts(f, field) for f in labels) or _named_after(groups, field, labels)
        ):
            yield field, Support.PLACE


def _named_after(groups: list[dict[Key, Field]], field: Field, labels: Sequence[Field]) -> bool:
    """With no predicted label, class columns vouch for a column that is not merely their top."""
    telling = len(field.labels) > 2 or field.holds_text
    return telling and not labels and any(not _is_exactly_likeliest(field, g) for g in groups)


def _by_error_column(others: Sequence[Field], predictions: Sequence[Field]) -> Iterator[Field]:
    tests = {"error": relations.is_error_of, "correct": relations.marks_agreement}
    plain = [f for f in predictions if not read_name(f.name).kinds & {*tests, "bound"}][:5]
    candidates = [f for f in others if not read_name(f.name).kinds & {*tests, "bound"}]
    for kind, test in tests.items():
        marks = [f for f in (*others, *predictions) if kind in read_name(f.name).kinds][:5]
        for field in candidates[:_COLUMNS_TO_TRY] if marks else ():
            if any(test(mark, field, predicted) for mark in marks for predicted in plain):
                yield field


def _without_twins(rivals: list[Field], predictions: Sequence[Field]) -> list[Field]:
    """Of columns that say the same, the one that is spelt as the predictions are."""
    labels = _predicted_labels(predictions) if len(rivals) > 1 else []

    def standing(field: Field) -> tuple[bool, bool]:
        shares = any(_shares_classes(field, predicted) for predicted in labels)
        return not shares, "twin" in read_name(field.name).kinds

    kept: list[Field] = []
    for field in sorted(rivals, key=standing):
        if not any(_say_the_same(field, other) for other in kept):
            kept.append(field)
    return kept


def _say_the_same(field: Field, other: Field) -> bool:
    if not field.evidence.count(differences, field.place, other.place):
        return True
    # Two columns of the same classes that are one to one but differ are each other's opposite.
    recoded = field.profile.numeric != other.profile.numeric
    return recoded and relations.are_twins(field, other)


def _its_prediction(truth: Field, predictions: Sequence[Field], flagged: bool) -> list[str]:
    """Once a flag names the truth, every other column of numbers would count as a model."""
    stem = read_name(truth.name).stem
    own = [f for f in predictions if read_name(f.name).stem == stem] or predictions
    return ["--y-pred", own[0].name] if len(own) == 1 and not flagged else []

"""A predicted label and the score behind it are one model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.reading.checks.pairing import differing_rows
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames
from evalkit.reading.infer.column_names import OWN_LABELS, read_name
from evalkit.reading.infer.model_columns import is_of_true_class
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Model
from evalkit.tables.labels import ONE, evident_pair


def join_labels_and_scores(
    roles: TableRoles, models: list[Model], classes: ClassNames
) -> list[Model]:
    """Complete each of the models found so far with the label or the score that it lacks."""
    if len(roles.free) < 2:
        return models
    for label in predicted_labels(roles, classes, models):
        if any(model.single == label.place and model.by_class for model in models):
            continue
        whole = _with_class_columns(roles, label, models)
        if whole := whole or _with_score(roles, label, models, classes):
            models = _in_place_of_parts(whole, models)
    return models


def _with_class_columns(roles: TableRoles, label: Field, models: Sequence[Model]) -> Model | None:
    """The model in class columns whose decisions the label holds."""
    lacking = [model for model in models if model.by_class and model.single is None]
    for model in lacking:
        named_alike = read_name(label.name).stem <= read_name(model.name).stem
        by_class = {key: roles.field(place.position) for key, place in model.by_class.items()}
        if (named_alike or len(lacking) == 1) and relations.is_decided_by(label, by_class):
            return replace(model, single=label.place)
    return None


def _with_score(
    roles: TableRoles, label: Field, models: Sequence[Model], classes: ClassNames
) -> Model | None:
    """The label as one model with a lone column of scores or confidences."""
    whole = (m for m in models if m.label_beside_score or m.by_class.keys() - {ONE})
    taken = {label.place, *(place for model in whole for place in model.places)}
    free = (field for field in map(roles.field, roles.free) if field.place not in taken)
    scores = [field for field in free if _may_be_score_of(label, field)]
    # Of `lr_prob` and `prob`, `lr_pred` goes with the one that is named like it.
    stem, found = read_name(label.name).stem, {model.places[0] for model in models}
    scores.sort(key=lambda field: (read_name(field.name).stem != stem, field.place not in found))
    for field in scores[: relations.COLUMNS_TO_TRY]:
        if _names_agree(label, field, classes):
            pair = as_label_with_score(label, field, classes, read_name(field.name).stem == stem)
        else:
            pair = _as_exact_cut(label, field)
        if pair:
            return pair
    return None


def _as_exact_cut(label: Field, scores: Field) -> Model | None:
    """A `risk_score` may be a feature, but it is the model's if the label is a cut of it."""
    if label.profile.rows < relations.ROWS_TO_PROVE or not scores.holds_fractions:
        return None
    above = relations.label_above_cut(label, scores)
    return None if above is None else Model(label.name, label.place, {above: scores.place})


def _in_place_of_parts(whole: Model, models: list[Model]) -> list[Model]:
    """Put a joined model in place of the models that it is made of, if there are any."""
    parts = [model for model in models if {*model.places} <= {*whole.places}]
    if not parts:
        return models
    return [whole if model is parts[0] else model for model in models if model not in parts[1:]]


def predicted_labels(
    roles: TableRoles, classes: ClassNames, models: Sequence[Model] = ()
) -> Iterator[Field]:
    """The columns that are named as predicted labels, or are models and hold classes.

    `label` is one, unless it is a copy of the truth.
    """
    singles = {model.single for model in models}
    for field in map(roles.field, roles.free):
        name, bare = read_name(field.name), field.name.casefold() in OWN_LABELS
        if name.qualified or not (bare or name.kind == "prediction" or field.place in singles):
            continue
        if field.holds_fractions or (bare and _is_copy(field, classes.truth)):
            continue
        if field.has_labels and (not name.scores or classes.are_in(field)):
            yield field


def _is_copy(field: Field, truth: Field | None) -> bool:
    if truth is None or truth.place.table != field.place.table:
        return False
    return not field.evidence.count(differing_rows, field.place, truth.place)


def _may_be_score_of(label: Field, scores: Field) -> bool:
    """Of two columns that are named after different methods, neither belongs to the other."""
    name, own = read_name(scores.name), read_name(label.name)
    if not name.predicts or name.qualified or is_of_true_class(scores):
        return False
    return not (name.names_method and own.names_method and name.stem.isdisjoint(own.stem))


def _names_agree(label: Field, scores: Field, classes: ClassNames) -> bool:
    """Whether the score's name has no subject beyond the label's or a class's.

    Beside a label whose name has no subject, a probability may be called anything.
    """
    name, own = read_name(scores.name), read_name(label.name).stem
    subjects = [*classes.shown.values()] if len(classes.keys) <= 2 else []
    known = own.union(*(read_name(subject).stem for subject in subjects))
    return name.stem <= known or (name.kind == "probability" and not own)


def as_label_with_score(
    label: Field, scores: Field, classes: ClassNames, vouched: bool = False
) -> Model | None:
    """The two as one model, if the label is one cut of the score or the score its confidence.

    Where their names or flags have `vouched` for the pair, the label need only follow the score.
    """
    if not scores.holds_numbers or not (scores.profile.has_fractions or scores.profile.high > 2):
        return None
    keys = {*classes.keys, *label.labels}
    confident = relations.could_be_confidence(scores, len(classes.keys))
    as_confidence = Model(label.name, label.place, confidence=scores.place)
    if len(keys) > 2:
        # A label in another vocabulary is refused later, where its confidence would mislead.
        return as_confidence if confident and scores.profile.low < scores.profile.high else None
    above, evident = relations.label_above_cut(label, scores), evident_pair(keys)
    if len(label.labels) == 1 and not confident:
        # No score reached the cut, so the scores are those of the class that was never predicted.
        unseen = next(iter(keys - label.labels.keys()), None)
        above = unseen if scores.profile.within_unit and scores.profile.high < 0.5 else None
        # If that makes them the negative class's scores, the cut may instead have been so low that
        # every row passed it. The truth shows which.
        if evident and above == evident[0] and classes.truth:
            above = relations.favoured_class(classes.truth, scores) or above
    # A confidence that is always higher for the common class looks like a score of the negative
    # class, and is more likely than one.
    if confident and (above is None or (evident and above == evident[0])):
        return as_confidence
    if above is None and relations.is_confidence_in(scores, label):
        return as_confidence
    if above is None and vouched and read_name(scores.name).scores:
        above = relations.favoured_class(label, scores, at_least=0.5)
    return None if above is None else Model(label.name, label.place, {above: scores.place})


def with_confidence(roles: TableRoles, models: Sequence[Model], classes: ClassNames) -> list[Model]:
    """A score that a flag names may still be the confidence of a label beside it."""
    return [_as_confidence(roles, model, classes) or model for model in models]


def _as_confidence(roles: TableRoles, model: Model, classes: ClassNames) -> Model | None:
    if model.single is None or model.label_beside_score:
        return None
    scores = roles.field(model.single.position)
    if not read_name(scores.name).predicts or not scores.holds_fractions:
        return None
    for label in predicted_labels(roles, classes):
        agree = _may_be_score_of(label, scores) and _names_agree(label, scores, classes)
        pair = as_label_with_score(label, scores, classes) if agree else None
        if pair and pair.confidence:
            return replace(pair, name=model.name)
    return None

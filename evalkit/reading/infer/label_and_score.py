"""A predicted label and the score behind it are one model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.reading.checks.pairing import differences
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.sheets import Sheet
from evalkit.schema import Model
from evalkit.tables.labels import ONE, evident_pair

_COLUMNS_TO_TRY = 100


def join_labels_and_scores(sheet: Sheet, models: list[Model], classes: ClassNames) -> list[Model]:
    """Complete each of the models found so far with the label or the score that it lacks."""
    scores = [
        field
        for field in map(sheet.field, sheet.free)
        if (name := read_name(field.name)).predicts and not name.qualified
        if not any(
            field.place in model.by_class.values()
            for model in models
            if model.by_class.keys() - {ONE}
        )
    ][:_COLUMNS_TO_TRY]
    for label in _labels(sheet, classes) if len(sheet.free) > 1 else ():
        lacking = [model for model in models if len(model.by_class) > 0 and model.single is None]
        own = next((m for m in lacking if _decides(label, m, sheet, alone=len(lacking) == 1)), None)
        if own:
            models = _with(models, replace(own, single=label.place))
            continue
        if any(model.single == label.place and model.by_class for model in models):
            continue
        taken = {
            place for model in models if model.single and model.places[1:] for place in model.places
        }
        named = [
            f
            for f in scores
            if f != label and f.place not in taken and _names_agree(label, f, classes)
        ]
        # Of `lr_prob` and `prob`, `lr_pred` goes with the one that is named like it.
        named.sort(key=lambda field: read_name(field.name).stem != read_name(label.name).stem)
        if pair := next(filter(None, (paired(label, field, classes) for field in named)), None):
            models = _with(models, pair)
    return models


def _with(models: list[Model], whole: Model) -> list[Model]:
    """Put a whole model in the place of its parts. Without any of them, nothing changes."""
    parts = [model for model in models if {*model.places} <= {*whole.places}]
    return (
        [whole if m is parts[0] else m for m in models if m not in parts[1:]] if parts else models
    )


def _labels(sheet: Sheet, classes: ClassNames) -> Iterator[Field]:
    """The columns named as predicted labels. `label` is one, unless it is a copy of the truth."""
    for field in map(sheet.field, sheet.free):
        name = read_name(field.name)
        bare = field.name.casefold() in ("label", "response")
        if (bare or name.kind == "prediction") and not name.qualified:
            own_truth = classes.truth and classes.truth.place.table == sheet.number
            truth = [classes.truth.place] if bare and classes.truth and own_truth else []
            copy = any(not sheet.evidence.count(differences, field.place, t) for t in truth)
            if not (field.holds_fractions or copy) and field.has_labels:
                yield field


def _names_agree(label: Field, scores: Field, classes: ClassNames) -> bool:
    """A probability may have any other words in its name. A mere `score` may not."""
    name, own = read_name(scores.name), read_name(label.name).stem
    known = own.union(
        *(read_name(text).stem for text in classes.shown.values() if len(classes.keys) <= 2)
    )
    known |= read_name(classes.truth.name).stem if classes.truth else set()
    return name.stem <= known or (name.kind == "probability" and not own)


def _decides(label: Field, model: Model, sheet: Sheet, alone: bool) -> bool:
    """Whether the label is one cut of a model's class columns, or their likeliest class."""
    by_class = {key: sheet.field(place.position) for key, place in model.by_class.items()}
    if not (alone or read_name(label.name).stem <= read_name(model.name).stem):
        return False
    if len(by_class) > 2:
        return relations.is_likeliest(label, by_class)
    key, scores = next(iter(by_class.items()))
    if len(label.labels) == 1:
        return label.labels.keys() <= by_class.keys()
    above = relations.label_above_cut(label, scores)
    return above == key and (len(by_class) == 1 or label.labels.keys() == by_class.keys())


def paired(label: Field, scores: Field, classes: ClassNames) -> Model | None:
    """The two as one model, if the label is one cut of the score or the score its confidence."""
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
    # A model that is always surer of the common class only seems to be cut the wrong way round.
    if confident and (above is None or (evident and above == evident[0])):
        return as_confidence
    return None if above is None else Model(label.name, label.place, {above: scores.place})


def with_confidence(sheet: Sheet, models: Sequence[Model], classes: ClassNames) -> list[Model]:
    """A score that a flag names may still be the confidence of a label beside it."""

    def completed(model: Model) -> Model:
        if model.single is None or model.by_class or model.confidence:
            return model
        scores = sheet.field(model.single.position)
        if not (
            scores.holds_fractions and relations.could_be_confidence(scores, len(classes.keys))
        ):
            return model
        for label in _labels(sheet, classes):
            pair = paired(label, scores, classes) if _names_agree(label, scores, classes) else None
            if pair and pair.confidence and read_name(scores.name).predicts:
                return replace(pair, name=model.name)
        return model

    return [completed(model) for model in models]

"""Beside a guessed truth, find the models by their names. Any other column may be a feature."""

from collections.abc import Callable, Iterable, Sequence

from evalkit.errors import InputError, listed, quoted
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames, fields_sum_to_one
from evalkit.reading.infer.conventions import ALGORITHMS, SIDE_OUTPUT, names_prediction, read_name
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Model
from evalkit.tables.labels import evident_pair, in_order
from evalkit.tables.names import name_key


def named_predictions(truth: Field, free: Sequence[Field]) -> list[Field]:
    """The columns whose names make them predictions of this truth."""
    stem = read_name(truth.name).stem
    header = [truth.name, *(field.name for field in free)]
    named = [field for field in free if names_prediction(field.name, header)]
    # `pred_std` is no prediction, but `pred_time` is one of `actual_time`.
    named = [f for f in named if not read_name(f.name).qualified or _stem(f) <= stem]
    # `predicted_wind` belongs to `actual_wind`, and not to `actual_temp`.
    other_truths = {_stem(f) for f in free if read_name(f.name).kind == "truth" and _stem(f) - stem}
    named = [f for f in named if not any(other <= _stem(f) for other in other_truths)]
    # `credit_score` is likely a feature, unlike `p_benign` and `p_malignant`, which sum to 1.
    doubtful = [f for f in named if _is_mere_score(f) and not _stem(f) <= stem]
    shares = [f for f in doubtful if f.holds_fractions and f.profile.within_unit]
    if len(shares) > 1 and fields_sum_to_one(shares):
        doubtful = [f for f in doubtful if f not in shares]
    taken = {*named} - {*doubtful}
    return [f for f in free if f in taken or (taken and _is_algorithm(f, truth))]


def _is_algorithm(field: Field, truth: Field) -> bool:
    """`ARIMA` beside `LSTM_Predicted` is a model too, unlike `Open` beside `Predicted_Close`."""
    name = read_name(field.name)
    if name.kinds or not any(map(ALGORITHMS.fullmatch, name.stem)):
        return False
    return field.place.table == truth.place.table and relations.beats_chance(field, truth)


def named_models(
    roles: TableRoles, truth: Field, named: list[Field], classes: ClassNames | None
) -> list[Model]:
    """The models among the named columns."""
    if classes and (model := _in_unnamed_class_columns(roles, truth, named, classes)):
        return [model]
    named = main_outputs(truth, named)
    if classes is None:
        named = _prefer(named, lambda f: f.holds_numbers)
    else:
        named = _prefer(named, lambda f: f.holds_numbers or classes.are_in(f.preview))
    if classes is None or len(classes.keys) > 2:
        # One score a row cannot choose among several classes.
        named = _prefer(named, lambda f: not _is_score_alone(f))
    if classes and len(classes.keys) > 2 and not classes.numbered:
        named = _prefer(named, lambda f: classes.are_in(f.preview))
    if classes:
        _refuse_lone_confidence(named, classes)
        _refuse_shifted_labels(truth, named)
    if classes and len(named) == 1 and (model := _of_negative_class(truth, named[0], classes)):
        return [model]
    return [roles.model(field.place.position) for field in named]


def main_outputs(truth: Field, named: list[Field]) -> list[Field]:
    """Leave out what a model writes besides its prediction."""
    named = _prefer(named, lambda f: not SIDE_OUTPUT.fullmatch(name_key(f.name)))
    named = _prefer(named, lambda f: not _is_rest_of_another(f, named))
    named = _prefer(named, lambda f: not is_of_true_class(f))
    named = _prefer(named, lambda f: f.preview.wordy == truth.preview.wordy or f.holds_fractions)
    named = _prefer(named, lambda f: "twin" not in read_name(f.name).kinds)
    if not truth.few_values or truth.holds_fractions:
        named = _prefer(named, lambda f: truth.profile.numeric and relations.tracks(truth, f))
    return _one_score_a_model(named)


def is_of_true_class(field: Field) -> bool:
    """`prob_true_class` was worked out from the truth, so it is no prediction."""
    name = read_name(field.name)
    return name.scores and "truth" in name.kinds


def is_negated(field: Field) -> bool:
    return "negative" in read_name(field.name).kinds


def _is_rest_of_another(field: Field, named: Sequence[Field]) -> bool:
    """`prob_neg` is what `prob_pos` leaves, but `prob_no_age` is a model of its own."""
    others = (f for f in named[: relations.COLUMNS_TO_TRY] if not is_negated(f))
    pairs = ([field, other] for other in others if other.holds_fractions)
    return is_negated(field) and field.holds_fractions and any(map(fields_sum_to_one, pairs))


def _prefer(fields: list[Field], test: Callable[[Field], bool]) -> list[Field]:
    """Those that pass, or all if none does."""
    return [*filter(test, fields)] or fields if len(fields) > 1 else fields


def _stem(field: Field) -> frozenset[str]:
    return read_name(field.name).stem


def _is_mere_score(field: Field) -> bool:
    """`prediction_score` and `oof_score` are surely a model's, and a mere `score` is not."""
    name = read_name(field.name)
    return name.kind == "score" and "prediction" not in name.kinds


def _is_score_alone(field: Field) -> bool:
    return read_name(field.name).scores and (_is_mere_score(field) or field.profile.within_unit)


def _one_score_a_model(named: list[Field]) -> list[Field]:
    """Of `prob`, `logit` and `confidence`, which say the same, keep the one that serves best."""

    def standing(field: Field) -> int:
        if "confidence" in read_name(field.name).kinds:
            return 2
        return (1 if field.profile.within_unit else 3) if _is_mere_score(field) else 0

    scores = [field for field in named if field.holds_fractions]
    best: dict[frozenset[str], int] = {}
    for field in sorted(scores, key=standing):
        best.setdefault(_stem(field), standing(field))
    return [f for f in named if not f.holds_fractions or standing(f) == best[_stem(f)]]


def _refuse_lone_confidence(named: Iterable[Field], classes: ClassNames) -> None:
    if any(map(relations.holds_labels, named)):
        return
    for field in named:
        called_so = "confidence" in read_name(field.name).kinds
        if called_so and relations.could_be_confidence(field, len(classes.keys)):
            raise InputError(
                f"{field.where} seems to be the confidence in a predicted label, but no column is "
                "named as that label. Name it with --y-pred, and the confidence with --proba.",
                [["--y-pred", "COLUMN", "--proba", field.name]],
            )


def _refuse_shifted_labels(truth: Field, named: Iterable[Field]) -> None:
    """An argmax counts from 0, where the truth may count from 1."""
    from_one = {*range(1, len(truth.labels) + 1)} if truth.has_labels else set()
    for field in filter(relations.holds_labels, named):
        from_zero = 0 in field.labels and field.labels.keys() <= {*range(len(from_one))}
        if from_zero and len(from_one) > 1 and truth.labels.keys() == from_one:
            raise InputError(
                f"{field.where} counts its classes from 0, and {quoted(truth.name)} from 1. "
                "Number them alike."
            )


def _of_negative_class(truth: Field, scores: Field, classes: ClassNames) -> Model | None:
    """`prob_not_fraud` is that of class 0, but `prob_no_show` may well be that of class 1."""
    pair, name = evident_pair(classes.keys), read_name(scores.name)
    negated = "negative" in name.kinds - read_name(truth.name).kinds
    if not (pair and negated and name.scores and scores.holds_fractions):
        return None
    if (favoured := relations.favoured_class(truth, scores)) is None:
        raise InputError(
            f"{scores.where} may score either of {listed(classes.shown.values())}. Name the "
            f"column after its class, as in {quoted(f'prob_{classes.shown[pair[0]]}')}."
        )
    return Model(scores.name, by_class={favoured: scores.place})


def _in_unnamed_class_columns(
    roles: TableRoles, truth: Field, named: Sequence[Field], classes: ClassNames
) -> Model | None:
    """Columns such as prob_cat and prob_dog, where the truth calls the classes 0 and 1.

    The predicted label shows which column is whose. Without one, the order or the names of two
    columns may say so, if the truth bears that out. Others are refused.
    """
    shares = [field for field in named if field.holds_fractions and field.profile.within_unit]
    if not len(shares) == len(classes.keys) > 1:
        return None
    if not fields_sum_to_one(shares):
        return None
    keys = in_order(classes.keys)
    for label in filter(relations.holds_labels, named):
        for order in (keys, keys[::-1]):
            by_class = dict(zip(order, shares, strict=True))
            if len(label.labels) >= len(keys) - 1 and relations.is_decided_by(label, by_class):
                places = {key: field.place for key, field in by_class.items()}
                return Model(label.name, label.place, places)
    if len(keys) == 2:
        pair = evident_pair(keys)
        by_name = bool(pair) and sum(map(is_negated, shares)) == 1
        first, last = shares[::-1] if by_name and is_negated(shares[1]) else shares
        (low, high), favoured = pair or keys, relations.favoured_class(truth, last)
        if favoured == high or (by_name and favoured is None):
            return Model(last.name, by_class={low: first.place, high: last.place})
    names = [field.name for field in shares]
    raise InputError(
        f"{roles.table.name}: {listed(names)} sum to 1, but are not named after the classes "
        f"({listed(classes.shown[key] for key in keys)}). Name them with --proba, and the class of "
        "each with --labels.",
        [["--proba", ",".join(names), "--labels", ",".join(["CLASS"] * len(keys))]],
    )

"""Choose the columns that hold predictions, say why the others do not, and doubt a close call.

The choice rests on the truth's values and never on its name, nor on how it was found.
"""

from collections.abc import Callable, Iterator, Sequence

from evalkit.doubts import Doubt
from evalkit.errors import listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.class_columns import ClassNames, fields_sum_to_one
from evalkit.reading.infer.column_names import (
    EARLIER,
    SIDE_OUTPUT,
    SPREADS,
    names_prediction,
    read_name,
)
from evalkit.reading.infer.non_models import derived_from, describes_rows, is_copy_of_truth
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Model
from evalkit.tables.labels import evident_pair
from evalkit.tables.names import name_key
from evalkit.tables.views import is_item_of_list

NOT_PROBABILITIES = "amounts or counts, beside probabilities or labels"
OFF_SCALE = "not on the truth's scale"
NO_VALUES = "holds no numbers and none of the truth's classes"
EMPTY = "is empty"
_SAME_SCORE = "another form of a model's score"
NOT_NAMED = "not named as a prediction"
ABOUT_A_PREDICTION = "named as a figure about a prediction, such as its spread, rank or lag"
LIKE_A_MODEL = "not named as a prediction, as the models are"
BY_FORM = (NOT_PROBABILITIES, OFF_SCALE, EMPTY, LIKE_A_MODEL)
"""A broken model could be left out for one of these reasons, so a gate must not pass over it."""

_FIGURES = {"dev", "deviation", "width", "size", "latency", "duration", "ms", "cost"}
"""Beside a word for a model, these name something about it."""

Test = Callable[[Field], object]


class Shortlist:
    """The columns that may still be predictions, and the reason against each of the rest."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = list(fields)
        self.left_out: dict[Field, str] = {}

    def drop(self, test: Test, why: str) -> None:
        self.explain(lambda field: why if test(field) else None)

    def drop_unless_all(self, test: Test, why: str) -> None:
        if len(self.fields) > 1 and not all(map(test, self.fields)):
            self.drop(test, why)

    def explain(self, reason: Callable[[Field], str | None]) -> None:
        self.left_out |= {field: why for field in self.fields if (why := reason(field))}
        self.fields = [field for field in self.fields if field not in self.left_out]


def choose_columns(
    fields: Sequence[Field], truth: Field, classes: ClassNames | None, ranks: bool = False
) -> Shortlist:
    """With `ranks`, the predictions only order the rows, so any scale will do."""
    named = named_predictions(fields, truth, classes)
    shortlist = Shortlist(fields)
    if named:
        _keep_named_and_their_like(shortlist, named, truth, classes)
    shortlist.explain(describes_rows)
    shortlist.explain(lambda field: derived_from(field, truth, shortlist.fields))
    shortlist.drop_unless_all(lambda f: not f.profile.numbers + f.profile.words, EMPTY)
    if named:
        shortlist.drop_unless_all(lambda f: not _has_values(f, classes), NO_VALUES)
    else:
        shortlist.drop(lambda f: not _has_values(f, classes), NO_VALUES)
    shortlist.drop_unless_all(lambda f: is_copy_of_truth(f, truth), "a copy of the truth")
    shortlist.drop_unless_all(lambda f: _is_another_truth(f, truth), "named or filled as a truth")
    _drop_side_outputs(shortlist, truth)
    if ranks:
        return shortlist
    if classes and (shares := class_shares(shortlist.fields, classes)):
        shortlist.drop(
            lambda f: f not in shares and relations.is_largest_of(f, shares), _SAME_SCORE
        )
        shortlist.drop(lambda f: f not in shares and not classes.are_in(f), NOT_PROBABILITIES)
    elif _has_two_classes(truth, classes):
        _keep_probabilities_and_labels(shortlist, truth, classes, named)
    elif classes and not classes.numbered:
        shortlist.drop_unless_all(lambda f: not classes.are_in(f), "holds none of the classes")
    else:
        _keep_on_scale(shortlist, truth)
    return shortlist


def named_predictions(
    fields: Sequence[Field], truth: Field, classes: ClassNames | None
) -> list[Field]:
    """The columns whose names make them predictions of this truth."""
    header = [field.name for field in fields]
    named = [field for field in fields if names_prediction(field.name, header)]
    named = [field for field in named if not _is_of_another_truth(field, named, fields, truth)]
    # `pred_std` is no prediction, but `pred_time` may be the only one.
    plain = [field for field in named if not read_name(field.name).qualified]
    if plain:
        named = [f for f in named if f in plain or _is_model_despite_qualifier(f, plain, truth)]
    else:
        named = [field for field in named if relations.beats_chance(field, truth)]
    shares = _possible_shares([field for field in named if _is_score_alone(field)])
    if len(shares) < 2 or not fields_sum_to_one(shares):
        shares = []
    if not _has_two_classes(truth, classes):
        # One score a row cannot choose among several classes, nor stand for an amount.
        return [f for f in named if f in shares or not _is_score_alone(f)]
    # `credit_score` is likely a feature, unless it is the one column that tells the classes apart.
    sure = [f for f in named if f in shares or not (_is_mere_score(f) and _stem(f))]
    return sure or [f for f in named if relations.holds_probabilities(f) and _separates(f, truth)]


def is_further_model(field: Field, truth: Field, classes: ClassNames | None) -> bool:
    """Whether a column that is named after a method holds what a prediction would."""
    name = read_name(field.name)
    if not name.names_method or name.qualified or not _has_values(field, classes):
        return False
    if not field.holds_fractions:
        unjoined = not relations.in_one_table(field, truth)
        return field.holds_text or unjoined or relations.beats_chance(field, truth)
    # A setting, such as a learning rate called `lr`, is the same in every row.
    if field.profile.low == field.profile.high:
        return False
    if _has_two_classes(truth, classes):
        return relations.holds_probabilities(field) or _separates(field, truth)
    return relations.tracks(truth, field)


def class_shares(fields: Sequence[Field], classes: ClassNames) -> list[Field]:
    """The columns of probabilities, if there is one for each class and they sum to 1."""
    shares = _possible_shares(fields)
    # Of two models, one may have been turned upside down.
    if len(shares) == 2 and all(_is_only_a_method(field) for field in shares):
        return []
    return shares if len(shares) >= len(classes.keys) > 1 and fields_sum_to_one(shares) else []


def _possible_shares(fields: Sequence[Field]) -> list[Field]:
    """The columns of probabilities, less the confidence that may stand beside a list of them."""
    shares = [field for field in fields if relations.holds_probabilities(field)]
    items = [field for field in shares if is_item_of_list(field.table, field.place.position)]
    return [f for f in shares if f in items or not (items and relations.is_largest_of(f, items))]


def _is_only_a_method(field: Field) -> bool:
    """Whether a name says which model a column is of, and leaves no word for a class."""
    name = read_name(field.name)
    return name.names_method and len(name.stem) == 1 and not any(map(str.isdigit, name.stem))


def is_negated(field: Field) -> bool:
    return "negative" in read_name(field.name).kinds


def is_of_true_class(field: Field) -> bool:
    """Whether a column, such as `prob_true_class`, is a score that was picked by the truth."""
    name = read_name(field.name)
    return name.scores and "truth" in name.kinds


def _is_model_despite_qualifier(field: Field, models: Sequence[Field], truth: Field) -> bool:
    """`oof_rank_blend` says how a model was made, but `rf_pred_rank` is about `rf_pred`."""
    name = read_name(field.name)
    if "correct" in name.kinds or not relations.beats_chance(field, truth):
        return False
    if name.only_qualifies and ("bound" in name.kinds or name.stem & EARLIER):
        return name.names_method and "bound" not in name.kinds
    own = [_stem(model) for model in models if _stem(model) <= name.stem]
    if any(own) or (own and not name.names_method):
        return False
    if relations.holds_labels(truth) and field.holds_fractions and name.stem & {*SPREADS.split()}:
        return False
    bounded = (relations.is_bound_of(field, m) for m in models[: relations.COLUMNS_TO_TRY])
    return "bound" not in name.kinds or not any(bounded)


def _say_which_model(named: Sequence[Field]) -> bool:
    """Whether the names say which model each is, as `rf_prob` does and `churn_prob` does not."""
    stems = {*map(_stem, named)}
    words = [*(field.name for field in named), *frozenset().union(*stems)]
    return len(stems) > 1 or any(read_name(word).names_method for word in words)


def _keep_named_and_their_like(
    shortlist: Shortlist, named: Sequence[Field], truth: Field, classes: ClassNames | None
) -> None:
    """Keep the columns that are named as predictions, and others that look like further models.

    `ARIMA` beside `LSTM_Predicted` is a model too, unlike `Open` beside `Predicted_Close`.
    """
    binary = _has_two_classes(truth, classes)
    further = [f for f in shortlist.fields if is_further_model(f, truth, classes)]
    scores = [f for f in shortlist.fields if _is_mere_score(f) and _stem(f) and binary]
    scores = [field for field in scores if relations.holds_probabilities(field)]
    several = all(map(_stem, named)) and _say_which_model([*named, *further, *scores])
    lined_up = len({*map(_stem, (*named, *further))}) > 1
    # Predictions that were appended after the truth leave the features before it.
    appended = all(truth.place.position < f.place.position for f in (*named, *further))
    only_scores = all(read_name(field.name).scores for field in named)

    def reason(field: Field) -> str | None:
        name = read_name(field.name)
        if field in named or field in further:
            return None
        # A score may be the confidence in a label of any name.
        holds_classes = classes and not classes.numbered and classes.are_in(field)
        if only_scores and holds_classes:
            return None
        if name.predicts and name.qualified:
            return ABOUT_A_PREDICTION
        if not several or name.qualified or name.kind in ("truth", "prediction"):
            return NOT_NAMED
        if why := describes_rows(field):
            return why
        before = (
            relations.in_one_table(field, truth) and field.place.position < truth.place.position
        )
        if appended and before:
            return "stands among the features"
        if binary and relations.holds_probabilities(field):
            return None if relations.rises_with(field, truth) else LIKE_A_MODEL
        alike = not binary and relations.tracks(truth, field, closely=True)
        # A column that stands among several models, and follows the truth closely, is one too.
        later = field.place.position > named[0].place.position
        if alike and lined_up and later and relations.follows_closely(field, truth):
            return None
        return LIKE_A_MODEL if alike or holds_classes else NOT_NAMED

    shortlist.explain(reason)


def _drop_side_outputs(shortlist: Shortlist, truth: Field) -> None:
    """Leave out what a model writes besides its prediction."""

    def others(field: Field) -> list[Field]:
        return [other for other in shortlist.fields[: relations.COLUMNS_TO_TRY] if other != field]

    def is_quantile_or_runner_up(field: Field) -> bool:
        if not SIDE_OUTPUT.fullmatch(key := name_key(field.name)):
            return False
        return "top" in key or any(relations.is_bound_of(field, f) for f in others(field))

    def is_rest_of_another(field: Field) -> bool:
        """`prob_neg` is what `prob_pos` leaves, but `prob_no_age` is a model of its own."""
        if not (is_negated(field) and field.holds_fractions):
            return False
        scores = (f for f in others(field) if f.holds_fractions and not is_negated(f))
        return any(fields_sum_to_one([field, other]) for other in scores)

    def is_aside(field: Field) -> bool:
        return read_name(field.name).only_qualifies and not relations.beats_chance(field, truth)

    def is_recoded(field: Field) -> bool:
        if not relations.holds_labels(field) or relations.shares_classes(truth, field):
            return False
        return any(relations.are_twins(field, other) for other in others(field))

    def counts_rows(field: Field) -> bool:
        unnamed = not read_name(field.name).predicts and field.holds_numbers
        return unnamed and relations.is_row_counter(field) and not relations.is_row_counter(truth)

    shortlist.drop_unless_all(counts_rows, "counts the rows")
    shortlist.drop_unless_all(is_quantile_or_runner_up, "a quantile or a second choice")
    shortlist.drop_unless_all(is_of_true_class, "the score of the true class")
    shortlist.drop_unless_all(is_aside, "named as a spread, an error or the like")
    if truth.few_values:
        shortlist.drop_unless_all(is_recoded, "another column's labels in other words")
    if len(shortlist.fields) != 2 or not fields_sum_to_one(shortlist.fields):
        shortlist.drop_unless_all(is_rest_of_another, "what another probability leaves")
    _keep_one_score_a_model(shortlist)


def _keep_one_score_a_model(shortlist: Shortlist) -> None:
    """Of `prob`, `logit` and `confidence`, which say the same, keep the one that serves best."""

    def standing(field: Field) -> int:
        if "confidence" in read_name(field.name).kinds:
            return 2
        return (1 if field.profile.within_unit else 3) if _is_mere_score(field) else 0

    scores = [f for f in shortlist.fields if read_name(f.name).predicts and f.holds_fractions]
    best: dict[frozenset[str], int] = {}
    for field in sorted(scores, key=standing):
        best.setdefault(_stem(field), standing(field))
    spare = {field for field in scores if standing(field) != best[_stem(field)]}
    shortlist.drop(spare.__contains__, _SAME_SCORE)


def _keep_probabilities_and_labels(
    shortlist: Shortlist, truth: Field, classes: ClassNames | None, named: Sequence[Field]
) -> None:
    def holds_labels(field: Field) -> bool:
        return field.profile.zero_or_one or bool(classes and classes.are_in(field))

    def is_amount(field: Field) -> bool:
        called_so = field in named or read_name(field.name).names_method
        return not (called_so or relations.holds_probabilities(field) or holds_labels(field))

    if any(map(relations.holds_probabilities, shortlist.fields)):
        shortlist.drop(is_amount, NOT_PROBABILITIES)
    elif any(map(holds_labels, shortlist.fields)):
        # Beside labels alone, raw scores are told from amounts by what they say of the classes.
        shortlist.drop(lambda f: is_amount(f) and not _separates(f, truth), NOT_PROBABILITIES)


def _keep_on_scale(shortlist: Shortlist, truth: Field) -> None:
    """Drop the columns that are not on the scale of a truth of amounts or of numbered classes."""
    if not truth.profile.numeric or len(shortlist.fields) < 2:
        return
    shortlist.drop_unless_all(lambda f: relations.is_off_scale(f, truth), OFF_SCALE)
    near = [f for f in shortlist.fields if relations.tracks(truth, f)]
    is_near = set(near)
    labelled = truth.few_values and any(relations.holds_labels(field) for field in near)

    def is_of_another_kind(field: Field) -> bool:
        if relations.holds_probabilities(field) and truth.profile.high > 1 and labelled:
            return not relations.tracks(truth, field, closely=True)
        if field in is_near or not near or not relations.in_one_table(field, truth):
            return False
        counts = field.profile.whole and not any(other.profile.whole for other in near)
        amounts = truth.profile.within_unit and not field.profile.within_unit
        name = read_name(field.name)
        if (counts or amounts) and not (name.predicts or name.names_method):
            return True
        return any(relations.is_copy_of(field, other) for other in near[:5])

    shortlist.drop_unless_all(is_of_another_kind, OFF_SCALE)


def _has_two_classes(truth: Field, classes: ClassNames | None) -> bool:
    if classes is not None:
        return len(classes.keys) <= 2
    return truth.few_values and evident_pair(truth.labels) is not None


def _has_values(field: Field, classes: ClassNames | None) -> bool:
    """Whether a column has numbers or classes, even if a model failed on most of its rows."""
    values = field.profile
    if values.numeric or (values.has_fractions and 10 * values.numbers >= values.words):
        return True
    return classes is not None and classes.are_in(field)


def _is_another_truth(field: Field, truth: Field) -> bool:
    """Whether a column is a truth too. In another file, only its name or its totals can tell."""
    name = read_name(field.name)
    if name.kind == "truth":
        return True
    if relations.in_one_table(field, truth) or name.predicts or name.names_method:
        return False
    return (name.kind == "weak truth" and not name.stem) or relations.has_same_values(field, truth)


def _is_of_another_truth(
    field: Field, named: Sequence[Field], fields: Sequence[Field], truth: Field
) -> bool:
    """`predicted_wind` belongs to a column `actual_wind` or `wind`, if that is not the truth."""

    def owners(prediction: Field) -> list[Field]:
        stem = _stem(prediction)
        alike = (f for f in fields if stem and _stem(f) and _stem(f) <= stem)
        found = (
            f for f in alike if not (read_name(f.name).predicts or read_name(f.name).qualified)
        )
        found = (f for f in found if not read_name(f.name).names_method)
        return [f for f in found if _is_like(f, truth) and not _is_copy_on_scale(f, truth)]

    if len(named) > relations.COLUMNS_TO_TRY or not (own := owners(field)):
        return False
    return any(read_name(f.name).kind == "truth" for f in own) or not all(map(owners, named))


def _is_copy_on_scale(field: Field, truth: Field) -> bool:
    """The prediction of a truth's logarithm is no prediction of that truth."""
    if not relations.is_copy_of(field, truth):
        return False
    return not field.holds_fractions or relations.tracks(truth, field, closely=True)


def _is_like(field: Field, truth: Field) -> bool:
    if read_name(field.name).kind == "truth":
        return not relations.are_twins(field, truth)
    if relations.holds_labels(truth):
        return relations.holds_labels(field) and relations.shares_classes(truth, field)
    return field.holds_numbers


def _separates(field: Field, truth: Field) -> bool:
    return field.holds_numbers and relations.favoured_class(truth, field) is not None


def _stem(field: Field) -> frozenset[str]:
    return read_name(field.name).stem


def _is_mere_score(field: Field) -> bool:
    """`prediction_score` and `oof_score` are surely a model's, and a mere `score` is not."""
    name = read_name(field.name)
    return name.kind == "score" and "prediction" not in name.kinds


def _is_score_alone(field: Field) -> bool:
    """Whether a column is named as a score, and not as the prediction of one."""
    name = read_name(field.name)
    return name.kind == "probability" or _is_mere_score(field)


def column_choice_notices(
    job: JobRoles, models: Sequence[Model], columns: Columns, gated: bool
) -> list[Notice]:
    told = [*_what_was_taken(job, models, columns)]
    if unnamed := not (columns.y_pred or columns.proba):
        told += _doubt_column_named_0(job, models)
    for roles in job.predictions if gated and unnamed else ():
        told += () if roles.table.given_models else _doubt_columns_left_out(roles, models)
    return told


def _what_was_taken(job: JobRoles, models: Sequence[Model], columns: Columns) -> Iterator[Notice]:
    """Wherever neither a flag nor the names y_true and y_pred said so."""
    inferred = [model for model in models if model.inferred]
    if names := dict.fromkeys(place.name for model in inferred for place in model.point_places):
        taken = "the predictions" if 1 in (len(names), len(inferred)) else "models"
        yield Notice(
            "inferred_models",
            f"Took {listed(names, 20)} as {taken}. Choose with {Flag('--y-pred')}.",
        )
    truth = job.truth[0].name
    evident = columns.y_true or columns.truth is not None or name_key(truth) == "y_true"
    parts = [] if evident else [f"{quoted(truth)} as the truth"]
    for model in models:
        first, last = (quoted(model.places[at].name) for at in (0, -1))
        if model.confidence:
            parts.append(f"{last} as the confidence in {first}")
        elif model.single and len(model.by_class) == 1 and not columns.proba:
            parts.append(f"{last} as the score behind {first}")
        elif parts and not (evident or model.inferred or columns.y_pred or columns.proba):
            parts.append(f"{listed((place.name for place in model.places), 4)} as a prediction")
    if parts:
        message = (
            f"Took {listed(dict.fromkeys(parts), 6, str)}. Choose with {Flag('--y-true')} and "
            f"{Flag('--y-pred')}."
        )
        yield Notice("inferred_columns", message)


def _doubt_column_named_0(job: JobRoles, models: Sequence[Model]) -> Iterator[Doubt]:
    lone = (model.places[0] for model in models if model.by_class and len(model.places) == 1)
    if place := next((place for place in lone if place.name == "0"), None):
        yield Doubt(
            "column_named_0",
            f"{job.field(place).where} may hold the positive class's score, under the name that "
            f"pandas gives any unnamed column ({Flag('--y-pred')}), or the probability of class 0 "
            f"({Flag('--proba')}).",
            [["--y-pred", "0"], ["--proba", "0"]],
        )


def _is_named_as_rival(field: Field, models: Sequence[Model]) -> bool:
    """`challenger` and `pred_std_scaler` may be models, unlike `rf_std` beside `rf`."""
    name = read_name(field.name)
    if not (name.names_method or (name.predicts and name.qualified)) or name.only_qualifies:
        return False
    stems = (read_name(place.name).stem for model in models for place in model.places)
    is_figure = name.kinds & {"error", "correct"} or name.stem & _FIGURES
    if is_figure or any(stem and stem <= name.stem for stem in stems):
        return False
    # A setting, such as a learning rate called `lr`, is the same in every row.
    return field.holds_fractions and field.profile.low < field.profile.high


def _doubt_columns_left_out(roles: TableRoles, models: Sequence[Model]) -> Iterator[Doubt]:
    """A model whose output is broken looks like a feature, and must not slip past a gate."""
    header, used = roles.table.header, roles.predicting(models)
    unused = {
        at: roles.left_out.get(at, NOT_NAMED) for at in {*roles.free, *roles.left_out} - {*used}
    }
    unsure = sorted(
        at
        for at, why in unused.items()
        if why in BY_FORM
        or (why in (NOT_NAMED, ABOUT_A_PREDICTION) and _is_named_as_rival(roles.field(at), models))
    )
    if not unsure:
        return
    names, ways_out = [header[at] for at in unsure], []
    if len(roles.evidence.tables) == 1 and all(len(model.places) == 1 for model in models):
        ways_out = [["--y-pred", ",".join(header[at] for at in sorted([*used, *unsure]))]]
    reasons = listed((f"{quoted(header[at])} ({unused[at]})" for at in unsure), 6, str)
    yield Doubt(
        "unsure_column",
        f"{roles.table.name}: the gate would not judge {reasons}. Pass over such columns with "
        f"{Flag('--ignore')}, or name all the models with {Flag('--y-pred')}.",
        [["--ignore", ",".join(names)], *ways_out],
    )

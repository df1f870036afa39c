"""Work out which class a score is of, where its name does not say or may mislead."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.by_position import is_positional_name
from evalkit.reading.infer.class_columns import ClassNames
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.model_columns import class_shares, is_negated
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Key, Model
from evalkit.tables.labels import all_numbers, evident_pair, in_order
from evalkit.tables.views import is_item_of_list


def in_unnamed_class_columns(
    fields: Sequence[Field], truth: Field, classes: ClassNames
) -> Model | None:
    """Columns such as prob_cat and prob_dog, where the truth calls the classes 0 and 1.

    The predicted label shows which column is whose. Without one, each column must clearly rise
    with a class of its own, or one of two be named as the negative. Others are refused.
    """
    if not (shares := class_shares(fields, classes)):
        return None
    keys = in_order(classes.keys)
    for label in (field for field in fields if field not in shares and classes.are_in(field)):
        if by_class := relations.classes_by_label(label, shares, keys):
            return _of_columns(label.name, by_class, label)
    comparable, pair = relations.in_one_table(truth, shares[0]), evident_pair(keys)
    order = relations.order_that_suits(truth, shares) if comparable else None
    if len(shares) == 2 and pair and sum(map(is_negated, shares)) == 1:
        by_name = [*pair] if is_negated(shares[0]) else [*pair][::-1]
        order = by_name if order in (None, by_name) else None
    # In a few rows, only the columns' own order is likely enough to be believed.
    if order and (
        (order == keys and len(keys) == 2)
        or truth.profile.rows >= relations.ROWS_TO_PROVE
        or any(map(is_negated, shares))
    ):
        by_class = dict(zip(order, shares, strict=True))
        return _of_columns(by_class[keys[-1]].name if len(keys) == 2 else "y_pred", by_class)
    names = [field.name for field in shares]
    raise InputError(
        f"{shares[0].table.name}: {listed(names)} sum to 1, but are not named after the classes "
        f"({listed(classes.shown[key] for key in keys)}). Name them with {Flag('--proba')} and "
        f"the class of each with {Flag('--labels')} or, if they are models, with "
        f"{Flag('--y-pred')}.",
        [["--proba", ",".join(names), "--labels", ",".join(["CLASS"] * len(names))]],
    )


def in_order_of_label(
    model: Model, fields: Sequence[Field], labels: Sequence[Field], classes: ClassNames
) -> Model:
    """Numbered class columns may be numbered by position, in an order that the label shows.

    Spark, for one, numbers the classes from the commonest down. `fields` are the class columns.
    """
    named = dict(zip(model.by_class, fields, strict=True))
    in_list = is_item_of_list(fields[0].table, fields[0].place.position)
    if len(named) < 2 or not (classes.numbered or in_list):
        return model
    if any(relations.is_decided_by(label, named) for label in labels):
        return model
    for label in labels:
        if by_class := relations.classes_by_label(label, fields, [*named]):
            return replace(model, by_class={key: field.place for key, field in by_class.items()})
    return model


def refuse_other_order(job: JobRoles, models: Sequence[Model]) -> None:
    """Lists and arrays name no classes, so their sorted order holds only if the truth agrees.

    The rows must be paired by now, as the truth may be in another file.
    """
    for model in (model for model in models if len(model.by_class) > 1 and not model.single):
        (truth,), named = job.truth, {key: job.field(at) for key, at in model.by_class.items()}
        first, numbered = next(iter(named.values())), all_numbers([*named])
        in_list = is_item_of_list(first.table, first.place.position)
        many_names = len(named) > 2 and not numbered
        if not (in_list or (many_names and is_positional_name(first.name))):
            continue
        if not many_names and len(named) > relations.COLUMNS_TO_TRY:
            continue
        if truth.profile.rows < relations.ROWS_TO_PROVE or relations.mostly_right(truth, named):
            continue
        order = relations.order_that_suits(truth, [*named.values()])
        if order and order != [*named] and {*order} == {*named}:
            raise _in_other_order(truth, named, [order, [*named]])
        if not order and many_names and relations.suits_another_order(truth, named):
            raise _in_other_order(truth, named, [])


def _in_other_order(
    truth: Field, named: Mapping[Key, Field], orders: Sequence[Sequence[Key]]
) -> InputError:
    fields = [*named.values()]
    return InputError(
        f"{fields[0].table.name}: the scores in {listed(field.name for field in fields)} seem to "
        "stand in another order than the classes. Give the class of each, in their order, with "
        f"{Flag('--labels')}.",
        [["--labels", ",".join(truth.labels[key][0] for key in keys)] for keys in orders],
    )


def as_negative_class_score(scores: Field, truth: Field, classes: ClassNames) -> Model | None:
    """`prob_not_fraud` is that of class 0, but `prob_no_show` may well be that of class 1."""
    pair = evident_pair(classes.keys)
    if not (pair and is_negated(scores) and read_name(scores.name).scores):
        return None
    if not scores.holds_fractions:
        return None
    if (favoured := relations.favoured_class(truth, scores)) is None:
        raise InputError(
            f"{scores.where} may score either of {listed(classes.shown.values())}. Name the "
            f"column after its class, as in {quoted(f'prob_{classes.shown.get(pair[0], 0)}')}."
        )
    return Model(scores.name, by_class={favoured: scores.place})


def _of_columns(name: str, by_class: Mapping[Key, Field], label: Field | None = None) -> Model:
    places = {key: field.place for key, field in by_class.items()}
    return Model(name, label.place if label else None, places)

"""Whether the columns of new rows mean what those of a recipe's fit did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.predictions import BINARY, ORDINAL
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.by_position import is_positional_name
from evalkit.reading.infer.class_columns import ClassNames
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.label_and_score import join_labels_and_scores, predicted_labels
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Key, Model
from evalkit.stats.shift import ROWS_TO_SHOW_SCALE
from evalkit.tables.arrays import Arrays, aligned_by_index, block_of, is_array
from evalkit.tables.labels import ONE, ZERO, label_key
from evalkit.tables.names import name_key
from evalkit.tables.source import Inputs, Source
from evalkit.tables.views import is_item_of_list

if TYPE_CHECKING:
    from evalkit.steps.recipe import Expectations

_BY_CHANCE = 1e-6


def dict_as_table(inputs: Inputs, expects: "Expectations") -> Inputs:
    """A dict of columns is read as a frame is, unless its keys are just the recipe's models."""
    if isinstance(inputs, Mapping):
        return _gathered(inputs, expects)
    given = inputs.origin if isinstance(inputs, Source) else None
    if not isinstance(given, Arrays) or given.frame is not None:
        return inputs
    # A bare array has its argument's name, and a dict's entry one such as y_pred['lr'].
    keys = {own[0]: key for key, own in given.models.items() if len(own) == 1 and own[0] != key}
    if len(keys) < len(given.models) or expects.are_models(given.models):
        return inputs
    columns = {keys.get(name, name): values for name, values in given.columns.items()}
    return Source(replace(given, columns=columns, models={}))


def _gathered(given: Mapping[str, Any], expects: "Expectations") -> Inputs:
    """Series and lists of text come as they were given, since they may be tables or files."""
    # A lone Series has a name of its own, which may say whose score it is.
    lone = len(given) == 1 and expects.named_columns().isdisjoint(given)
    if lone or expects.are_models(given) or not all(map(_is_column, given.values())):
        return given
    if not any(map(_holds_numbers, given.values())):
        return given
    blocks = aligned_by_index([block_of(values, repr(key)) for key, values in given.items()])
    columns = {str(key): block.columns[0] for key, block in zip(given, blocks, strict=True)}
    index = next((block.index for block in blocks if block.index is not None), None)
    return Source(Arrays(columns, index=index))


def _is_column(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return not any(isinstance(cell, list | tuple) or is_array(cell) for cell in values[:1])
    return is_array(values) and len(getattr(values, "shape", ())) == 1


def _holds_numbers(values: Any) -> bool:
    return is_array(values) or any(isinstance(cell, int | float | np.number) for cell in values[:1])


def refuse_data_as_header(
    job: JobRoles, models: Sequence[Model], classes: ClassNames, expects: "Expectations"
) -> None:
    """A file with no header would lose its first row, whose value would name the model."""
    for model in (model for model in models if len(model.places) == 1):
        field = job.field(model.places[0])
        if not job.evidence.sources[field.place.table].path:
            continue
        if field.name in (*expects.inputs, *expects.named_columns()):
            continue
        is_number = not isinstance(label_key(field.name, field.table.decimal), str)
        # pandas calls an unnamed column 0, and a class may give its name to its column.
        of_class = field.name in classes.shown.values() and not (
            is_number and len(field.table.header) == 1
        )
        usual = field.name == "0" or of_class
        if field.name in field.preview.cells if usual else is_number:
            raise InputError(
                f"{field.table.name} calls its prediction {quoted(field.name)}. If the first line "
                f"is data, add a header above it. Otherwise name it with {Flag('--y-pred')}."
            )


def with_column_0_settled(
    job: JobRoles, model: Model, columns: Columns, expects: "Expectations"
) -> tuple[Model, list[Notice]]:
    """pandas calls any unnamed column 0, so only --proba or the fit makes it that of class 0."""
    names = [place.name for place in model.places]
    if names != ["0"] or not model.by_class or "0" in expects.columns or each(columns.proba):
        return model, []
    if each(columns.y_pred):
        return Model(model.name, model.places[0]), []
    message = (
        f"{job.field(model.places[0]).where} may hold the positive class's score "
        f"({Flag('--y-pred')}), or the probability of class 0 ({Flag('--proba')})."
    )
    return model, [Doubt("column_named_0", message, [["--y-pred", "0"], ["--proba", "0"]])]


def with_scores_for_labels(
    job: JobRoles, model: Model, classes: ClassNames, flagged: bool, expects: "Expectations"
) -> tuple[Model, list[Notice]]:
    """Where the fit had scores and the column has decisions, find the scores behind those."""
    if expects.task not in (BINARY, ORDINAL) or len(model.places) > 1:
        return model, []
    field = job.field(model.places[0])
    if model.name in expects.labelled or not _lost_its_scores(field, model, classes, expects):
        return model, []
    if expects.task == BINARY and not (flagged or field.table.given_models):
        roles = job.all[field.place.table]
        (whole,) = join_labels_and_scores(roles, [Model(field.name, field.place)], classes)
        # A few labels cannot tell a score from a confidence, nor show whose score it is.
        proven = len(field.labels) == 2 and field.profile.rows >= relations.ROWS_TO_PROVE
        if whole.label_beside_score and (proven or classes.keys[1] in whole.by_class):
            taken = f"{quoted(whole.places[-1].name)} as the score behind {quoted(field.name)}"
            message = f"Took {taken} in {field.table.name}."
            return replace(whole, name=model.name), [Notice("renamed_input", message)]
    source = expects.sources.get(model.name)
    names = [name for name in source.names if not name.endswith("]")] if source else []
    fitted = f" in {listed(names)}" if names else ""
    message = (
        f"{field.where} seems to hold decisions, but the recipe was fitted on scores{fitted}. "
        "Give it those."
    )
    return model, [Doubt("changed_scale", message)]


def _lost_its_scores(
    field: Field, model: Model, classes: ClassNames, expects: "Expectations"
) -> bool:
    """Whether a column holds only classes, and its name or its length rules out chance."""
    if field.holds_fractions or not field.few_values:
        return False
    if not field.labels.keys() <= {*classes.keys, ZERO, ONE}:
        return False
    source, given = expects.sources.get(model.name), field.table.given_models
    # The name of a dict's entry is its key. A bare array has none.
    name = field.name if not given else "" if field.name == "y_pred" else model.name
    scores = source.score_names if source else ()
    as_fitted = any(is_positional_name(own) or name_key(own) == name_key(name) for own in scores)
    if scores and not as_fitted and read_name(name).kind == "prediction":
        return True
    if not (known := expects.distributions.get(model.name)) or expects.class_columns:
        return False
    # A member that is stuck at one value has moved, which a blend is made to bear.
    if len(field.labels) == 1 and len(expects.inputs) > 1:
        return False
    # The rows of the bins that end in a fraction were seldom whole. The first bin may hold zeros.
    bins = zip(known[0].deciles[1:], known[0].shares[1:], strict=False)
    fractions, rows = sum(share for end, share in bins if end % 1), field.profile.rows
    return rows >= ROWS_TO_SHOW_SCALE and (1 - fractions) ** rows < _BY_CHANCE


def in_shown_order(
    job: JobRoles, model: Model, classes: ClassNames, columns: Columns, expects: "Expectations"
) -> tuple[Model, list[Notice]]:
    """Class columns whose names do not settle their order must not be taken on trust."""
    if len(model.by_class) < 2:
        return model, []
    named = {key: job.field(place) for key, place in model.in_column_order.items()}
    fields, stated = [*named.values()], [*given_labels(columns)]
    table, first = fields[0].table, fields[0]
    bare = is_positional_name(first.name) or is_item_of_list(table, first.place.position)
    spelt = all((classes.split(f.name) or ("", None))[1] == key for key, f in named.items())
    if (spelt and not (bare or classes.numbered)) or table.class_names:
        return model, []
    if stated and not each(columns.proba) and (bare or not spelt) and {*stated} == {*named}:
        return _with_columns(model, dict(zip(stated, fields, strict=True))), []
    if stated or (each(columns.proba) and not bare):
        return model, []
    for label in () if classes.multilabel else _own_labels(job, model, classes):
        enough = label.profile.rows >= relations.ROWS_TO_PROVE
        # A tuned decision may avoid a class, but it never swaps two.
        provable = enough or label.labels.keys() == named.keys()
        shown = relations.classes_by_label(label, fields, [*named]) if provable else None
        if shown == named:
            return model, []
        if shown and shown.keys() == named.keys():
            message = (
                f"Took {listed(f.name for f in fields)} of {table.name} for the classes "
                f"{listed(classes.shown[key] for key in shown)}, as {quoted(label.name)} shows."
            )
            return _with_columns(model, shown), [Notice("inferred_columns", message)]
        if enough and relations.suits_another_order(label, named):
            raise InputError(
                f"{label.where} seems to go by another order of {listed(f.name for f in fields)} "
                f"than the fit's. Give the class of each, in order, with {Flag('--labels')}."
            )
    source = expects.sources.get(model.name)
    fitted = [*source.by_class] if source else []
    if bare and len(fitted) == len(named) and [*map(label_key, fitted)] != [*named]:
        orders = fitted, [classes.shown[key] for key in named]
        raise InputError(
            f"{table.name}: the columns of {quoted(model.name)} have no names, so they may be "
            f"{listed(orders[0])}, as in the fit, or {listed(orders[1])}. Name the columns, or "
            f"list them in order with {Flag('--labels')}.",
            [["--labels", ",".join(order)] for order in orders],
        )
    return model, []


def _with_columns(model: Model, by_class: Mapping[Key, Field]) -> Model:
    return replace(model, by_class={key: field.place for key, field in by_class.items()})


def _own_labels(job: JobRoles, model: Model, classes: ClassNames) -> Iterator[Field]:
    """The predicted labels beside a model, less those that are named after something else."""
    roles, stem = job.all[model.places[0].table], read_name(model.name).stem
    for label in () if roles.table.given_models else predicted_labels(roles, classes):
        if read_name(label.name).stem <= stem and label.labels.keys() <= {*classes.keys}:
            yield label

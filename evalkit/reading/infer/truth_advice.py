"""The flags to offer when the truth is in doubt.

Once a flag names the truth, every other column of numbers counts as a model. So the advice must
name the predictions too, and the score along with its label.
"""

from collections.abc import Iterator, Sequence

from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.bystanders import is_bystander
from evalkit.reading.infer.class_columns import sum_to_one
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.infer.named_predictions import is_negated, main_outputs, named_predictions
from evalkit.reading.table_roles import TableRoles

_MOST_WAYS = 5


def flags_for_each(
    roles: TableRoles, truths: Sequence[Field], columns: Columns
) -> Iterator[list[str]]:
    """For each column, the flags that make it the truth."""
    for truth in truths[:_MOST_WAYS]:
        flagged = columns.y_pred or columns.proba or columns.truth is not None
        own = [] if flagged else prediction_flags(roles, _predictions(roles, truth, truths))
        yield ["--y-true", truth.name, *own]


def flags_for_labels(
    roles: TableRoles, truths: Sequence[Field], columns: Columns
) -> list[list[str]]:
    """Columns of 0 and 1 that have a prediction each may be the labels of one task."""
    if columns.y_pred or columns.proba or not all(truth.profile.zero_or_one for truth in truths):
        return []
    own = [_predictions(roles, truth, truths) for truth in truths]
    if any(len(fields) != 1 for fields in own) or len({fields[0] for fields in own}) < len(own):
        return []
    # Of more than were compared, some would be left out.
    if len(truths) >= relations.COLUMNS_TO_TRY:
        return []
    return [["--y-true", _joined(truths), "--y-pred", _joined([fields[0] for fields in own])]]


def prediction_flags(roles: TableRoles, named: Sequence[Field]) -> list[str]:
    """The flags that have these columns read as their names say."""
    scores = [field for field in named if field.holds_fractions]
    labels = [field for field in named if field not in scores]
    by_class = len(scores) > 1 and sum_to_one(roles, (field.place.position for field in scores))
    if len(labels) == 1 and (by_class or (len(scores) == 1 and read_name(scores[0].name).scores)):
        return ["--y-pred", labels[0].name, "--proba", _joined(scores)]
    if by_class:
        return ["--proba", _joined(scores)]
    # --y-pred would take `prob_neg` for the score of the positive class.
    if len(named) == 1 and scores and is_negated(scores[0]):
        return ["--y-pred", "COLUMN"]
    unmixed = named and not (labels and scores and all(map(relations.holds_labels, labels)))
    return ["--y-pred", _joined(named) if unmixed else "COLUMN"]


def _predictions(roles: TableRoles, truth: Field, rivals: Sequence[Field]) -> list[Field]:
    free = [field for field in map(roles.field, roles.free) if field != truth]
    named = [f for f in named_predictions(truth, free) if f not in rivals]
    named = [field for field in named if not is_bystander(field, truth, named)]
    stems = {read_name(rival.name).stem for rival in rivals} - {read_name(truth.name).stem}
    own = [field for field in named if read_name(field.name).stem not in stems] or named
    scores = [field.place.position for field in own if field.holds_fractions]
    return own if len(scores) > 1 and sum_to_one(roles, scores) else main_outputs(truth, own)


def _joined(fields: Sequence[Field]) -> str:
    return ",".join(field.name for field in fields)

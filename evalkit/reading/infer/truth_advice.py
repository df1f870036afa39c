"""The refusals, and the flags to offer, when the truth cannot be found or is in doubt."""

from collections.abc import Sequence
from itertools import product

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.infer.truth_guess import Search, class_columns_of
from evalkit.reading.table_roles import TableRoles
from evalkit.tables.names import looks_like_id, name_key

_MOST_WAYS = 5


def several_truths(search: Search, rivals: Sequence[Field], columns: Columns) -> InputError:
    ways_out = [["--y-true", rival.name] for rival in rivals[:_MOST_WAYS]]
    return InputError(
        f"{search.roles.table.name}: the truth could be any of "
        f"{listed(f.name for f in rivals)}, and they differ. Name one with {Flag('--y-true')}, "
        "or several for a mean over targets.",
        [*_flags_for_labels(search, rivals, columns), *ways_out],
    )


def no_truth(tables: Sequence[TableRoles], columns: Columns) -> InputError:
    roles = tables[0]
    if roles.table.fixed_roles and "y_pred" in roles.table.header:
        return InputError(
            f"{roles.table.name} is a run, which holds no truth. Name its judgements with "
            f"{Flag('--truth')}.",
            [["--truth", "FILE"]],
        )
    way_out = f"Name the truth column with {Flag('--y-true')}, or its file with {Flag('--truth')}."
    ways_out = [["--y-true", "COLUMN"]]
    if sum(name_key(name).startswith("y_true_") for name in roles.table.header) > 1:
        way_out = f"For a truth column a label, pass {Flag('--y-true', quoted('y_true_*'))}."
        ways_out = [["--y-true", "y_true_*"]]
    elif columns.truth is not None and (named := _named_by_predictions(roles, tables[1])):
        names = [field.name for field in named]
        way_out = f"The predictions are named after {listed(names)}. If that is the truth:"
        ways_out = [["--y-true", ",".join(names)]]
    else:
        search = Search(roles, columns)
        if search.own_labels:
            return InputError(
                f"{roles.table.name} seems to hold no truth: {quoted(search.own_labels[0].name)} "
                "only restates the scores, so it is a prediction. Name the truth with "
                f"{Flag('--y-true')}, or its file with {Flag('--truth')}.",
                [["--truth", "FILE"]],
            )
        if likely := search.clearly_predicted(search.plainly_named)[:_MOST_WAYS]:
            way_out += f" The predictions follow {listed(f.name for f in likely)}."
            ways_out = [["--y-true", field.name] for field in likely]
        elif pair := _spelt_otherwise(search):
            ours, theirs = (f"{quoted(f.name)} has {listed(_spellings(f), 3)}" for f in pair)
            way_out += f" {ours}, but {theirs}. If those are the two, spell their classes alike."
        elif not search.predictions and (named := search.named_as_truth):
            way_out = (
                f"If {quoted(named[0].name)} is the truth, the other columns are not plainly its "
                f"predictions. Name it with {Flag('--y-true')}, and them with {Flag('--y-pred')}."
            )
            ways_out = [["--y-true", named[0].name, "--y-pred", "COLUMN"]]
    predictions = [name for name in roles.table.header if read_name(name).predicts]
    lacking = roles.table.lacks("y_true", "for the truth", way_out, never=predictions)
    return InputError(str(lacking), ways_out)


def _flags_for_labels(search: Search, truths: Sequence[Field], columns: Columns) -> list[list[str]]:
    """Columns of 0 and 1 that have a prediction each may be the labels of one task."""
    if columns.y_pred or columns.proba or not all(truth.profile.zero_or_one for truth in truths):
        return []
    own = [search.named_after(truth) for truth in truths]
    own = [[field for field in fields if field.holds_fractions] or fields for fields in own]
    if any(len(fields) != 1 for fields in own) or len({fields[0] for fields in own}) < len(own):
        return []
    # Of more than were compared, some would be left out.
    if len(truths) >= relations.COLUMNS_TO_TRY:
        return []
    predictions = ",".join(fields[0].name for fields in own)
    return [["--y-true", ",".join(truth.name for truth in truths), "--y-pred", predictions]]


def _spelt_otherwise(search: Search) -> tuple[Field, Field] | None:
    """A column that is named as a truth, and predicted labels that have none of its classes."""
    pairs = product(filter(relations.holds_labels, search.named_as_truth), search.labels)
    return next((pair for pair in pairs if not relations.shares_classes(*pair)), None)


def _spellings(field: Field) -> list[str]:
    return sorted(texts[0] for texts in field.labels.values())


def _named_by_predictions(solution: TableRoles, submission: TableRoles) -> list[Field]:
    """The column whose classes head the submission's columns, or else the targets that do."""
    fields = [f for f in map(solution.field, solution.free) if not looks_like_id(f.name)]
    if classes := [f for f in fields if f.holds_text and class_columns_of(submission, f)]:
        return classes if len(classes) == 1 else []
    given = [*map(submission.field, submission.free)]
    filled = {name_key(field.name) for field in given if field.holds_fractions}
    shared = [field for field in fields if name_key(field.name) in filled and field.holds_numbers]
    # Beside a prediction of another name, the shared columns are copies of features.
    copies = len(shared) < len(filled) or any(read_name(field.name).predicts for field in given)
    return [] if copies else shared

"""Find the models of a table that has no y_pred and no class columns."""

from contextlib import suppress

from evalkit.errors import InputError, listed
from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.bystanders import is_bystander
from evalkit.reading.infer.class_columns import ClassNames, find_class_columns, sum_to_one
from evalkit.reading.infer.conventions import SIDE_OUTPUT, TIMES, read_name
from evalkit.reading.infer.named_predictions import named_models, named_predictions
from evalkit.reading.infer.roles import is_row_number
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Model
from evalkit.tables.names import name_key


def remaining_models(
    roles: TableRoles, job: JobRoles, columns: Columns, classes: ClassNames | None, lists: bool
) -> list[Model]:
    """Every free column of numbers or, failing those, of class names."""
    table, anchor = roles.table, job.anchor
    if classes and classes.multilabel:
        return []
    free = [at for at in roles.free if not table.is_partition(at)]
    if anchor not in job.predictions:
        # What the truth file also has describes the rows, and is no prediction.
        free = [at for at in free if anchor.table.find(table.header[at]) is None]
    truth = next(iter(job.truth), None)
    fields = [roles.field(at) for at in free]
    # Before the rows are joined, only columns of one table can be compared.
    own_truth = roles.field(roles.truth[0]) if roles.truth else None
    fields = [field for field in fields if not (truth and is_bystander(field, own_truth, fields))]
    named = named_predictions(truth, fields) if truth and anchor.truth_guessed else []
    if truth and named and not lists:
        models = named_models(roles, truth, named, classes)
        if len(models) > 1:
            _refuse_unmatched_class_columns(roles, roles.predicting(models), classes)
        return models
    free = [f.place.position for f in named or fields if not is_row_number(roles, f.place.position)]
    numeric = [at for at in free if roles.field(at).holds_numbers]
    if lists:
        chosen = [at for at in free if table.preview(at).wordy] or numeric
    elif classes is None:
        chosen = numeric
        _refuse_class_columns_as_values(roles, job)
    else:
        worded = [at for at in free if classes.are_in(table.preview(at))]
        # Without a positive class, no number could be scored. Labels named as predictions can.
        if numeric and len(classes.keys) == 2 and classes.positive(columns.positive) is None:
            called = [at for at in worded if read_name(table.header[at]).kind == "prediction"]
            if called and not any(roles.field(at).profile.within_unit for at in numeric):
                return [roles.model(at, inferred=True) for at in called]
        # One number a row cannot choose among several named classes.
        names_first = len(classes.keys) > 2 and not classes.numbered
        chosen = (worded or numeric) if names_first else (numeric or worded)
        _refuse_unmatched_class_columns(roles, chosen, classes)
    if own_truth and anchor.truth_guessed and not lists:
        chosen = _borne_out(own_truth, [roles.field(at) for at in chosen])
    return [roles.model(at, inferred=True) for at in chosen]


def _borne_out(truth: Field, unnamed: list[Field]) -> list[int]:
    """Beside a guessed truth, a column with no telling name must behave as a model does.

    One must clearly beat chance, or this may well be a table of features. Beside a weak name such
    as `target`, no column may look like a feature at all.
    """

    def behaves(field: Field) -> bool:
        if relations.holds_labels(field) and truth.few_values:
            return relations.beats_chance(field, truth)
        if relations.tracks(truth, field):
            return True
        # One bad cell must not take a whole model out of the results.
        return relations.is_probability_but_for_slips(truth, field)

    unnamed = [field for field in unnamed if not SIDE_OUTPUT.fullmatch(name_key(field.name))]
    unnamed = [field for field in unnamed if name_key(field.name) not in TIMES]
    if not relations.counts_rows(truth):
        unnamed = [field for field in unnamed if not relations.counts_rows(field)]
    models = [field for field in unnamed if behaves(field)]
    if read_name(truth.name).kind != "truth" and models != unnamed:
        return []
    if not any(relations.beats_chance(field, truth) for field in models):
        return []
    return [field.place.position for field in models]


def _refuse_unmatched_class_columns(
    roles: TableRoles, chosen: list[int], classes: ClassNames | None
) -> None:
    chosen = [at for at in chosen if roles.field(at).holds_fractions]
    if classes and len(chosen) >= len(classes.keys) > 2 and sum_to_one(roles, chosen):
        raise InputError(
            f"{roles.table.name}: {listed(roles.table.header[at] for at in chosen)} sum to 1, but "
            f"are not named after the classes ({listed(classes.shown.values())}). Name them with "
            "--proba and the class of each with --labels or, if they are models, with --y-pred."
        )


def _refuse_class_columns_as_values(roles: TableRoles, job: JobRoles) -> None:
    """A metric of numbers would score each class's probability as a model of its own."""
    truth = next(iter(job.truth), None)
    if truth is None or not (truth.profile.whole and truth.few_values):
        return
    groups = {}
    with suppress(InputError):
        groups = find_class_columns(roles, ClassNames({k: t[0] for k, t in truth.labels.items()}))
    for group in groups.values():
        if len(group) > 1 and sum_to_one(roles, group.values()):
            raise InputError(
                f"{roles.table.name}: {listed(roles.table.header[at] for at in group.values())} "
                "are probabilities of classes, not predicted numbers. Use a metric of classes, "
                "pass --task ordinal if they are grades, or name the models with --y-pred."
            )

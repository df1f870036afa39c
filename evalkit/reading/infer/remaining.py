"""Find the models of a table that has no y_pred and no class columns."""

from contextlib import suppress

from evalkit.errors import InputError, listed
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.bystanders import is_bystander, named_predictions
from evalkit.reading.infer.class_columns import (
    ClassNames,
    find_class_columns,
    sum_to_one,
)
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.infer.roles import is_row_number
from evalkit.reading.sheets import Sheet, Sheets
from evalkit.schema import Model
from evalkit.tables.labels import ONE, ZERO, label_key
from evalkit.tables.table import Preview


def remaining_models(
    sheet: Sheet, sheets: Sheets, classes: ClassNames | None, lists: bool
) -> list[Model]:
    """Every free column of numbers or, failing those, of class names."""
    table, anchor = sheet.table, sheets.anchor
    if classes and classes.multilabel:
        return []
    free = [at for at in sheet.free if not table.is_partition(at)]
    if anchor not in sheets.predictions:
        # What the truth file also has describes the rows, and is no prediction.
        free = [at for at in free if anchor.table.find(table.header[at]) is None]
    truth = next(iter(sheets.truth), None)
    fields = [sheet.field(at) for at in free]
    # Before the rows are joined, only columns of one table can be compared.
    own_truth = sheet.field(sheet.truth[0]) if sheet.truth else None
    fields = [field for field in fields if not (truth and is_bystander(field, own_truth, fields))]
    named = named_predictions(truth, fields) if truth and anchor.truth_guessed else []
    if named and not lists:
        _refuse_unmatched_class_columns(sheet, [f.place.position for f in named], classes)
        return [sheet.model(field.place.position) for field in _of_the_task(named, classes)]
    free = [f.place.position for f in named or fields if not is_row_number(sheet, f.place.position)]
    numeric = [at for at in free if sheet.field(at).holds_numbers]
    if lists:
        chosen = [at for at in free if table.preview(at).wordy] or numeric
    elif classes is None:
        chosen = numeric
        _refuse_class_columns_as_values(sheet, sheets)
    else:
        worded = (at for at in free if _names_classes(table.preview(at), classes))
        # One number a row cannot choose among several named classes.
        names_first = len(classes.keys) > 2 and not classes.numbered
        chosen = ([*worded] or numeric) if names_first else (numeric or [*worded])
        _refuse_unmatched_class_columns(sheet, chosen, classes)
    if own_truth and anchor.truth_guessed and not lists:
        chosen = _borne_out(own_truth, [sheet.field(at) for at in chosen])
    return [sheet.model(at, inferred=True) for at in chosen]


def _of_the_task(named: list[Field], classes: ClassNames | None) -> list[Field]:
    """Beside predicted labels of several classes, one number a row is no model of its own."""
    if classes is None:
        return [field for field in named if field.holds_numbers] or named
    labels = [field for field in named if _names_classes(field.preview, classes)]
    numbers = [field for field in named if field.holds_numbers]
    if len(classes.keys) > 2:
        scores = [field for field in numbers if read_name(field.name).scores]
        numbers = [] if labels and not classes.numbered else [f for f in numbers if f not in scores]
    return [field for field in named if field in labels or field in numbers] or named


def _borne_out(truth: Field, unnamed: list[Field]) -> list[int]:
    """Beside a guessed truth, a column with no telling name must behave as a model does.

    Beside a weak name such as `target` they all must, or this may well be a table of features.
    """
    weak = read_name(truth.name).kind != "truth"

    def behaves(field: Field) -> bool:
        classes = truth.few_values and not field.holds_fractions and field.has_labels
        if classes and field.labels.keys() <= truth.labels.keys():
            return relations.labels_agree(truth, field)
        return relations.tracks(truth, field)

    fit = [field for field in unnamed if behaves(field)]
    close = any(not f.holds_fractions or relations.tracks(truth, f, closely=True) for f in fit)
    return [f.place.position for f in fit] if not weak or (close and fit == unnamed) else []


def _names_classes(preview: Preview, classes: ClassNames) -> bool:
    switches = {ZERO, ONE} if len(classes.keys) <= 2 else set()
    named = sum(classes.find(c) is not None or label_key(c) in switches for c in preview.cells)
    return 2 * named > len(preview.cells)


def _refuse_unmatched_class_columns(
    sheet: Sheet, chosen: list[int], classes: ClassNames | None
) -> None:
    chosen = [at for at in chosen if sheet.field(at).holds_fractions]
    if classes and len(chosen) >= len(classes.keys) > 2 and sum_to_one(sheet, chosen):
        raise InputError(
            f"{sheet.table.name}: {listed(sheet.table.header[at] for at in chosen)} sum to 1, but "
            f"are not named after the classes ({listed(classes.shown.values())}). Name them with "
            "--proba and the class of each with --labels or, if they are models, with --y-pred."
        )


def _refuse_class_columns_as_values(sheet: Sheet, sheets: Sheets) -> None:
    """A metric of numbers would score each class's probability as a model of its own."""
    truth = next(iter(sheets.truth), None)
    if truth is None or not (truth.profile.whole and truth.few_values):
        return
    groups = {}
    with suppress(InputError):
        groups = find_class_columns(sheet, ClassNames({k: t[0] for k, t in truth.labels.items()}))
    for group in groups.values():
        if len(group) > 1 and sum_to_one(sheet, group.values()):
            raise InputError(
                f"{sheet.table.name}: {listed(sheet.table.header[at] for at in group.values())} "
                "are probabilities of classes, not predicted numbers. Use a metric of classes, "
                "pass --task ordinal if they are grades, or name the models with --y-pred."
            )

"""In a table to train on, find the features, their kinds, and the task that the members learn."""

from collections import Counter
from collections.abc import Mapping

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, RANKING, REGRESSION
from evalkit.reading.evidence import Field
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.task import checked, own_tasks, stated_task
from evalkit.reading.request import ReadRequirements
from evalkit.reading.sheets import Sheet, Sheets
from evalkit.results import Notice
from evalkit.schema import Feature, Place
from evalkit.tables.arrow import any_of
from evalkit.tables.column import Column
from evalkit.tables.names import name_key
from evalkit.tables.numbers import MISSING_WORDS, possible_marks
from evalkit.tables.profile import cell_counts

# Among numbers, words that are rarer than this are bad cells. Commoner ones, like the '3+' in
# 0, 1, 2, 3+, show that the column holds categories.
_WORD_SHARE_OF_VALUES = 0.1
_WORD_SHARE_OF_ROWS = 0.05
_FEWEST_WORD_ROWS = 3


def feature_places(sheets: Sheets, needs: ReadRequirements) -> dict[str, Place]:
    """The features by name: every free column, or else those that the training table had."""
    sheet = sheets.predictions[0]
    table, positions = sheet.table, {}
    for feature in needs.trained_on.features if needs.trained_on else ():
        if (at := table.find(feature.name)) is None:
            way_out = "Add it, or list it in drop."
            raise table.lacks(feature.name, "for the feature of that name", way_out)
        positions[feature.name] = at
    if needs.features:
        # Unless --weight names it, a column called `weight` is as likely to be in kilograms.
        measured = {at for at, name in enumerate(table.header) if name_key(name) == "weight"}
        # A change of metric must not take a feature away.
        measured |= {*sheet.extras.values()} - sheet.never_models
        measured -= {*sheet.roles.values(), *sheet.ids, *sheet.truth}
        for at in sorted(
            measured.union(sheet.free) - _selected(sheet, needs.features.drop, "drop")
        ):
            table.refuse_twin(at)
            positions[table.header[at]] = at
    return {name: sheet.place(at) for name, at in positions.items()}


def _selected(sheet: Sheet, names: Mapping[str, str], key: str) -> set[int]:
    select = sheet.table.select
    return {at for name, where in names.items() for at in select(name, f"{key} ({where})")}


def settle_features(
    sheets: Sheets, places: Mapping[str, Place], needs: ReadRequirements
) -> tuple[tuple[Feature, ...], list[Notice]]:
    if needs.trained_on:
        return tuple(f._replace(place=places[f.name]) for f in needs.trained_on.features), []
    if not needs.features:
        return (), []
    sheet, notices = sheets.predictions[0], list[Notice]()
    forced = _selected(sheet, needs.features.categorical, "categorical")
    profiles = {name: sheets.field(place).profile for name, place in places.items()}
    empty = [name for name, profile in profiles.items() if not profile.numbers + profile.words]
    features = tuple(
        Feature(name, place, place.position in forced or _is_text(sheets.field(place), notices))
        for name, place in places.items()
        if name not in empty
    )
    if empty:
        notices.append(Notice("empty_feature", f"Left out {listed(empty)}: every cell is empty."))
    if not features:
        raise InputError(
            f"{sheet.table.name} has no feature: every column is the target, the id, a fold, a "
            "weight or a group, or is dropped or empty."
        )
    return features, notices


def _is_text(field: Field, notices: list[Notice]) -> bool:
    """Whether a feature holds categories. A few words among numbers are an error."""
    if hasattr(field.table.own_values(field.place.position, None), "categories"):
        return True
    if not field.profile.words:
        return False
    gaps = {*field.table.na_words(field.place.position)}
    counts: Counter[str] = field.evidence.ask(cell_counts, field.place)
    present = [text for text in counts if text not in gaps and text.casefold() not in MISSING_WORDS]
    words = [t for t in present if not (possible_marks(t) or t.casefold() in ("true", "false"))]
    if not words:
        return False
    word_rows, rows = (sum(counts[text] for text in texts) for texts in (words, present))
    varied = len(words) >= _WORD_SHARE_OF_VALUES * len(present)
    if varied and word_rows > rows / 2:
        return True
    if not varied or word_rows < max(_WORD_SHARE_OF_ROWS * rows, _FEWEST_WORD_ROWS):
        field.refuse(
            "{} is not a number. Correct the cell, name it with --na if it marks a gap, or list "
            "the column under `categorical` in the YAML file.",
            Column.matching,
            any_of(words[:1]),
        )
    message = (
        f"The feature {quoted(field.name)} mixes numbers with text such as {quoted(words[0])}, so "
        "it is read as categories. If the text marks a gap, name it with --na."
    )
    notices.append(Notice("mixed_feature", message))
    return True


def training_task(sheets: Sheets, columns: Columns, needs: ReadRequirements, classify: bool) -> str:
    """`classify` says whether the members are classifiers."""
    truth, task = sheets.truth[0], stated_task(columns, needs, len(sheets.truth))
    if len(sheets.truth) > 1 or task in (MULTILABEL, RANKING):
        task = RANKING if task == RANKING else MULTILABEL if classify else "multi-target"
        raise InputError(
            f"Training from a YAML file takes one target column, and no {task} task. Train the "
            "members yourself, and prune their out-of-fold predictions."
        )
    if classify and truth.profile.fractional and not truth.few_values:
        raise InputError(
            f"{truth.where} holds measurements, and the members are classifiers. Use regressors, "
            "or another target."
        )
    task = task or _likely_task(truth, columns, needs, classify)
    if task not in ((BINARY, MULTICLASS, ORDINAL) if classify else (REGRESSION, ORDINAL)):
        kind = "classifiers" if classify else "regressors"
        raise InputError(f"The members are {kind}, which cannot learn a {task} task.")
    for metric in () if classify else needs.metrics:
        if task not in metric.tasks or metric.needs in ("scores", "probabilities", "ranking"):
            raise InputError(
                f"{metric.name} judges classes, and the members are regressors. Use classifiers, "
                "or a metric such as rmse."
            )
    return checked(task, needs.metrics)


def _likely_task(truth: Field, columns: Columns, needs: ReadRequirements, classify: bool) -> str:
    if not classify:
        return ORDINAL if ORDINAL in own_tasks(needs) else REGRESSION
    if len({*truth.labels, *given_labels(columns)}) <= 2:
        return BINARY
    return ORDINAL if own_tasks(needs) & {ORDINAL, REGRESSION} else MULTICLASS

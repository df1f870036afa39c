"""Notices about what is legal but probably a mistake."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from evalkit.errors import listed, quoted
from evalkit.predictions import (
    BINARY,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    Array,
    Output,
    Predictions,
)
from evalkit.reading.joining import first_repeat
from evalkit.reading.needs import ReadRequirements
from evalkit.reading.sheets import Sheets
from evalkit.results import Notice
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, ZERO
from evalkit.tables.names import name_key
from evalkit.tables.numbers import MISSING_WORDS, without_point_zero

_ROWS_TO_TELL = 10


def about_labels(columns: Sequence[Column]) -> Iterator[Notice]:
    """The first column is the truth."""
    spellings: dict[object, list[str]] = {}
    for column in columns:
        for key, texts in column.labels.spellings.items():
            spellings.setdefault(key, []).extend(texts)
    names = [texts[0] for texts in spellings.values()]
    yield from _look_alikes(names, "classes")
    if words := [name for name in names if name.casefold() in MISSING_WORDS]:
        message = f"{listed(words)} counted as a class. If it means missing, name it with --na."
        yield Notice("na_as_class", message)
    true = columns[0].labels.spellings
    for texts in true.values():
        # 1 and 1.0 are expected to meet; 01 and 1, or 1.10 and 1.1, may be different codes.
        if len({re.sub(r"\.0*$", "", text) for text in texts if text[0].isdigit()}) > 1:
            yield Notice("merged_labels", f"{listed(texts)} are one number, so they are one class.")
    if unseen := [texts[0] for key, texts in spellings.items() if key not in true]:
        yield Notice("unseen_class", f"Predicted, but never the truth: {listed(unseen)}.")
    known = set(names)
    lists = (name.split() for name in names if " " in name)
    if any(known.issuperset(items) or all(map(str.isdigit, items)) for items in lists):
        message = "Each cell counts as one class. If cells are lists, pass --task multilabel."
        yield Notice("lists_as_classes", message)


def _look_alikes(names: Iterable[str], what: str) -> Iterator[Notice]:
    by_look: dict[str, list[str]] = {}
    for name in names:
        look = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        by_look.setdefault(without_point_zero(" ".join(look.split())), []).append(name)
    if twins := [name for alike in by_look.values() if len(alike) > 1 for name in alike]:
        yield Notice(
            "case_variants",
            f"The {what} {listed(twins)} differ only in case, width, spacing or a final . or .0, "
            "and count as different.",
        )


def about_inferred_task(data: Predictions, truth: Column) -> Iterator[Notice]:
    """One stray value, such as -1 for unlabelled, makes a binary task look like another."""
    if data.task not in (REGRESSION, ORDINAL) or not (truth.whole and truth.few_values):
        return
    others = [texts[0] for key, texts in truth.labels.spellings.items() if key not in (ZERO, ONE)]
    scores = [output.scores for output in data.models.values()]
    unit = all(s is not None and s.ndim == 1 and s.min() >= 0 and s.max() <= 1 for s in scores)
    if unit and len(others) == 1 and len(truth.labels.spellings) == 3:
        yield Notice(
            "almost_binary",
            f"The task is {data.task} only because the truth has {quoted(others[0])} beside 0 and "
            "1. If that marks unlabelled rows, name it with --na and add --drop-missing.",
        )


def about_indicators(truth: Array) -> Iterator[Notice]:
    if len(truth) >= _ROWS_TO_TELL and (truth.sum(axis=1) == 1).all():
        yield Notice(
            "one_hot_truth",
            "Every row has exactly one label, yet several truth columns are scored as multilabel. "
            "For multiclass metrics, give the class in one column.",
        )


def about_models(data: Predictions, needs: ReadRequirements) -> Iterator[Notice]:
    for name, output in data.models.items():
        yield from _about_model(name, output, data, needs)


def _about_model(
    name: str, output: Output, data: Predictions, needs: ReadRequirements
) -> Iterator[Notice]:
    values = output.decisions if output.scores is None else output.scores
    if data.task == RANKING or not isinstance(values, np.ndarray):
        if not values.nnz:
            yield Notice("no_hits", f"{name} has no hit in any row. Are items spelt alike?")
        return
    if len(values) > 1 and _all(values, lambda part: part == values[0]):
        yield Notice("constant_predictions", f"{name} predicts the same for every row.")
    scored = needs.first("scores", "probabilities") or needs.fitting
    if scored and output.probabilities and is_hard(output):
        message = (
            f"{name} holds only 0 and 1. Scored as probabilities, hard labels do badly. If another "
            "column has the probabilities, name it with --proba."
        )
        yield Notice("hard_labels", message)
    if output.decisions is not None or not needs.first("decisions") or needs.fitting:
        return
    if data.task in (BINARY, MULTILABEL) and not output.probabilities and needs.threshold is None:
        message = (
            f"The scores of {name} are not probabilities, yet are cut at 0.5. Set --threshold."
        )
        yield Notice("raw_scores_cut", message)
    if data.task == ORDINAL and values.ndim == 1:
        ends = f"{data.labels[0]} at {data.scale[0]:g} to {data.labels[-1]} at {data.scale[-1]:g}"
        yield Notice("rounded", f"{name} is rounded to the nearest grade, from {ends}.")


def is_hard(output: Output) -> bool:
    """Whether the scores are all 0 or 1."""
    return _all(output.scores, lambda part: (part == 0) | (part == 1))


def _all(values: Array, holds: Callable[[Array], Array]) -> bool:
    """The first rows usually settle it."""
    return bool(holds(values[:100]).all() and holds(values).all())


def about_rows(data: Predictions, sheets: Sheets, needs: ReadRequirements) -> Iterator[Notice]:
    ids = sheets.role("id")
    lone = len(sheets.all) == 1 and not needs.query
    if ids and lone and ids.table.small and (repeat := first_repeat(ids)):
        message = (
            f"{ids.locate(repeat[1])}: the id {quoted(ids.cell(repeat[1]))} is repeated. Every row "
            "counts; if rows with one id belong together, name that column with --group."
        )
        yield Notice("repeated_ids", message)
    if data.task == REGRESSION and len(data) > 3:
        columns: Iterable[Array] = (data.truth, *(o.scores for o in data.models.values()))
        if all(c[-1] and np.isclose(c[:-1].sum(), c[-1], rtol=1e-6, atol=0) for c in columns):
            message = "The last row is the sum of the others. If it holds totals, remove it."
            yield Notice("possible_totals", message)
    scored = (sheet.column(at) for sheet in sheets.all for at in (*sheet.truth, *sheet.predicting))
    if pointed := dict.fromkeys(column.name for column in scored if column.may_group_thousands):
        message = (
            f"The points in {listed(pointed)} are read as decimal marks. If they group thousands, "
            "pass --decimal ','."
        )
        yield Notice("decimal_points", message)
    for name, column in data.slices.items():
        yield from _look_alikes(column.names, "slices")
        if column.names[-1:] == ("",):
            yield Notice("empty_slice", f"Rows with no {quoted(name)} form a slice of their own.")
    header = {name_key(name) for sheet in sheets.all for name in sheet.table.header}
    if data.weights is None and header & {"weight", "sample_weight"}:
        yield Notice("unused_weights", "Rows are not weighted. To use the column, pass --weight.")

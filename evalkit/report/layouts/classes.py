"""The tables of `score` that go class by class."""

from collections.abc import Iterator, Sequence

from evalkit.findings import Findings
from evalkit.report.cells import bar, class_noun, count, numeric
from evalkit.report.document import Cell, Table
from evalkit.report.layouts.tabulate import Columns, tabulate
from evalkit.report.wrapping import clipped
from evalkit.sections import ClassScore, ConfusionMatrix, Confusions, PerClass

_MOST_MATRIX_CLASSES = 20


def class_tables(result: Findings, named: bool) -> Iterator[Table]:
    """`named` puts the model's name in each title."""
    matrix_of = {matrix.model: matrix for matrix in result.entries(Confusions)}
    by_model: dict[str, list[ClassScore]] = {model: [] for model in matrix_of}
    for entry in result.entries(PerClass):
        by_model.setdefault(entry.model, []).append(entry)
    for model, entries in by_model.items():
        suffix, matrix = f": {model}" if named else "", matrix_of.get(model)
        table = _per_class(entries, class_noun(result), suffix)
        if matrix and len(matrix.labels) <= _MOST_MATRIX_CLASSES:
            yield _confusion(matrix, suffix)
        elif matrix:
            table = table.noting("The confusion matrix is too wide to show. --json has it.")
        yield table


def _confusion(matrix: ConfusionMatrix, suffix: str) -> Table:
    body = [
        [Cell(label)]
        + [
            numeric(count(n), "good" if i == j else "plain" if n else "faint")
            for j, n in enumerate(counts)
        ]
        for i, (label, counts) in enumerate(zip(matrix.labels, matrix.counts, strict=True))
    ]
    # The header may clip the labels, because the rows show them whole and in the same order.
    header = ["true \\ predicted", *(clipped(label, 30) for label in matrix.labels)]
    return Table(f"Confusion matrix{suffix}", header, body)


def _per_class(entries: Sequence[ClassScore], noun: str, suffix: str) -> Table:
    title = f"By {noun}{suffix}"
    if len(entries) > _MOST_MATRIX_CLASSES:
        title += ", worst f1 first"
        entries = sorted(entries, key=lambda entry: (entry.f1 is None, entry.f1))
    columns: Columns[ClassScore] = {
        noun: lambda entry: entry.label,
        "rows": lambda entry: numeric(count(entry.support)),
        "precision": lambda entry: entry.precision,
        "recall": lambda entry: entry.recall,
        "f1": lambda entry: entry.f1,
        "": lambda entry: bar(entry.f1),
    }
    reasons = {"precision": "never predicted", "recall": "never true"}
    notes = [
        f"{name} is undefined for a {noun} that is {reason}."
        for name, reason in reasons.items()
        if any(getattr(entry, name) is None for entry in entries)
    ]
    return tabulate(title, entries, columns, notes)

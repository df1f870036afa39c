"""The layout of `apply`, `blend` and a recipe."""

from typing import TYPE_CHECKING

from evalkit.errors import counted, listed
from evalkit.findings import Findings, FittedStep
from evalkit.report.cells import number, numeric
from evalkit.report.document import Cell, TextTable
from evalkit.report.steps import noun_of

if TYPE_CHECKING:
    import pandas as pd

_FIRST_ROWS, _FIRST_COLUMNS = 5, 12


def apply(result: Findings) -> tuple[list[str], list[TextTable]]:
    verdict = f"Predicted {counted(result.rows, 'row')} in {counted(len(result._steps), 'step')}"
    if result.command == "blend":
        verdict = f"Blended {counted(result.rows, 'row')} in {result.method} space"
    if not result._steps:
        verdict = f"Passed {counted(result.rows, 'row')} through: the recipe changes nothing"
    return [verdict], [_stage_table(result)]


def recipe(result: Findings) -> tuple[list[str], list[TextTable]]:
    kinds = ", then ".join(map(noun_of, result._steps)) or "no change"
    return [f"From {counted(len(result.inputs), 'model')}: {kinds}"], [_stage_table(result)]


def _stage_table(result: Findings) -> TextTable:
    return TextTable("", ["stage", "with"], [list(map(Cell, stage)) for stage in stages(result)])


def stages(result: Findings) -> list[tuple[str, str]]:
    """What was read, each step, and any columns written."""
    return [
        ("read", listed(result.inputs, show=str)),
        *((noun_of(step), _after_noun(step)) for step in result._steps),
        *([("write", columns_written(result))] if result.columns else []),
    ]


def _after_noun(step: FittedStep) -> str:
    return step.in_words().removeprefix(f"{step.kind} ").removeprefix(f"{noun_of(step)} of ")


def columns_written(result: Findings) -> str:
    return listed((name or "an unnamed column" for name in result.columns), show=str)


def first_rows(frame: "pd.DataFrame") -> TextTable:
    """The first rows of the new predictions."""
    corner = frame.iloc[:_FIRST_ROWS, :_FIRST_COLUMNS]
    rows = [
        [numeric(number(value)) if isinstance(value, float) else Cell(str(value)) for value in row]
        for row in corner.itertuples(index=False)
    ]
    size = f"{counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}"
    return TextTable("First rows", list(map(str, corner)), rows, [f"to_frame() has all {size}."])

"""The layout of `apply` and `blend`."""

from typing import TYPE_CHECKING

from evalkit.errors import counted, listed
from evalkit.report.cells import number, numeric
from evalkit.report.document import Cell, Table
from evalkit.results import Findings
from evalkit.steps.base import describe_step

if TYPE_CHECKING:
    import pandas as pd

_FIRST_ROWS, _FIRST_COLUMNS = 5, 12


def apply(result: Findings) -> tuple[list[str], list[Table]]:
    verdict = f"Predicted {counted(result.rows, 'row')} in {counted(len(result.steps), 'step')}"
    if result.command == "blend":
        verdict = f"Blended {counted(result.rows, 'row')} in {result.method} space"
    if not result.steps:
        verdict = f"Passed {counted(result.rows, 'row')} through: the recipe changes nothing"
    body = [[Cell(stage), Cell(text)] for stage, text in stages(result)]
    return [verdict], [Table("", ["stage", "with"], body)]


def stages(result: Findings) -> list[tuple[str, str]]:
    """What was read, each step, and the columns written."""
    return [
        ("read", listed(result.inputs, show=str)),
        *(
            (step["kind"], describe_step(step).removeprefix(f"{step['kind']} "))
            for step in result.steps
        ),
        ("write", listed(result.columns, show=str)),
    ]


def first_rows(frame: "pd.DataFrame") -> Table:
    """A glimpse of the new predictions."""
    corner = frame.iloc[:_FIRST_ROWS, :_FIRST_COLUMNS]
    rows = [
        [numeric(number(value)) if isinstance(value, float) else Cell(str(value)) for value in row]
        for row in corner.itertuples(index=False)
    ]
    size = f"{counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}"
    return Table("First rows", list(map(str, corner)), rows, [f"to_frame() has all {size}."])

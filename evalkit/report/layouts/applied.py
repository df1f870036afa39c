"""The layout of `apply` and `blend`."""

from evalkit.errors import counted, listed
from evalkit.report.document import Cell, Table
from evalkit.results import Result
from evalkit.steps.base import describe_step


def apply(result: Result) -> tuple[list[str], list[Table]]:
    verdict = f"Predicted {counted(result.rows, 'row')} in {counted(len(result.steps), 'step')}"
    if result.command == "blend":
        verdict = f"Blended {counted(result.rows, 'row')} in {result.method} space"
    if not result.steps:
        verdict = f"Passed {counted(result.rows, 'row')} through: the recipe changes nothing"
    body = [[Cell(stage), Cell(text)] for stage, text in stages(result)]
    return [verdict], [Table("", ["stage", "with"], body)]


def stages(result: Result) -> list[tuple[str, str]]:
    """What was read, each step, and the columns written."""
    return [
        ("read", listed(result.inputs, show=str)),
        *(
            (step["kind"], describe_step(step).removeprefix(f"{step['kind']} "))
            for step in result.steps
        ),
        ("write", listed(result.columns, show=str)),
    ]

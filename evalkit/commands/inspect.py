"""How is this file read?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from evalkit.commands.inputs import plan_and_read
from evalkit.commands.options import ScoreOptions
from evalkit.commands.public import takes
from evalkit.commands.result import Reportable
from evalkit.commands.score_plan import ScorePlan
from evalkit.doubts import DOUBTS, Doubt, accepted_codes
from evalkit.errors import InputError
from evalkit.findings import REPORT_VERSION, Findings, Notice
from evalkit.metrics import Metric
from evalkit.reading.explain import ColumnRole, column_roles, pinning_flags
from evalkit.reading.infer.stages import Inference

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.report.document import Document


@dataclass(frozen=True, kw_only=True, repr=False)
class Inspection(Reportable):
    """The result of `inspect`. `to_frame()` has a row for each column."""

    task: str | None
    """This is None if the input was refused before it could be worked out."""
    rows: int | None
    columns: tuple[ColumnRole, ...]
    doubts: tuple[Doubt, ...]
    notices: tuple[Notice, ...]
    flags: tuple[str, ...]
    """The command-line arguments that would state explicitly all that was inferred."""
    refusal: str | None
    """Why `score` would refuse the input, doubts aside."""
    _ways_out: Sequence[Sequence[str]] = field(default=(), compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": REPORT_VERSION,
            "command": "inspect",
            "task": self.task,
            "rows": self.rows,
            "columns": [column._asdict() for column in self.columns],
            "doubts": [
                {"code": d.code, "message": d.message, "ways_out": [*map(list, d.readings)]}
                for d in self.doubts
            ],
            "notices": [{"code": each.code, "message": each.message} for each in self.notices],
            "flags": list(self.flags),
            "refusal": self.refusal,
        }

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    def _findings(self) -> Findings:
        raise InputError("An inspection has no page or figure. Print it, or use to_dict().")

    def _document(self, most_rows: int | None = None) -> "Document":
        from evalkit.report.layouts.describe import inspection_document

        return inspection_document(self.to_dict(), self._ways_out, most_rows)


@takes(ScoreOptions)
def inspect(options: ScoreOptions) -> Inspection:
    """Say how `score` reads its input under the same arguments, and what it would doubt.

    Raises InputError only for a bad argument, or a table that cannot be opened.

    Example:
        >>> import evalkit, pandas
        >>> frame = pandas.DataFrame({"actual": [1, 0, 1, 0], "prob": [0.9, 0.6, 0.5, 0.1]})
        >>> [column.role for column in evalkit.inspect(frame).columns]
        ['truth', 'prediction']
    """

    def plan_with(offered: Sequence[Metric]) -> ScorePlan:
        plan = ScorePlan.of(options, offered)
        return replace(plan, needs=replace(plan.needs, resampled=True))

    found = Inference([*DOUBTS])
    reading = refusal = None
    try:
        _, reading = plan_and_read(options, plan_with, found)
    except InputError as error:
        if found.job is None:
            raise
        refusal = error
    doubts = tuple(_open_doubts(found.notices, accepted_codes(options.accept)))
    notices = found.notices if reading is None else reading.notices
    return Inspection(
        task=found.task,
        rows=None if reading is None else len(reading.data),
        columns=tuple(column_roles(found, reading.schema if reading else None)),
        doubts=doubts,
        notices=tuple(notice for notice in dict.fromkeys(notices) if notice not in doubts),
        flags=() if reading is None else tuple(pinning_flags(found, reading.schema)),
        refusal=None if refusal is None else str(refusal),
        _ways_out=() if refusal is None else refusal._ways_out,
    )


def _open_doubts(notices: Sequence[Notice], accepted: Sequence[str]) -> Iterator[Doubt]:
    for notice in dict.fromkeys(notices):
        if isinstance(notice, Doubt) and notice.code not in accepted:
            yield notice

"""What a job found: tidy rows, plus steps, gates and notices. Reports read nothing else."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1

GIVEN = "given"
IN_SAMPLE = "in_sample"
CROSS_FITTED = "cross_fitted"

INPUT = "input"
SELECTED = "selected"
BASELINE = "baseline"
CANDIDATE = "candidate"

Slice = Mapping[str, str] | None


@dataclass(frozen=True)
class Notice:
    """Something legal that the user should know. The code is stable; the wording is not."""

    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Row:
    """One value of one metric. `value` is None when it does not exist, and `undefined` says why."""

    model: str
    role: str = INPUT
    metric: str
    basis: str = GIVEN
    slice: Slice = None
    n: int
    value: float | None
    low: float | None = None
    high: float | None = None
    undefined: str | None = None
    interval: str | None = None
    """The method behind `low` and `high`."""


@dataclass(frozen=True)
class Gate:
    """A rule and its outcome. `failures` says, in words, what broke it."""

    rule: str
    passed: bool
    failures: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A model minus its baseline, on the same rows."""

    model: str
    baseline: str
    metric: str
    slice: Slice = None
    n: int
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    detectable: float | None = None
    verdict: str = "inconclusive"
    method: str | None = None
    undefined: str | None = None
    """Why these rows could not be judged."""


@dataclass(frozen=True)
class Curve:
    """A thinned line or set of points for a figure."""

    kind: str
    name: str
    """The model or the metric that it is of."""
    x: Sequence[float]
    y: Sequence[float]
    weights: Sequence[float] = ()
    """The rows behind each point, where they differ."""
    label: str | None = None
    """The class or the rows that it is of, if not all."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of a job. `to_dict()` is the JSON report and `to_frame()` its rows."""

    command: str
    task: str
    rows: int
    labels: tuple[str, ...] = ()
    positive: str | None = None
    directions: Mapping[str, str]
    """'higher' or 'lower' for each metric, in the order asked for."""
    results: tuple[Row, ...]
    steps: tuple[Mapping[str, Any], ...] = ()
    gates: tuple[Gate, ...] = ()
    notices: tuple[Notice, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """The report's further fields, such as `confusion`, `folds` and `path`."""
    _asked: tuple[str, ...] = field(default=(), repr=False)
    """The metrics that were named, or else the defaults: not those added for gates or context."""
    _curves: Callable[[], Sequence[Curve]] = field(default=tuple, repr=False, compare=False)
    """Computed only when a report draws them."""

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for gate in self.gates)

    def to_dict(self) -> dict[str, Any]:
        report = {
            "schema": SCHEMA,
            "command": self.command,
            "task": self.task,
            "rows": self.rows,
            "labels": list(self.labels),
            "positive": self.positive,
            "directions": dict(self.directions),
            "results": [_plain(row) for row in self.results],
            "steps": deepcopy(list(self.steps)),
            "gates": [{**vars(gate), "failures": list(gate.failures)} for gate in self.gates],
            "notices": [{"code": n.code, "message": n.message} for n in self.notices],
        }
        if self.comparisons:
            report["comparisons"] = [_plain(comparison) for comparison in self.comparisons]
        return report | deepcopy(dict(self.details))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame([_plain(row) for row in self.results])
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))

    def __getstate__(self) -> dict[str, Any]:
        # The curves' closure holds every input row, and cannot be pickled.
        return {**vars(self), "_curves": tuple}


def slice_name(where: Slice) -> str:
    """'region=north, plan=free', or 'all rows'."""
    if where is None:
        return "all rows"
    return ", ".join(f"{column}={value or '(empty)'}" for column, value in where.items())


def _plain(entry: Row | Comparison) -> dict[str, Any]:
    return {**vars(entry), "slice": entry.slice and dict(entry.slice)}

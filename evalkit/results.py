"""The parts of a result: its rows, gates, comparisons, notices, curves and sections."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from evalkit.frozen import frozen

GIVEN = "given"
IN_SAMPLE = "in_sample"
CROSS_FITTED = "cross_fitted"

INPUT = "input"
SELECTED = "selected"
BASELINE = "baseline"
CANDIDATE = "candidate"

BEST_SINGLE = "best single"

Slice = Mapping[str, str] | None
Entry = TypeVar("Entry")

EMPTY_SLICE = "(empty)"


class SliceValues(dict[str, str]):
    """A slice's value in each column. It knows its slicing, as age@2 and age@4 share their key."""

    def __init__(self, values: Iterable[tuple[str, str]], by: Sequence[str] = ()) -> None:
        super().__init__(values)
        self.by = tuple(by or self)


class FittedStep(Protocol):
    """What a report asks of any step."""

    @property
    def kind(self) -> str: ...

    @property
    def inputs(self) -> tuple[str, ...] | None: ...

    @property
    def member_weights(self) -> Mapping[str, float]: ...

    def in_words(self, most: int = 8) -> str: ...

    def to_dict(self) -> dict[str, Any]: ...


@frozen()
class Notice:
    """Something legal that the user should know. The code is stable; the wording is not."""

    code: str
    message: str


@frozen()
class Spread:
    """How a metric varies over the groups of --per."""

    column: str
    groups: int
    """Those that have a value, and so make up the mean."""
    undefined: int
    sd: float | None


@frozen(kw_only=True)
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
    per: Spread | None = None
    targets: Mapping[str, float | None] | None = None
    """Each target's value, where `value` is the mean over several."""
    positives: int | None = None
    """How many of the `n` rows have the positive class, in a binary task."""
    no_interval: str | None = None
    """Why an interval that was asked for is withheld."""


@frozen()
class Gate:
    """A rule and its outcome. `failures` says, in words, what broke it."""

    rule: str
    passed: bool
    failures: tuple[str, ...] = ()
    closest: str = field(default="", compare=False, repr=False)
    """The judged value that came closest to failing, in words, for a reviewer of a pass."""
    failed_on: tuple[tuple[str, str, Slice], ...] = field(default=(), compare=False, repr=False)
    """The model, metric and slice of each value that broke it, so that a report can lead there."""


@frozen(kw_only=True)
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


@frozen()
class ColumnsRead:
    """The names of the columns that played each part."""

    truth: list[str] = field(default_factory=list)
    models: dict[str, list[str]] = field(default_factory=dict)
    id: list[str] = field(default_factory=list)
    fold: str | None = None
    group: str | None = None
    weight: str | None = None
    ignored: list[str] = field(default_factory=list)
    """The numeric columns that were not used."""
    rows_left_out: int = 0


@frozen()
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
    target: str | None = None


@frozen()
class MetricFacts:
    """What a report needs to know about a metric."""

    name: str
    direction: str
    tasks: list[str]
    low: float | None
    high: float | None
    """The ends of its range; None where it has no end."""
    definition: str
    undefined: str | None
    aliases: list[str]
    needs: str
    """The kind of prediction that it judges, such as "scores"."""


@frozen()
class Section(Generic[Entry]):
    """A named table of a result. Each kind is a subclass, whose entries are named tuples."""

    name: ClassVar[str]
    """Its key in the JSON report."""
    title: ClassVar[str] = ""
    """With a title, every report shows it as a table with a column for each field."""
    entries: Sequence[Entry]

    def to_dict(self) -> dict[str, Any]:
        entries: Sequence[Any] = self.entries
        return {self.name: [entry._asdict() for entry in entries]}


def finite(value: float) -> float | None:
    """JSON has no NaN or Infinity."""
    return float(value) if math.isfinite(value) else None


def slice_name(where: Slice) -> str:
    """'region=north, plan=free', or 'all rows'."""
    if where is None:
        return "all rows"
    return ", ".join(f"{column}={value or EMPTY_SLICE}" for column, value in where.items())


def slicing_of(where: Mapping[str, str]) -> tuple[str, ...]:
    """The names that --by crossed to make the slice."""
    return where.by if isinstance(where, SliceValues) else tuple(where)


def is_band(where: Slice) -> bool:
    """Whether the slice was cut from numbers or dates. Those show a trend in their own order."""
    return where is not None and slicing_of(where) != tuple(where)

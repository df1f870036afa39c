"""All that a job found: rows, comparisons, gates, notices and curves. Reports read nothing else."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

from evalkit.choices import one_of
from evalkit.errors import InputError, listed, quoted
from evalkit.provenance import Provenance

if TYPE_CHECKING:
    import pandas as pd


GIVEN = "given"
ESTIMATED = "estimated"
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


@dataclass(frozen=True)
class Notice:
    """Something legal that the user should know. The code is stable; the wording is not."""

    code: str
    message: str


@dataclass(frozen=True)
class Spread:
    """How a metric varies over the groups of --per."""

    column: str
    groups: int
    """How many groups have a value, and so make up the mean."""
    undefined: int
    sd: float | None


@dataclass(frozen=True)
class Runs:
    """How a metric varies over the runs of one model."""

    count: int
    sd: float | None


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
    per: Spread | None = None
    runs: Runs | None = None
    """Set where `value` is the mean over several runs."""
    targets: Mapping[str, float | None] | None = None
    """Each target's value, where `value` is the mean over several."""
    positives: int | None = None
    """How many of the `n` rows have the positive class, in a binary task."""
    no_interval: str | None = None
    """Why an interval that was asked for is withheld."""


@dataclass(frozen=True)
class Gate:
    """A rule and its outcome. `failures` says, in words, what broke it."""

    rule: str
    passed: bool
    failures: tuple[str, ...] = ()
    closest: str = field(default="", compare=False, repr=False)
    """The judged value that came closest to failing, in words, for a reviewer of a pass."""
    failed_on: tuple[tuple[str, str, Slice], ...] = field(default=(), compare=False, repr=False)
    """The model, metric and slice of each value that broke it, so that a report can lead there."""
    excused: bool = field(default=False, compare=False, repr=False)
    """Whether a value missed the rule, but by no more than chance."""

    @property
    def as_passed(self) -> str:
        """The rule, with the reason for a pass that its value would not explain."""
        return f"{self.rule} ({self.closest})" if self.excused else self.rule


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


@dataclass(frozen=True)
class Curve:
    """A thinned line or set of points for a figure."""

    kind: str
    name: str
    """The model or the metric that the curve shows."""
    x: Sequence[float]
    y: Sequence[float]
    weights: Sequence[float] = ()
    """The rows behind each point, where they differ."""
    label: str | None = None
    """The class or the subset of rows that the curve shows. None means all of them."""
    target: str | None = None


@dataclass(frozen=True)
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
    promised: float | None = None
    """The value that a sound model would have, as 0.8 is for coverage@0.8."""
    ranks: bool = True
    """Whether one end of its range is the best. The most coverage is not, nor the least width."""


@dataclass(frozen=True)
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


REPORT_VERSION = 1
"""The field `schema` of every JSON report."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings:
    """The values of a result, without the methods that show them."""

    command: str
    task: str
    rows: int
    labels: tuple[str, ...] = ()
    positive: str | None = None
    read: ColumnsRead = field(default_factory=ColumnsRead)
    directions: Mapping[str, str]
    """'higher' or 'lower' for each metric, in the order asked for."""
    results: tuple[Row, ...]
    gates: tuple[Gate, ...] = ()
    notices: tuple[Notice, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    against_best_single: Comparison | None = None
    """A fit's cross-fitted gain over the member that is best on all rows."""
    sections: tuple[Section[Any], ...] = ()
    method: str | None = None
    """The method that a fitting job used."""
    baseline: str | None = None
    """The model that `compare` tested the others against."""
    level: float | None = None
    """The confidence level, if intervals were asked for."""
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """Each model's cut, if --threshold moved any from the default."""
    prices: Mapping[str, float | str] = field(default_factory=dict)
    """What `cost` charges for each outcome: a number, or the name of a column."""
    exact: bool | None = None
    """Whether the search of `threshold` is sure to have found the optimum."""
    short_of_exact: float | None = None
    """How far an inexact search fell short of that optimum, in sample. NaN if it is undefined."""
    blend_metric: MetricFacts | None = None
    """What the members were selected for: by `tune`, or by `prune` if not the first metric."""
    inputs: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """The models that `apply` read, and the columns that it wrote."""
    _metrics: Mapping[str, MetricFacts] = field(default_factory=dict, repr=False)
    _asked: tuple[str, ...] = field(default=(), repr=False)
    """The metrics that were named, or else the defaults: not those added for gates or context."""
    _best: str | None = field(default=None, repr=False)
    """The name of the best single member."""
    _steps: tuple[FittedStep, ...] = field(default=(), repr=False)
    _costs: Mapping[str, tuple[float, float]] = field(
        default_factory=dict, repr=False, compare=False
    )
    """Each trained member's seconds to fit, and to predict. They vary, so no JSON has them."""
    _curves: Callable[[], Sequence[Curve]] = field(default=tuple, repr=False, compare=False)
    """Computed only when a report draws them."""
    _files: tuple[Path, ...] = field(default=(), repr=False, compare=False)
    """The inputs, which nothing may be saved over."""
    _provenance: Provenance | None = field(default=None, repr=False)

    @property
    def steps(self) -> tuple[Mapping[str, Any], ...]:
        """The steps fitted on all rows, as a recipe stores them."""
        return tuple(step.to_dict() for step in self._steps)

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for gate in self.gates)

    @property
    def first_metric(self) -> tuple[str, str]:
        """The name and direction of the metric that ranks models, or that a fit optimised."""
        return next(iter(self.directions.items()))

    @property
    def _overall(self) -> dict[tuple[str, str], float | None]:
        """The values on all rows, by model and metric."""
        return {(row.model, row.metric): row.value for row in self.results if row.slice is None}

    @cached_property
    def _broken(self) -> frozenset[tuple[str, str, str]]:
        places = (place for gate in self.gates for place in gate.failed_on)
        return frozenset((model, metric, slice_name(where)) for model, metric, where in places)

    def _broke_a_gate(self, entries: Iterable[Row | Comparison]) -> bool:
        places = ((each.model, each.metric, slice_name(each.slice)) for each in entries)
        return bool(self._broken) and not self._broken.isdisjoint(places)

    def value(self, metric: str, model: str | None = None, slice: Slice | str = None) -> float:
        """One metric's value, on all rows or on a slice such as {"region": "north"}.

        Of a fit it is the selected model's, cross-fitted. Raises InputError unless exactly one
        value matches and is defined.
        """
        name = (
            one_of(metric, self.directions, "metric")
            if metric not in self._aliases
            else self._aliases[metric]
        )
        rows = [row for row in self.results if row.metric == name]
        if model is None:
            rows = [row for row in rows if row.role == SELECTED] or rows
        models = list(dict.fromkeys(row.model for row in rows))
        if model not in models and (model is not None or len(models) > 1):
            raise InputError(f"Name one of the models {listed(models)}, as in model={models[0]!r}.")
        rows = [row for row in rows if model in (None, row.model)]
        wanted = {k: str(v) for k, v in slice.items()} if isinstance(slice, Mapping) else slice
        found = [row for row in rows if wanted in (row.slice, slice_name(row.slice))]
        if not found:
            slices = listed(dict.fromkeys(slice_name(row.slice) for row in rows))
            raise InputError(f"There is no slice {slice!r}. {name} has a value for {slices}.")
        row = next((row for row in found if row.basis == CROSS_FITTED), found[0])
        if row.value is None:
            raise InputError(f"{name} is undefined for {quoted(row.model)}: {row.undefined}.")
        return row.value

    @property
    def _aliases(self) -> dict[str, str]:
        return {alias: name for name, facts in self._metrics.items() for alias in facts.aliases}

    def entries(self, kind: type[Section[Entry]]) -> Sequence[Entry]:
        """The entries of the section of that kind, or none if there is no such section."""
        return next((each.entries for each in self.sections if isinstance(each, kind)), ())

    def _further_fields(self) -> dict[str, Any]:
        """The sections, and the fields of one command only, as the JSON report has them."""
        found: dict[str, Any] = {} if self.method is None else {"method": self.method}
        for section in self.sections:
            found |= section.to_dict()
        optional = {
            "against_best_single": self.against_best_single and _plain(self.against_best_single),
            "baseline": self.baseline,
            "level": self.level,
            "thresholds": dict(self.thresholds) or None,
            "prices": dict(self.prices) or None,
            "exact": self.exact,
            "short_of_exact": self.short_of_exact,
            "blend_metric": self.blend_metric and self.blend_metric.name,
            "inputs": list(self.inputs) or None,
            "columns": list(self.columns) or None,
            "provenance": self._provenance and deepcopy(self._provenance.to_dict()),
        }
        return deepcopy(found) | {
            name: finite(value) if isinstance(value, float) else value
            for name, value in optional.items()
            if value is not None
        }

    def to_dict(self) -> dict[str, Any]:
        report = {
            "schema": REPORT_VERSION,
            "command": self.command,
            "task": self.task,
            "rows": self.rows,
            "labels": list(self.labels),
            "positive": self.positive,
            "read": asdict(self.read),
            "directions": dict(self.directions),
            "results": [_plain(row) for row in self.results],
            "steps": list(self.steps),
            "gates": [
                {"rule": gate.rule, "passed": gate.passed, "failures": list(gate.failures)}
                for gate in self.gates
            ],
            "notices": [{"code": each.code, "message": each.message} for each in self.notices],
        }
        if self.comparisons:
            report["comparisons"] = [_plain(comparison) for comparison in self.comparisons]
        return report | self._further_fields()

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame([flattened(_plain(row)) for row in self.results])
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))


def flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    """A report's row for a table: `per`, `runs` and `targets` become columns such as `per_sd`."""
    nested = [name for name in ("per", "runs", "targets") if name in row]
    columns = {f"{name}_{key}": value for name in nested for key, value in row[name].items()}
    return {name: value for name, value in row.items() if name not in nested} | columns


def _plain(entry: Row | Comparison) -> dict[str, Any]:
    plain = {**vars(entry), "slice": entry.slice and dict(entry.slice)}
    for name in ("per", "runs"):
        if spread := plain.pop(name, None):
            plain[name] = asdict(spread)
    if targets := plain.pop("targets", None):
        plain["targets"] = dict(targets)
    return plain

"""The registry of metrics. Each is one formula, with its facts declared beside it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from inspect import getdoc
from typing import Any, Literal, TypeVar

import numpy as np

from evalkit.errors import InputError, quoted, suggestion
from evalkit.flags import Flag
from evalkit.metrics.own_function import OwnFunction
from evalkit.metrics.summaries.base import Summary
from evalkit.metrics.summaries.calls import Calls
from evalkit.metrics.summaries.means import Mean, RowMeans
from evalkit.predictions import Array, Output, Predictions

Need = Literal["values", "decisions", "scores", "probabilities", "ranking"]
RestsOn = Literal["rows", "positives", "negatives", "two_classes", "every_class"]
BlendLoss = Literal["squared", "absolute", "roughly_absolute", "relative", "logarithmic"]
Formula = TypeVar("Formula", bound=Callable[..., Array])

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, math.inf)


@dataclass(frozen=True)
class Parameter:
    """What follows the @ in a metric's name."""

    name: str
    meaning: str
    valid: Callable[[float], bool]
    whole: bool = False
    share: bool = False
    """Whether it may be written as a percentage."""
    default: float | None = None
    optional: bool = False
    """Whether the bare name is a metric too, with no argument."""


@dataclass(frozen=True)
class Caveat:
    """Something a metric did to some rows or classes, which users are told about."""

    code: str
    count: Callable[..., int]
    noun: tuple[str, str]
    message: str


@dataclass(frozen=True)
class Extra:
    """A further column that a metric reads. It arrives in `Predictions.extras`."""

    name: str
    numeric: bool = False
    """Whether it must hold numbers. Otherwise its cells decide between numbers and text."""


@dataclass(frozen=True)
class Metric:
    name: str
    definition: str
    formula: Callable[..., Array]
    """Totals to values. It broadcasts over leading axes, and gives NaN where undefined."""
    summary: type[Summary]
    needs: Need
    tasks: tuple[str, ...]
    """The tasks that it suits. The first is the one that it is mainly for."""
    direction: Literal["higher", "lower", "none"]
    """With none, it can be scored, gated and constrained, but not ranked or optimised."""
    bounds: tuple[float, float] = UNIT
    bounds_at: Callable[[float], tuple[float, float]] | None = None
    """The narrower bounds that hold once the parameter is known."""
    undefined: str = ""
    """The reason to give when the formula has no value."""
    aliases: tuple[str, ...] = ()
    parameter: Parameter | None = None
    arguments: tuple[float, ...] = ()
    per_row: Callable[..., Array] | None = None
    slope: Callable[..., Array] | None = None
    """For a convex loss, the derivative of `per_row` in each score. Its tangents lie under it, so
    a search can rule out blends without scoring them. NaN marks a row that has no such tangent."""
    curvature: Callable[[Predictions], float] | None = None
    """For a loss of squares, how far it is above a tangent at a distance of 1 in one score."""
    needs_positive: bool = False
    """Whether swapping the two classes of a binary task changes the value, other than through a
    score that lies exactly on the threshold or a bin edge."""
    compares_rows: bool = False
    """Whether it ranks rows against each other, so that folds are averaged, not pooled."""
    by_class: bool = False
    """Whether it is a sum of one term a class, so that each label can be tuned alone."""
    is_maximum: bool = False
    """Whether it is the largest of a term for each cut, where other metrics of ranks are sums."""
    proportion: Callable[[Any], tuple[Array, Array]] | None = None
    """Totals to (successes, trials), for a metric that is their ratio."""
    rests_on: RestsOn = "rows"
    """The classes whose rows limit what it can show. Accuracy and mean losses rest on none."""
    counted_class: int | None = None
    """For a count or a share of one class's rows, that class."""
    often_in_percent: bool = False
    """Whether it is a fraction that may pass 1, and that people often quote as a percentage."""
    is_count: bool = False
    """Whether it grows with the rows, where other metrics are rates or means."""
    marks_rows: bool = False
    """Whether it is the share of the rows that it counts which were decided rightly, or wrongly."""
    averages_marks: bool = False
    """Whether it is a mean of values that were each 0 or 1, and so varies as a proportion does."""
    is_share_flagged: bool = False
    """Whether it is the share of all rows that reach the cut, whatever their truth."""
    rewards_corrections: bool = False
    """Whether it is sure never to fall when a wrong binary decision is put right."""
    cuts_expected_grade: bool = False
    """Whether its best decisions are cuts of the expected grade, which can be found exactly."""
    blend_loss: BlendLoss | None = None
    """The loss under which a blend of numbers serves it."""
    influence: Callable[..., Array | None] | None = None
    """A Scorer and the metric to the derivative in each row's weight. A row mean needs none."""
    placements: Callable[..., Array] | None = None
    """For a mean over pairs of a positive and a negative row, each row's mean over its pairs."""
    no_skill: float | None = None
    """What a group of --per counts as when the prediction, and not the truth, leaves no value."""
    inverted_below: float | None = None
    """A value so far under chance that the wrong class was probably taken for positive."""
    caveat: Caveat | None = None
    extras: tuple[Extra, ...] = ()
    history_power: int = 0
    """For an error that is scaled by its series' history, the power of the changes there."""
    in_regression: "Metric | None" = None
    """What its name means for a regression, where that takes another summary."""
    levels: Callable[..., tuple[float, ...]] | None = None
    """For a metric that reads quantiles or bounds: its arguments to the levels that it needs.
    There are none if it takes whichever a model has."""
    promises: bool = False
    """Whether its argument is the value that a sound model would have."""
    ranks: bool = True
    """Whether the better value shows the better model. Useless bounds can win width or coverage."""
    least: Callable[[Predictions], float] | None = None
    """The lower bound on given rows, where it depends on them."""
    prices: tuple[tuple[str, float | str], ...] = ()
    """For a cost, each outcome that was priced, with its number or the name of its column."""
    part: "Metric | None" = None
    """For a mean over targets or groups, the metric of each."""
    function: OwnFunction | None = None
    """The user's function, if the metric is one."""

    @property
    def sign(self) -> int:
        """1 or -1, such that the value times the sign is better when higher."""
        self.require_direction()
        return 1 if self.direction == "higher" else -1

    def require_direction(self) -> None:
        if self.direction != "none":
            return
        way_out = f"Name another metric, and hold this one to a range with {Flag('--require')}."
        if self.function:
            way_out = 'Say which with @evalkit.custom_metric(direction="higher") or "lower".'
        raise InputError(
            f"{self.name} has no direction: neither higher nor lower is known to be better. "
            + way_out
        )

    @property
    def built_in(self) -> bool:
        """Whether evalkit knows the formula, and so which loss serves it."""
        return self.function is None and self.formula.__module__.startswith("evalkit.metrics")

    @property
    def signature(self) -> str:
        """How the listing spells it: `map@k`."""
        return f"{self.name}@{self.parameter.name}" if self.parameter else self.name

    @property
    def plan(self) -> tuple[Any, ...]:
        """The summary's class and arguments. Metrics with equal plans share one summary."""
        if self.part:
            return self.summary, self.part
        if self.function and self.summary is Calls:
            return (Calls, self.function, self.needs)
        per_row = (self.per_row,) if self.per_row else ()
        return (self.summary, *per_row, *(self.arguments if self.summary.takes_argument else ()))

    def prepare(self, data: Predictions, output: Output) -> Summary:
        summary, *arguments = self.plan
        with np.errstate(all="ignore"):
            return summary(data, output, *arguments)

    def of(self, totals: Any) -> Array:
        with np.errstate(all="ignore"):
            return self.formula(totals, *(() if self.summary.takes_argument else self.arguments))

    def merit(self, values: Array | float) -> Array:
        """Values as a search compares them: more is better, and undefined is worst."""
        return np.where(np.isfinite(values), self.sign * values, -np.inf)


REGISTRY: dict[str, Metric] = {}


def register(entry: Metric) -> None:
    REGISTRY[entry.signature] = entry


def metric(name: str, summary: type[Summary], **facts: Any) -> Callable[[Formula], Formula]:
    """Register a formula over a summary's totals. Its docstring is its definition."""

    def add(formula: Formula) -> Formula:
        register(Metric(name, _definition(formula), formula, summary, **facts))
        return formula

    return add


def row_metric(
    name: str,
    *,
    definition: str = "",
    finish: Callable[[Array], Array] = np.asarray,
    leaves_out: str = "",
    **facts: Any,
) -> Callable[[Formula], Formula]:
    """Register the weighted mean of a formula for one row, passed through `finish`.

    A NaN row makes the metric undefined, unless `leaves_out` says which rows are skipped.
    """

    def mean(totals: Mean) -> Array:
        value = finish(totals.total / totals.weight)
        return value if leaves_out else np.where(totals.missing > 0, np.nan, value)

    def add(per_row: Formula) -> Formula:
        def skipped(data: Predictions, output: Output, *arguments: float) -> int:
            return int(np.isnan(per_row(data, output, *arguments)).sum())

        if leaves_out:
            facts["undefined"] = f"every row has {leaves_out}"
            facts["caveat"] = Caveat(
                "rows_left_out", skipped, ("row", "rows"), f"left out {{}} with {leaves_out}"
            )
        text = definition or _definition(per_row)
        register(Metric(name, text, mean, RowMeans, per_row=per_row, **facts))
        return per_row

    return add


def parse_metric(text: str, extra: Iterable[Metric] = ()) -> Metric:
    """The metric that `name` or `name@parameter` spells. It never loads code."""
    extra = tuple(extra)
    # The user's own functions come first, and exact case tells two of them apart.
    for spelt in (str.strip, lambda name: name.strip().casefold().replace("-", "_")):
        for entry in extra:
            if entry.function and spelt(entry.name) == spelt(text):
                return entry
    name, at, argument = (part.strip() for part in text.casefold().partition("@"))
    name = name.replace("-", "_").replace(" ", "_")
    added = (entry for entry in extra if not (entry.arguments or entry.function))
    known = [*REGISTRY.values(), *added]
    named = [entry for entry in known if name == entry.name or name in entry.aliases]
    if not named:
        if name == "cost":
            raise InputError(
                f"The metric cost needs prices, such as {Flag('--cost', 'fp=5,fn=amount')}"
                ", which score, "
                "compare, threshold and tune take."
            )
        if name.rstrip("_") == "pass" and at:
            raise InputError(
                f"{quoted(text)} needs each sample's mark. Name its column with {Flag('--value')}."
            )
        if name == "crps":
            raise InputError(
                "The CRPS needs a whole distribution. Ask for wis, which comes near it where the "
                "quantiles are many and evenly spaced."
            )
        if "." in name and name.replace(".", "_").isidentifier():
            module, _, function = text.strip().rpartition(".")
            raise InputError(f"To name a function, write {module}:{function}, with a colon.")
        spellings = [s for entry in known for s in (entry.signature, *entry.aliases)]
        spellings += [entry.name for entry in extra if entry.function]
        raise InputError(
            f"There is no metric {quoted(text)}.{suggestion(name, spellings)} "
            "`evalkit metrics` lists them all."
        )
    # `precision` and `precision@k` are two metrics.
    entry = max(named, key=lambda entry: bool(entry.parameter) == bool(at))
    parameter = entry.parameter
    if parameter is None and at:
        raise InputError(
            f"The metric {entry.name} takes no parameter. Leave out {quoted(at + argument)}."
        )
    if parameter is None or (parameter.optional and not at):
        return entry
    if parameter.share and argument.endswith("%"):
        # Dividing by 100 would round a second time, and 0.7% would not be 0.007.
        argument = f"{argument[:-1].strip()}e-2"
    try:
        value = float(argument if at or parameter.default is None else parameter.default)
    except ValueError:
        value = math.nan
    if not (parameter.valid(value) and math.isfinite(value)) or (parameter.whole and value % 1):
        fault = "has a parameter that cannot be used" if argument else "needs a parameter"
        raise InputError(
            f"{quoted(text)} {fault}: write {entry.signature}, "
            f"where {parameter.name} is {parameter.meaning}."
        )
    value = int(value) if value % 1 == 0 else value
    bounds = entry.bounds_at(value) if entry.bounds_at else entry.bounds
    return replace(entry, name=f"{entry.name}@{value}", arguments=(value,), bounds=bounds)


def _definition(formula: Callable[..., Array]) -> str:
    return " ".join((getdoc(formula) or "").split())

"""What a job asks of the reading layer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.metrics import Metric


@dataclass(frozen=True)
class ReadRequirements:
    metrics: Sequence[Metric] = ()
    fitting: bool = False
    """The job fits steps, so it needs scores, folds and ids."""
    raw_scores: bool = False
    """The job makes probabilities itself, so any scores will do."""
    cuts: bool = False
    """The job cuts scores: whole-number truth is ordinal, and the positive class matters."""
    by: Sequence[str] = ()
    query: str | None = None
    item: str | None = None
    threshold: float | Mapping[str, float] | None = None
    """One cut for all models, or a cut for each by its name."""
    confusion: bool = False
    """The job shows a table of decisions, whichever metrics it has."""
    usual: bool = False
    """The job shows the usual metrics of whatever it reads, besides `metrics`."""
    gated: bool = False
    """A gate will judge the result, so nothing that could fail it may be left out on a guess."""
    resampled: bool = False
    """The job makes intervals or tests."""
    own_rows: bool = False
    """The job judges each model alone, so stacked models need not have the same rows."""
    history: bool = False
    """The series' earlier values were given, so the rows are forecasts."""
    within_series: bool = False
    """The job may fit each series apart, so its folds must not keep a named series whole."""
    values: Sequence[str] = ()
    """The columns that hold a value for each example. With any, there is no truth."""
    prices: Sequence[str] = ()
    """The columns of prices that a recipe decides by."""

    def __post_init__(self) -> None:
        if isinstance(self.threshold, float) and not math.isfinite(self.threshold):
            raise InputError(
                f"{Flag('--threshold')} must be a finite number, not {self.threshold}."
            )

    @property
    def by_columns(self) -> list[str]:
        """The columns that `by` may mean: age@4 is a column of that name, or else `age`."""
        return [*self.by, *(name.rpartition("@")[0] for name in self.by if "@" in name)]

    @property
    def extras(self) -> dict[str, Flag | str]:
        """Each further column that is read, with what needs it."""
        of_metrics = {
            extra.name: f"the parameter {extra.name} of {metric.name}"
            if metric.function
            else Flag(f"--{metric.name}")
            for metric in self.metrics
            for extra in metric.extras
        }
        return of_metrics | dict.fromkeys(self.prices, "the recipe, which decides by its prices")

    @property
    def pass_at(self) -> tuple[int, ...]:
        """Each k of pass@k."""
        metrics = self.metrics if self.values else ()
        return tuple(sorted({int(k) for metric in metrics for k in metric.arguments}))

    @property
    def scaled(self) -> list[Metric]:
        """The metrics that need the series' history."""
        return [metric for metric in self.metrics if metric.history_power]

    def given_history(self, history: object) -> "ReadRequirements":
        if history is None and self.scaled:
            raise InputError(
                f"{self.scaled[0].name} scales each series by its earlier values. Give the table "
                f"that the models learnt from with {Flag('--history')}."
            )
        given = history is not None
        return self if self.history == given else replace(self, history=given)

    @property
    def scores_only(self) -> bool:
        """Whether the job makes its own decisions from scores, and takes none from the input."""
        return self.fitting or self.threshold is not None

    @property
    def heeds_groups(self) -> bool:
        """Whether it matters which rows belong together, as it does to resamples and folds."""
        return self.resampled or self.fitting

    @property
    def point_only(self) -> bool:
        """Whether nothing will read a quantile or a bound."""
        judged = self.metrics and not (self.fitting or self.usual)
        return bool(judged) and not self.reads_levels

    @property
    def reads_levels(self) -> bool:
        """Whether a metric that was asked for reads a quantile or a bound."""
        return any(metric.levels for metric in self.metrics)

    def first(self, *kinds: str) -> Metric | None:
        """The first metric that needs one of these kinds of prediction."""
        return next((metric for metric in self.metrics if metric.needs in kinds), None)


class _HasNeeds(Protocol):
    @property
    def needs(self) -> ReadRequirements: ...


Plan = TypeVar("Plan", bound=_HasNeeds)
"""What a command derives from its options, among which is what it needs read."""

"""What a job asks of the reading layer, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalkit.metrics import Metric
from evalkit.predictions import BINARY, Predictions
from evalkit.results import Notice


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
    threshold: float | None = None

    def first(self, *kinds: str) -> Metric | None:
        """The first metric that needs one of these kinds of prediction."""
        return next((metric for metric in self.metrics if metric.needs in kinds), None)


@dataclass(frozen=True)
class Reading:
    data: Predictions
    notices: tuple[Notice, ...] = ()
    positive_known: bool = True
    """False when a binary task's classes are merely in sorted order."""
    ids: Any = None
    """Arrow strings as typed, or a DataFrame's own values."""
    id_name: str | None = None
    index: Any = None
    """The rows' index, if they came from a DataFrame."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Where each model's scores were: one column, or one for each class in order."""
    truth_names: tuple[str, ...] = ()
    """The truth's columns, unless predictions have those names too."""
    labelled: tuple[str, ...] = ()
    """The models that held class labels, not scores."""

    @property
    def positive(self) -> str | None:
        known = self.data.task == BINARY and self.positive_known
        return self.data.labels[1] if known else None

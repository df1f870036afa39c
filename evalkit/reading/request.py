"""What a job asks of the reading layer."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from evalkit.errors import InputError
from evalkit.frozen import frozen
from evalkit.metrics import Metric
from evalkit.schema import Schema

if TYPE_CHECKING:
    from evalkit.steps.recipe import Expectations


@frozen()
class FeatureChoice:
    """The table is to train on. Each name or glob of columns comes with where it was written."""

    drop: Mapping[str, str]
    categorical: Mapping[str, str]
    classify: bool
    """Whether the members are classifiers."""


@frozen()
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
    features: FeatureChoice | None = None
    recipe: "Expectations | None" = None
    """The rows have no truth, and this recipe supplies their task, classes and models."""
    trained_on: Schema | None = None
    """The rows have no truth, and this training table supplies their task and features."""
    known_ids: Sequence[Sequence[str]] = ()
    """The sets of columns that may be the id of rows without a truth, besides `id`."""

    def __post_init__(self) -> None:
        if isinstance(self.threshold, float) and not math.isfinite(self.threshold):
            raise InputError(f"--threshold must be a finite number, not {self.threshold}.")

    @property
    def labelled(self) -> bool:
        return self.recipe is None and self.trained_on is None

    @property
    def keeps_ids(self) -> bool:
        """Whether the job can write rows, which then carry their ids."""
        return self.fitting or not self.labelled

    @property
    def by_columns(self) -> list[str]:
        """The columns that `by` may mean: age@4 is a column of that name, or else `age`."""
        return [*self.by, *(name.rpartition("@")[0] for name in self.by if "@" in name)]

    @property
    def extras(self) -> dict[str, Metric]:
        """Each further column that the metrics read, with a metric that does."""
        return {extra.name: metric for metric in self.metrics for extra in metric.extras}

    def first(self, *kinds: str) -> Metric | None:
        """The first metric that needs one of these kinds of prediction."""
        return next((metric for metric in self.metrics if metric.needs in kinds), None)

"""The kinds of Section. A new one is a named tuple for its entries, and a name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from evalkit.findings import Entry, FittedStep, Section


class ConfusionMatrix(NamedTuple):
    model: str
    labels: list[str]
    counts: list[list[float]]
    """A row for each true class, and a column for each predicted one."""


class Confusions(Section[ConfusionMatrix]):
    name = "confusions"

    def to_dict(self) -> dict[str, Any]:
        """`confusion` is the first model's matrix. The whole list follows if there are several."""
        first = {"confusion": self.entries[0]._asdict()}
        return first | super().to_dict() if len(self.entries) > 1 else first


MOST_SHOWN_CLASSES = 40
"""Of more classes, a report for people shows only the worst."""


class ClassScore(NamedTuple):
    model: str
    label: str
    precision: float | None
    recall: float | None
    f1: float | None
    support: float


class PerClass(Section[ClassScore]):
    name = "per_class"


class FoldScore(NamedTuple):
    """What was fitted on the other folds, and how it and the baseline did on this one."""

    fold: str
    n: int
    method: str
    steps: Sequence[FittedStep]
    metric: str
    value: float | None
    baseline: float | None
    best_single: float | None = None


class Folds(Section[FoldScore]):
    name = "folds"

    def to_dict(self) -> dict[str, Any]:
        folds = [
            fold._asdict() | {"steps": [step.to_dict() for step in fold.steps]}
            for fold in self.entries
        ]
        return {self.name: folds}


class Breach(NamedTuple):
    """A method or a model whose reported value does not meet a rule of `--subject-to`."""

    model: str
    role: str
    rule: str


class Breaches(Section[Breach]):
    name = "breaches"


class Gap(NamedTuple):
    """The largest value among the slices of `by`, less the smallest."""

    model: str
    metric: str
    by: str
    gap: float | None


class GapAndRatio(NamedTuple):
    """A gap, with the smallest value over the largest."""

    model: str
    metric: str
    by: str
    gap: float | None
    ratio: float | None


class Gaps(Section[Gap | GapAndRatio]):
    name = "gaps"
    title = "Gaps between slices"


class Standing(NamedTuple):
    """A model's place on all rows. One whose value is undefined has none."""

    model: str
    metric: str
    rank: int | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    difference: float | None = None
    """Its value less the best model's."""
    p_adjusted: float | None = None
    tied_with_best: bool | None = None
    """Whether it is the best or cannot be told from it. None if the rows allow no test."""


class Leaderboard(Section[Standing]):
    """For each metric in turn, the models from the best down."""

    name = "leaderboard"
    FEWEST_MODELS = 3


class ReliabilityBin(NamedTuple):
    stage: str
    """Either "before" or "after" calibration."""
    low: float
    high: float
    n: float
    predicted: float
    observed: float


class Reliability(Section[ReliabilityBin]):
    name = "reliability"
    STAGES = ("before", "after")

    def to_dict(self) -> dict[str, Any]:
        keys = ("from", "to", "n", "predicted", "observed")
        stages: dict[str, list[Any]] = {stage: [] for stage in self.STAGES}
        for stage, *values in self.entries:
            stages[stage].append(dict(zip(keys, values, strict=True)))
        return {self.name: stages}


class StageScore(NamedTuple):
    """The value of a chain up to this stage, and its change from the stage before."""

    stage: str
    method: str
    value: float | None
    change: float | None


class Ladder(Section[StageScore]):
    name = "ladder"


class SearchMove(NamedTuple):
    """A member added or removed, and the ensemble's value and size after that."""

    action: str
    member: str | None
    value: float | None
    size: int


class ChosenMoves(Section[SearchMove]):
    name = "path"


class ExploredMoves(Section[SearchMove]):
    name = "explored"


class Correlation(NamedTuple):
    a: str
    b: str
    correlation: float


@dataclass(frozen=True)
class Correlations(Section[Correlation]):
    """The closest pairs of members, the closest first."""

    name = "correlations"
    members: Sequence[str] = ()
    grid: Sequence[Sequence[float]] = ()
    """For the figure: every pair of `members`, among whom like ones are adjacent."""


class Contribution(NamedTuple):
    model: str
    effect: float
    """The mean slope of the output, before any cut, in this model."""


class Ablation(NamedTuple):
    """How much worse the first metric is on held-out rows without a model, with an interval."""

    loss_if_dropped: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Contributions(Section[Contribution]):
    name = "contributions"
    ablations: Mapping[str, Ablation] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        tested = {model: ablation._asdict() for model, ablation in self.ablations.items()}
        return {self.name: [each._asdict() | tested.get(each.model, {}) for each in self.entries]}


class ByMember(Section[tuple[str, Entry]]):
    """Pairs of a member and a value, which the JSON report has as one object."""

    def to_dict(self) -> dict[str, Any]:
        return {self.name: dict(self.entries)}


class FoldsKeptIn(ByMember[int]):
    name = "kept"


class BestRounds(ByMember[list[int]]):
    name = "best_rounds"


class TargetBlend(NamedTuple):
    target: str
    blend: str


class TargetBlends(Section[TargetBlend]):
    name = "target_blends"
    title = "The blend of each target"


class Shift(NamedTuple):
    """An input whose new predictions are not like those that a recipe was fitted on."""

    model: str
    column: str
    psi: float
    mean_before: float
    mean_now: float
    sd_before: float
    sd_now: float


class Shifts(Section[Shift]):
    name = "shifts"
    title = "Inputs that have moved since the fit"


class Promised(NamedTuple):
    """A recipe's held-out value, with its standard error if that is known."""

    metric: str
    value: float
    error: float | None


class Expected(Section[Promised]):
    name = "expected"

    def to_dict(self) -> dict[str, Any]:
        return {self.name: {entry.metric: entry.value for entry in self.entries}}


class PartCoverage(NamedTuple):
    label: str
    n: int
    coverage: float | None
    size: float | None
    """The mean width of the intervals, or number of classes in the sets."""


class CoverageByPart(Section[PartCoverage]):
    part: ClassVar[str]
    """What the rows are divided by."""


class CoverageByClass(CoverageByPart):
    name, part = "coverage_by_class", "class"


class CoverageByTarget(CoverageByPart):
    name, part = "coverage_by_target", "target"


class CoverageBySeries(CoverageByPart):
    name, part = "coverage_by_series", "series"


class CoverageByPrediction(CoverageByPart):
    name, part = "coverage_by_prediction", "prediction"

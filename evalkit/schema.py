"""What the columns of a job's tables mean. A Schema holds no rows."""

import operator
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

Key = Decimal | str
"""What all spellings of a label share: 1, 1.0 and True are Decimal(1)."""
Spellings = dict[Key, str]
"""Each label with the text that stands for it in reports."""

SERIES, WHEN, CUTOFF = "series of row", "time of row", "cutoff"
"""A forecast's columns, as roles. `series` and `time` are roles only if an option named them."""

OBSERVATION = "observation"
"""The role of the columns, taken together, that group the forecasts of overlapping windows."""

TRUTH_TIME = "time of truth"
"""The role of the time that a row forecasts, where --time parts the rows of one observation."""

HORIZON = "horizon"
"""The slices that need no column. As a role, it is the cutoff under the name given to --by."""


class Place(NamedTuple):
    """A column, by the number of its table and its position there."""

    table: int
    position: int
    name: str


class Required(NamedTuple):
    """A column that may have no gaps. In a column of text, NA is a name and not a gap."""

    place: Place
    is_text: bool


@dataclass(frozen=True)
class Classes:
    """Each class as it is spelt, in order. In a binary task the second is positive.

    A regression has none, or else its several targets, which name columns as labels do.
    """

    spellings: Mapping[Key, str] = field(default_factory=dict)
    grades: tuple[float, ...] | None = None
    positive_known: bool = True
    """False when a binary task's classes are merely in sorted order."""

    @cached_property
    def order(self) -> dict[Key, int]:
        return {key: at for at, key in enumerate(self.spellings)}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.spellings.values())


@dataclass(frozen=True)
class Model:
    """Where one model's predictions are: in a single column, in a column a class, or both.

    Values for each example are in `by_class`, under the names of their metrics.
    """

    name: str
    single: Place | None = None
    by_class: Mapping[Key, Place] = field(default_factory=dict)
    confidence: Place | None = None
    """The probability of the label in the single column, whichever class that is."""
    quantiles: Mapping[float, Place] = field(default_factory=dict)
    """By rising level. The single column is the point prediction, or else the median, or None."""
    bounds: tuple[Place, ...] = ()
    """The low and high ends of an interval whose level the file does not state."""
    inferred: bool = False
    """It was taken for a model only because nothing else claimed its columns."""
    holds_labels: bool = False
    """The single column holds class labels, not scores."""
    scale: str = ""
    """What its cells hold: probability, percent, logit, log, margin, raw or rank. Else empty."""
    probabilities: bool = False
    """Its scores are probabilities, or are turned from their scale into them."""
    cut: float | None = None
    """Where those scores are cut, if their scale settles that and no --threshold is given."""
    saturates: bool = False
    """Its logits are so large that their probabilities would tie."""
    shift: int = 0
    """What is added to its labels, if they count the classes from another start than the truth."""
    hard: bool = False
    """Every score is 0 or 1."""
    reason: str = field(default="", compare=False)
    """Why these columns were taken for a model, in a few words."""

    @property
    def places(self) -> list[Place]:
        return [*self.point_places, *(p for p in self.spread_places if p != self.single)]

    @property
    def in_column_order(self) -> dict[Key, Place]:
        """Each class's column, from the table's left to its right."""
        return dict(sorted(self.by_class.items(), key=lambda item: item[1].position))

    @property
    def point_places(self) -> list[Place]:
        return [*filter(None, [self.single, self.confidence]), *self.by_class.values()]

    @property
    def spread_places(self) -> list[Place]:
        """The columns of its quantiles or bounds."""
        return [*self.quantiles.values(), *self.bounds]

    @property
    def label_beside_score(self) -> bool:
        return self.single is not None and len(self.point_places) > 1

    @property
    def score_places(self) -> list[Place]:
        """Any other column outranks the single one, which then holds the decisions."""
        return [*self.by_class.values()] or self.point_places[-1:] or self.spread_places


class Banding(NamedTuple):
    """How --by cuts a column: into quantiles, at edges, or by a period of the calendar."""

    column: str
    quantiles: int = 0
    edges: tuple[float, ...] = ()
    period: str = ""
    year_last: bool = False
    """Some dates end in their year, so only the whole column tells the day from the month."""


@dataclass(frozen=True)
class ValueKind:
    """What a column of values shows. Those of several models, or of a table's parts, add up."""

    negative: bool = False
    positive: bool = False
    graded: bool = False
    """Some sample is neither 0 nor 1."""
    between: bool = False
    """Some question's mean is neither 0 nor 1."""

    def __add__(self, other: "ValueKind") -> "ValueKind":
        return ValueKind(*map(operator.or_, astuple(self), astuple(other)))


class Feature(NamedTuple):
    """A column to train on, under the name that the training table gave it."""

    name: str
    place: Place
    categorical: bool


@dataclass(frozen=True, kw_only=True)
class Schema:
    task: str
    classes: Classes
    truth: tuple[Place, ...]
    """Several columns are labels' indicators, or numeric targets. Unlabelled rows have none."""
    targets: tuple[str, ...] = ()
    """The names of a regression's targets, if it has several."""
    models: tuple[Model, ...]
    features: tuple[Feature, ...] = ()
    roles: Mapping[str, tuple[Place, ...]]
    """The fold, weight, group, time, query and item, in each table that has them."""
    ids: tuple[Place, ...]
    """The id's columns, in the first table that has them."""
    ignored: tuple[str, ...] = field(default=(), compare=False)
    """The numeric columns that play no part."""
    group_inferred: bool = False
    stacked_by: str | None = None
    """The column that named the models, if they were stacked in rows."""
    slices: Mapping[str, Place]
    bands: Mapping[str, Banding] = field(default_factory=dict)
    """For each name in `slices` that cuts its column, as age@4 does."""
    extras: Mapping[str, Required]
    """The further columns that metrics read."""
    required: tuple[Required, ...]
    anchor: int
    """The table that sets the order of the rows."""
    lists: bool = False
    """The truth's cells are lists."""
    probabilities_for: str | None = None
    """What needs the scores to be probabilities, if anything does."""
    scores_only: bool = True
    """Decisions are to be made from the scores, even where a file has its own."""
    threshold: float | Mapping[str, float]
    """One cut for all models, or a cut for each by its name."""

    words: Mapping[Place, tuple[tuple[str, float], ...]] = field(default_factory=dict)
    """For each column of values, what its words count as: pass is 1."""
    value_kinds: Mapping[str, ValueKind] = field(default_factory=dict)
    pass_at: tuple[int, ...] = ()
    """Each k for which the metrics need pass@k."""

    def role(self, role: str) -> Place | None:
        """The column from the first table that has it."""
        return next(iter(self.roles.get(role, ())), None)

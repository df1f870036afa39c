"""Fitted steps and what they expect, as versioned JSON that holds no code."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Array,
    Output,
    Predictions,
    Quantiles,
)
from evalkit.provenance import note_read
from evalkit.stats.shift import InputDistribution
from evalkit.steps.base import Step, apply_steps, as_json, step_class
from evalkit.steps.conformal import Conformal
from evalkit.steps.per_column import StepPerClass, StepPerTarget
from evalkit.steps.promises import Promises

FORMAT = "evalkit-recipe"
VERSION = 3


@dataclass(frozen=True)
class InputColumns:
    """Where an input was read from, when its name alone would not find it again."""

    __pydantic_config__: ClassVar[Any] = Step.__pydantic_config__

    column: str | None
    """The column of scores or, beside a confidence, of labels."""
    by_class: dict[str, str]
    """The column of each class that has one, in the order in which they stood."""
    confidence: str | None

    @property
    def score_names(self) -> tuple[str, ...]:
        """The columns of scores, if a label may stand beside them."""
        return (*filter(None, [self.confidence]), *self.by_class.values())

    @property
    def names(self) -> tuple[str, ...]:
        return (*filter(None, [self.column]), *self.score_names)


@dataclass(frozen=True)
class Expectations:
    """What a recipe needs of new predictions."""

    __pydantic_config__: ClassVar[Any] = Step.__pydantic_config__

    task: Literal["regression", "binary", "multiclass", "ordinal", "multilabel"]
    labels: tuple[str, ...]
    positive: str | None
    grades: tuple[float, ...] | None
    inputs: tuple[str, ...]
    """The models that the steps read."""
    unused: tuple[str, ...]
    """Models that were offered and left out. One of them is never taken for an input."""
    raw: tuple[str, ...]
    """The inputs that the steps take as they are, and not as probabilities."""
    scales: dict[str, Literal["probability", "percent", "logit", "log", "margin", "raw"]]
    """What each input's values were, and so how new ones are read."""
    class_columns: bool
    """Whether each input has a column a class."""
    labelled: tuple[str, ...]
    """The inputs that hold class labels, where those are not already 0 and 1 for positive."""
    columns: tuple[str, ...]
    """The column, or class columns in order, that every input was in; empty if they differed."""
    truth: tuple[str, ...]
    """Columns that are never predictions."""
    id: str | tuple[str, ...] | None
    model: str | None = None
    """The column that named the inputs, if they were stacked in rows."""
    sources: dict[str, InputColumns] = field(default_factory=dict)
    """For each input, if any column was found by a convention."""
    targets: tuple[str, ...] = ()
    """The names of a regression's targets, if it has several. Each input has a column for each."""
    top: int | None = None
    """How many classes a submission lists, if the steps were fitted for a ranking metric."""
    distributions: dict[str, tuple[InputDistribution, ...]] = field(default_factory=dict)
    """What each input's predictions were like, so that `apply` can tell when they have moved."""

    levels: tuple[float, ...] = ()
    """The quantiles that the steps need of each input."""
    spread_columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each input's column for each of those levels or, with no levels, for its two bounds."""
    series: str | None = None
    """The column that names each row's series, if the widths go by it."""
    forecast_columns: tuple[str, ...] = ()
    """A forecast's series and time, which a query passes on as `apply` does."""
    prices: tuple[str, ...] = ()
    """The columns that hold each row's prices, if the decision goes by them."""
    promises: Promises | None = None
    """What the fit measured, for `monitor`. Versions 1 and 2 have none."""

    @property
    def reads_bounds(self) -> bool:
        return bool(self.spread_columns) and not self.levels

    @property
    def headings(self) -> tuple[str, ...]:
        """What an input's several columns are named after."""
        return self.labels or self.targets

    def named_columns(self) -> set[str]:
        """The fit's columns, but for those that simply hold the input of their name."""
        names = {*self.columns}.union(
            *(source.names for source in self.sources.values()), *self.spread_columns.values()
        )
        sources = ((name, self.sources.get(name)) for name in self.inputs)
        return names - {name for name, own in sources if not own or own.column == name}

    def are_models(self, keys: Iterable[str]) -> bool:
        """Whether a dict with these keys goes by model, and not by column."""
        return {*keys} <= {*self.inputs, *self.unused, *self.prices} - self.named_columns()

    def __post_init__(self) -> None:
        count = len(set(self.labels))
        suits = {REGRESSION: count == 0, BINARY: count == 2}.get(self.task, count > 1)
        if not suits or count != len(self.labels):
            raise ValueError(f"the labels do not suit a {self.task} task")
        if self.positive not in (None, *self.labels[1:2]):
            raise ValueError("the positive class must be the second label")
        if len(self.grades or ()) != (count if self.task == ORDINAL else 0):
            raise ValueError("the grades do not match the labels")
        if self.targets and (self.labels or not 1 < len(self.targets) == len(set(self.targets))):
            raise ValueError("targets must be two or more different names, in a regression")
        by_class = self.task in (MULTICLASS, MULTILABEL) or bool(self.targets)
        if self.task != ORDINAL and self.class_columns != by_class:
            raise ValueError(f"class_columns does not suit a {self.task} task")
        if self.top is not None and not 1 <= self.top <= count:
            raise ValueError("top must be from 1 to the number of classes")
        counts = {name: len(columns) for name, columns in self.spread_columns.items()}
        if (counts or self.levels) and counts != dict.fromkeys(self.inputs, len(self.levels) or 2):
            raise ValueError("each input needs a column for each level, or for two bounds")
        if not self.inputs:
            raise ValueError("it names no input")
        unscaled = {name for name, scale in self.scales.items() if scale in ("raw", "margin")}
        if self.scales.keys() != set(self.inputs) or unscaled.difference(self.raw):
            raise ValueError("the scales do not fit its inputs")
        described = {each.column for known in self.distributions.values() for each in known}
        if self.distributions.keys() - self.inputs or described - {None, *self.headings}:
            raise ValueError("the distributions do not fit its inputs and classes")

    def output_of(self, name: str, scores: Array) -> Output:
        """An input with these scores, whose quantiles or bounds all coincide with them."""
        output = Output(scores, None, name not in self.raw)
        if self.levels:
            values = np.stack([scores] * len(self.levels), axis=1)
            return replace(output, quantiles=Quantiles(self.levels, values))
        return (
            replace(output, region=np.stack([scores] * 2, axis=1)) if self.reads_bounds else output
        )

    def predictions(
        self, models: dict[str, Output], prices: dict[str, Array] | None = None
    ) -> Predictions:
        """Unlabelled rows of this task."""
        rows = len(next(iter(models.values())).scores)
        grades = None if self.grades is None else np.array(self.grades)
        truth = np.empty((rows, 0))
        return Predictions(
            self.task, truth, models, self.labels, grades, targets=self.targets, extras=prices or {}
        )


@dataclass(frozen=True, repr=False)
class StoredRecipe:
    """What a recipe's file holds."""

    _expects: Expectations
    _steps: tuple[Step, ...]

    def to_dict(self) -> dict[str, Any]:
        steps, expects = [step.to_dict() for step in self._steps], as_json(self._expects)
        return {"format": FORMAT, "version": VERSION, **expects, "steps": steps}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as stream:
                content = stream.read(limits.RECIPE_BYTES + 1)
            if len(content) > limits.RECIPE_BYTES:
                raise ValueError(f"it is over the limit of {limits.RECIPE_BYTES:,} bytes")
            note_read(path, content)
            document = json.loads(content)
        except OSError as error:
            raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged, or not a recipe: {error}. {_how_to_make()}"
            ) from None
        if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
            raise InputError(f"{path} is not an evalkit recipe. {_how_to_make()}")
        version = document.pop("version", None)
        if isinstance(version, int) and version > VERSION:
            raise InputError(
                f"{path} is a recipe of version {version}, newer than the version {VERSION} that "
                "this evalkit reads. Upgrade evalkit."
            )
        try:
            if version not in range(1, VERSION + 1):
                raise ValueError("it has no valid version")
            steps = document.pop("steps", None)
            if not isinstance(steps, list):
                raise ValueError("it has no list of steps")
            header = document if version == VERSION else _migrated(document)
            recipe = cls(_validated(Expectations, header), tuple(map(_load_step, steps)))
            _check_steps_fit(recipe._expects, recipe._steps)
        except ValueError as error:
            raise InputError(f"The recipe {path} is damaged: {error}. {_how_to_make()}") from None
        return recipe


def _how_to_make() -> str:
    return f"Make one with {Flag('--save')} on threshold, calibrate, prune or tune."


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 have no scales: an input was either raw or a probability."""
    inputs, raw = header.get("inputs"), header.get("raw")
    if not (isinstance(inputs, list) and isinstance(raw, list)):
        raise ValueError("it has no lists of inputs and of raw ones")
    scales = {str(name): "raw" if name in raw else "probability" for name in inputs}
    return header | {"scales": scales}


def _load_step(entry: Any) -> Step:
    kind = entry.get("kind") if isinstance(entry, dict) else None
    if not isinstance(kind, str) or (shape := step_class(kind)) is None:
        raise ValueError(f"it has a step of the unknown kind {quoted(kind)}")
    values = {name: value for name, value in entry.items() if name != "kind"}
    if kind == StepPerTarget.kind:
        if not isinstance(blends := values.pop("targets", None), dict) or values:
            raise ValueError(f"{kind} must have a step for each of its targets, and no more")
        return StepPerTarget({target: _load_step(blend) for target, blend in blends.items()})
    parts = values.get("per_class")
    if isinstance(parts, dict) and parts and len(values) == 1:
        return StepPerClass({label: _validated(shape, part) for label, part in parts.items()})
    return _validated(shape, values)


def _validated(shape: type, values: Any) -> Any:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(shape).validate_json(json.dumps(values))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (getattr(shape, "kind", "header"), *first["loc"])))
        raise ValueError(f"{place}: {first['msg'].removeprefix('Value error, ')}") from None


def _check_steps_fit(expects: Expectations, steps: Sequence[Step]) -> None:
    """Apply the steps to dummy rows, as valid steps may still not fit the classes or each other."""
    classes = len(expects.headings)
    scores = np.full((3, classes), 1 / classes) if expects.class_columns else np.full(3, 0.5)
    models = {name: expects.output_of(name, scores) for name in expects.inputs}
    data = expects.predictions(models, dict.fromkeys(expects.prices, np.ones(3)))
    try:
        output = apply_steps(steps, data)
        if output.decisions is None:
            sound = output.scores.shape == scores.shape and np.isfinite(output.scores).all()
        else:
            sound = output.decisions.ndim == 1 + (expects.task == MULTILABEL)
            sound &= expects.task != REGRESSION
        sound &= not any(isinstance(step, Conformal) for step in steps[:-1])
    except Exception:
        sound = False
    if not sound:
        raise ValueError("its steps do not fit its inputs and classes")

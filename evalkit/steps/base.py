"""A fitter learns from Predictions and returns steps. A step applies, and has a JSON form."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ClassVar, NamedTuple

from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.predictions import Output, Predictions

STEP_KINDS: dict[str, type["Step"]] = {}


class Step(ABC):
    """A frozen dataclass of plain values. Declaring a `kind` makes it loadable from a recipe."""

    kind: ClassVar[str]
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "allow_inf_nan": False, "strict": True}

    def __init_subclass__(cls) -> None:
        if isinstance(vars(cls).get("kind"), str):
            STEP_KINDS[cls.kind] = cls

    @abstractmethod
    def apply(self, data: Predictions) -> Output:
        """Make the step's output for these rows. It must never read the truth."""

    def expression(self, data: Predictions) -> Output:
        """What `apply` does, on one row of Terms (see `terms.py`), for `export`."""
        raise InputError(
            f"A step of the kind {quoted(self.kind)} cannot be written as SQL. Fit the recipe with "
            "another method, or run it with `evalkit apply`."
        )

    @property
    def inputs(self) -> tuple[str, ...] | None:
        """The models that it reads by name; None if it takes the only one."""
        return tuple(self.member_weights) or None

    @property
    def member_weights(self) -> Mapping[str, float]:
        """Each model's weight, if the step is a weighted mean of models."""
        return {}

    @property
    def quantiles_read(self) -> tuple[float, ...]:
        """The levels that it needs of each model that it reads."""
        return ()

    @property
    def reads_bounds(self) -> bool:
        """Whether it needs the model's bounds, which state no level."""
        return False

    @property
    def columns_read(self) -> tuple[str, ...]:
        """The further columns of numbers that it finds in `Predictions.extras`."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, **as_json(self)}

    def in_words(self, most: int = 8) -> str:
        """The step in a line, which lists at most `most` of its values."""
        numbers = [f"{name}={x:.4g}" for name, x in vars(self).items() if isinstance(x, float)]
        return f"{self.kind} ({', '.join(numbers)})" if numbers else self.kind


def step_class(kind: str) -> type[Step] | None:
    """The class of a stored step. Classes register when imported, and `apply` imports few."""
    if kind not in STEP_KINDS:
        package = importlib.import_module("evalkit.steps")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
            if kind in STEP_KINDS:
                break
    return STEP_KINDS.get(kind)


def values_in_words(by_label: Mapping[str, float], most: int) -> str:
    return listed((f"{label}={value!r}" for label, value in by_label.items()), most, str)


def as_json(value: Any) -> Any:
    """Turn dataclasses into dicts and tuples into lists, at any depth."""
    if is_dataclass(value):
        return {entry.name: as_json(getattr(value, entry.name)) for entry in fields(value)}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, tuple) else value


def apply_steps(steps: Sequence[Step], data: Predictions) -> Output:
    for step in steps[:-1]:
        data = data.only(step.apply(data))
    return steps[-1].apply(data) if steps else data.output


class Move(NamedTuple):
    """One change to an ensemble, and where it led."""

    action: str
    member: str | None
    value: float
    size: int


@dataclass(frozen=True)
class Fit:
    """What a fitter learnt, and what it has to tell about the search."""

    method: str
    steps: tuple[Step, ...] = ()
    notices: tuple[Notice, ...] = ()
    path: tuple[Move, ...] = ()
    """The moves that lead to the chosen ensemble."""
    explored: tuple[Move, ...] = ()
    """Every ensemble on the way, the start and those past the choice included."""
    stages: tuple["Fit", ...] = ()
    trials: Mapping[str, Output] = field(default_factory=dict)
    """The cross-fitted output of each method that a choice was made among."""
    dropped: tuple[str, ...] = ()
    """The methods that fell so far behind in that choice that they were not tried on every fold."""

    def apply(self, data: Predictions) -> Output:
        return apply_steps(self.steps, data)


@dataclass(frozen=True)
class Fitter:
    name: str
    fit: Callable[[Predictions], Fit]
    sharing_work: "Callable[[], Fitter] | None" = None
    """Makes a twin for the folds of one set of rows, which does once what their fits have in
    common."""

    def for_one_set_of_rows(self) -> "Fitter":
        return self.sharing_work() if self.sharing_work else self


def one_step(name: str, learn: Callable[[Predictions], Step]) -> Fitter:
    return Fitter(name, lambda data: Fit(name, (learn(data),)))


NOTHING = Fitter("none", lambda data: Fit("none"))


def chain(name: str, stages: Sequence[Fitter]) -> Fitter:
    """Each stage learns from what the stages before it make of the same rows."""

    def fit(data: Predictions) -> Fit:
        fits: list[Fit] = []
        for stage in stages:
            if fits and fits[-1].steps:
                data = data.only(fits[-1].apply(data))
            fits.append(stage.fit(data))
        return Fit(
            name,
            tuple(step for part in fits for step in part.steps),
            tuple(notice for part in fits for notice in part.notices),
            tuple(move for part in fits for move in part.path),
            tuple(move for part in fits for move in part.explored),
            tuple(fits),
        )

    return Fitter(name, fit)

"""What a fit measured of its own steps. These fields are part of the recipe format."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from evalkit.steps.base import Step


@dataclass(frozen=True)
class Promise:
    """One metric's value on the fit's held-out rows."""

    __pydantic_config__: ClassVar[Any] = Step.__pydantic_config__

    value: float
    error: float | None
    """Its standard error. With none, that of new rows is scaled to the fit's number of units."""

    def __post_init__(self) -> None:
        if (self.error or 0) < 0:
            raise ValueError("an error cannot be negative")


@dataclass(frozen=True)
class Promises:
    """What `monitor` holds new rows to."""

    __pydantic_config__: ClassVar[Any] = Step.__pydantic_config__

    values: dict[str, Promise]
    basis: Literal["cross_fitted", "in_sample"]
    units: int
    """The independent rows or groups behind the values."""
    constraints: tuple[str, ...]
    """The rules of --subject-to, as they were typed."""
    calibrated: bool
    """Whether the steps give probabilities that were fitted to be true, and proved so."""
    cost: dict[str, float | str]
    """Each outcome's price: a number, or the name of a column."""
    roles: dict[Literal["weight", "group", "per", "strata"], str]
    """The columns that weighed or grouped the rows behind the values."""
    functions: tuple[str, ...] = ()
    """The metrics that were the user's own. A built-in one of the same name is another metric."""

    def __post_init__(self) -> None:
        if self.units < 1:
            raise ValueError("units must be positive")

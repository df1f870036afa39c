"""What every blend with signed weights shares."""

from collections.abc import Mapping
from dataclasses import dataclass

from evalkit.errors import listed
from evalkit.steps.base import Step


@dataclass(frozen=True)
class SignedBlend(Step):
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        if not self.weights:
            raise ValueError("a blend needs a member")

    @property
    def member_weights(self) -> Mapping[str, float]:
        return self.weights

    def in_words(self, most: int = 8) -> str:
        weights = sorted(self.weights.items(), key=lambda item: -abs(item[1]))
        return listed((f"{name} {_short(weight)}" for name, weight in weights), most, str)


def _short(weight: float) -> str:
    """A member on a wide scale has a tiny weight, which must not read as 0.00."""
    return f"{weight:.2f}" if abs(weight) >= 0.005 else f"{weight:.2g}"

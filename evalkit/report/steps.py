"""What reports read from fitted steps. It goes by their fields, so a new kind needs nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalkit.steps.base import describe_step

Steps = Sequence[Mapping[str, Any]]
"""Steps in their JSON form."""


def describe_steps(steps: Steps, most: int = 8) -> str:
    return "; ".join(describe_step(step, most) for step in steps) or "no change"


def describe_recipe(steps: Steps) -> str:
    return "; then ".join(map(_with_kind, steps)) or "no change"


def _with_kind(step: Mapping[str, Any]) -> str:
    """Among other steps, a bare list of members needs its kind in front."""
    kind, text = step["kind"], describe_step(step)
    return f"{kind} {text}" if "weights" in step and text.partition(" ")[0] != kind else text


def cut_points(steps: Steps) -> list[float]:
    """The scores at which the decision changes, if all rows share one score axis."""
    single = [step["threshold"] for step in steps if "threshold" in step]
    return single or [cut for step in steps for cut in step.get("cuts", ())]


def by_class(steps: Steps) -> dict[str, Mapping[str, float]]:
    """The fields of the steps that fit values for each class, which are named after one of them.

    A step that gives every class the same values is left out, as its description says it all.
    """
    found: dict[str, Mapping[str, float]] = {}
    for step in steps:
        if isinstance(step.get(step["kind"]), Mapping):
            fields = {name: values for name, values in step.items() if name != "kind"}
            if any(len(set(values.values())) > 1 for values in fields.values()):
                found |= fields
    return found


def rule_of(step: Mapping[str, Any]) -> str:
    """How the values of `by_class` pick a row's class."""
    less = ", less its cost," if "costs" in step else ""
    factor = step["kind"].removesuffix("s")
    return f"The class with the largest probability times its {factor}{less} wins."

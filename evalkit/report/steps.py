"""What reports read from fitted steps."""

from collections.abc import Mapping, Sequence

from evalkit.errors import listed
from evalkit.findings import FittedStep

Steps = Sequence[FittedStep]

# What the manual calls a kind of step, where that is not the kind's own name.
_NOUNS = {
    "anchored-pool": "pool",
    "bounded-linear": "linear",
    "quantile-blend": "quantiles",
    "per-target": "a blend for each target",
}


def noun_of(step: FittedStep) -> str:
    return _NOUNS.get(step.kind, step.kind)


def describe_steps(steps: Steps, most: int = 8) -> str:
    return "; ".join(step.in_words(most) for step in steps) or "no change"


def describe_recipe(steps: Steps, effects: Mapping[str, float] | None = None) -> str:
    """The steps in words. Given `effects`, a blend lists those in place of its coefficients."""
    return "; then ".join(_with_kind(step, effects) for step in steps) or "no change"


def _with_kind(step: FittedStep, effects: Mapping[str, float] | None) -> str:
    """A step in words, starting with its kind if it would be only a list of members."""
    if effects and step.inputs and not are_weights(effects, step):
        largest = sorted(step.inputs, key=lambda name: -abs(effects[name]))
        shown = (f"{name} {_short(effects[name], effects[largest[0]])}" for name in largest)
        return f"{noun_of(step)}, with the effects {listed(shown, 8, str)}"
    text = step.in_words()
    noun = noun_of(step)
    return f"{noun} {text}" if step.inputs and not text.startswith((noun, step.kind)) else text


def _short(effect: float, largest: float) -> str:
    """Members on a wide scale all have tiny effects, which must not read as 0.00."""
    return f"{round(effect, 2) + 0.0:.2f}" if abs(largest) >= 0.05 else f"{effect:.2g}"


def are_weights(effects: Mapping[str, float], step: FittedStep) -> bool:
    """Whether the effects are just the step's weights, as those of a weighted sum are."""
    weights = step.member_weights
    return all(abs(effect - weights.get(name, 0)) < 1e-6 for name, effect in effects.items())


def cut_points(steps: Steps) -> list[float]:
    """The scores at which the decision changes, if all rows share one score axis."""
    # The decision steps are imported late, so that the report of a plain `score` loads none.
    from evalkit.steps.decisions.binary import Threshold
    from evalkit.steps.decisions.cuts import Cuts

    single = [step.threshold for step in steps if isinstance(step, Threshold)]
    return single or [cut for step in steps if isinstance(step, Cuts) for cut in step.cuts]


def class_values(step: FittedStep) -> dict[str, Mapping[str, float]]:
    """What a decision rule fits for each class, under the name of each kind of value."""
    from evalkit.steps.decisions.expected import Gains
    from evalkit.steps.decisions.labels import Thresholds
    from evalkit.steps.decisions.multipliers import Multipliers

    match step:
        case Thresholds():
            return {"thresholds": step.thresholds}
        case Multipliers():
            return {"multipliers": step.multipliers}
        case Gains():
            return {"gains": step.gains, "costs": step.costs}
    return {}


def values_by_class(steps: Steps) -> dict[str, Mapping[str, float]]:
    """The steps' `class_values`, leaving out those that are equal for all classes."""
    found: dict[str, Mapping[str, float]] = {}
    for fields in map(class_values, steps):
        if any(len(set(values.values())) > 1 for values in fields.values()):
            found |= fields
    return found


def describe_class_rule(step: FittedStep) -> str:
    """How the values of `by_class` pick a row's class."""
    less = ", less its cost," if "costs" in class_values(step) else ""
    factor = step.kind.removesuffix("s")
    return f"The class with the largest probability times its {factor}{less} wins."

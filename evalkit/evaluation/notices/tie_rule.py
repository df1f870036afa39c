"""Rankings that order tied scores by their items' names. No gate may pass by that luck."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.metrics import Metric, Scorer
from evalkit.predictions import Predictions
from evalkit.results import Gate, Notice

# A smaller change does not show in a value of four decimals.
_VISIBLE = 5e-5


def without_tie_rule(data: Predictions) -> Predictions | None:
    """The same rankings with their ties in no order. None if no tie matters."""
    if not any(output.unordered for output in data.models.values()):
        return None
    return replace(data, models={name: out.unordered or out for name, out in data.models.items()})


def tie_notices(model: str, scorer: Scorer, metrics: Sequence[Metric]) -> Iterator[Notice]:
    if scorer.output.unordered is None:
        return
    unordered = Scorer(scorer.data, scorer.output.unordered)
    for metric in metrics:
        by_name, mean = scorer.value(metric), unordered.value(metric)
        if abs(by_name - mean) > _VISIBLE:
            yield Notice(
                "tied_scores",
                f"For {model}, {metric.name} rests on tied scores: it is {by_name:.4f} with ties "
                f"ordered by item name, and {mean:.4f} over all their orders. A gate needs both.",
            )


def both_ways(gates: Sequence[Gate], unordered: Sequence[Gate]) -> tuple[Gate, ...]:
    """Fail each gate that passes only with the ties in their order."""
    return tuple(
        replace(other, failures=tuple(f"{f} over all orders of ties" for f in other.failures))
        if gate.passed
        else gate
        for gate, other in zip(gates, unordered, strict=True)
    )

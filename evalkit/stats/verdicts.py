"""From many paired differences to verdicts and gates, corrected for their number."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalkit.metrics import Metric
from evalkit.results import Comparison, Gate, slice_name
from evalkit.stats.paired import Difference, holm


@dataclass(frozen=True)
class Trial:
    """One model against the baseline, on one metric and slice."""

    comparison: Comparison
    """Names the model, metric and slice. `undefined` is set if the rows could not be judged."""
    metric: Metric
    difference: Difference | None = None


def trial(blank: Comparison, metric: Metric, found: Difference | None, undefined: str) -> Trial:
    """`undefined` is the reason to give if there is no difference."""
    if found is None:
        return Trial(replace(blank, undefined=undefined), metric)
    blank = replace(blank, difference=found.value)
    if not math.isfinite(found.error):
        return Trial(replace(blank, undefined="too few rows to resample"), metric)
    return Trial(blank, metric, found)


def verdicts(
    trials: Sequence[Trial], level: float, margins: Mapping[str, float]
) -> tuple[Comparison, ...]:
    judged = [trial.difference for trial in trials if trial.difference]
    gated = sum(trial.metric.name in margins for trial in trials if trial.difference)
    adjusted = iter(holm([difference.p for difference in judged]))
    comparisons = []
    for trial in trials:
        comparison, found = trial.comparison, trial.difference
        if found:
            p_adjusted, (low, high) = next(adjusted), found.interval(level)
            verdict = "better" if trial.metric.sign * found.value > 0 else "worse"
            margin = margins.get(trial.metric.name)
            # Holm's first step, which a lone real drop must pass, divides by the family's size.
            alpha = (1 - level) / (len(judged) if margin is None else gated)
            comparison = replace(
                comparison,
                low=low,
                high=high,
                p=found.p,
                p_adjusted=p_adjusted,
                detectable=(margin or 0) + found.detectable(alpha),
                verdict=verdict if p_adjusted <= 1 - level else "inconclusive",
                method=found.method,
            )
        comparisons.append(comparison)
    return tuple(comparisons)


def drop_gates(
    trials: Sequence[Trial], level: float, margins: Mapping[str, float], strict: bool
) -> tuple[Gate, ...]:
    """A gate for each margin: no drop shown to exceed it or, if strict, all shown to be less."""
    gated = [trial for trial in trials if trial.metric.name in margins]
    p_values = [
        trial.difference.p_of_drop(trial.metric.sign, margins[trial.metric.name])
        for trial in gated
        if trial.difference
    ]
    adjusted = iter(holm(p_values))
    failures: dict[str, list[str]] = {name: [] for name in margins}
    for trial in gated:
        found, comparison, name = trial.difference, trial.comparison, trial.metric.name
        where = f"{comparison.model} on {slice_name(comparison.slice)}"
        if found is None:
            if strict or comparison.slice is None:
                failures[name].append(f"{where} cannot be judged: {comparison.undefined}")
            continue
        significant = next(adjusted) <= 1 - level
        # Strictness needs no correction: the gate passes only if every test does.
        largest = max(-trial.metric.sign * end for end in found.interval(level))
        if significant:
            failures[name].append(f"{where}: {name} is worse by {abs(found.value):.4g}")
        elif strict and largest > margins[name]:
            failures[name].append(f"{where}: {name} could be worse by {largest:.4g}")
    return tuple(
        Gate(f"{'strict ' * strict}max-drop {name}={margins[name]:g}", not found, tuple(found))
        for name, found in failures.items()
    )

"""From many paired differences to verdicts and gates, corrected for their number."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from evalkit.frozen import frozen
from evalkit.metrics import Metric
from evalkit.results import Comparison, Gate, slice_name
from evalkit.stats.calibration_error import withheld
from evalkit.stats.paired import Difference, holm

_VERDICTS = {
    "higher": ("worse", "better"),
    "lower": ("better", "worse"),
    "none": ("lower", "higher"),
}
"""For each direction, the words for a fall and for a rise."""


@frozen()
class Trial:
    """One model against the baseline, on one metric and slice."""

    comparison: Comparison
    """Names the model, metric and slice. `undefined` is set if the rows could not be judged."""
    metric: Metric
    difference: Difference | None = None
    unproven: str | None = None
    """Why the difference, though it stands, cannot satisfy a strict gate."""

    @property
    def family(self) -> str:
        """Slices are corrected apart from all rows, so that asking for them rescues no model."""
        return "all rows" if self.comparison.slice is None else "slices"


def trial(blank: Comparison, metric: Metric, found: Difference | None, undefined: str) -> Trial:
    """`undefined` is the reason to give if there is no difference."""
    if found is None:
        return Trial(replace(blank, undefined=undefined), metric)
    blank = replace(blank, difference=found.value)
    if reason := withheld(metric):
        return Trial(replace(blank, undefined=reason), metric)
    if not math.isfinite(found.error):
        return Trial(replace(blank, undefined="too few rows to resample"), metric)
    return Trial(blank, metric, found)


def verdicts(
    trials: Sequence[Trial], level: float, margins: Mapping[str, float]
) -> tuple[Comparison, ...]:
    judged = [trial for trial in trials if trial.difference]
    tests = Counter(trial.family for trial in judged)
    gated = Counter(trial.family for trial in judged if trial.metric.name in margins)
    adjusted = _corrected(judged, [trial.difference.p for trial in trials if trial.difference])
    comparisons = []
    for trial in trials:
        comparison, found = trial.comparison, trial.difference
        if found:
            p_adjusted, (low, high) = next(adjusted), found.interval(level)
            # No difference exceeds the metric's whole range.
            widest = trial.metric.bounds[1] - trial.metric.bounds[0]
            verdict = _VERDICTS[trial.metric.direction][found.value > 0]
            margin = margins.get(trial.metric.name)
            # Holm's first step, which a lone real drop must pass, divides by the family's size.
            alpha = (1 - level) / (tests if margin is None else gated)[trial.family]
            comparison = replace(
                comparison,
                low=max(low, -widest),
                high=min(high, widest),
                p=found.p,
                p_adjusted=p_adjusted,
                detectable=(margin or 0) + found.detectable(alpha),
                verdict=verdict if p_adjusted <= 1 - level else "inconclusive",
                method=found.method,
            )
        comparisons.append(comparison)
    return tuple(comparisons)


def _corrected(trials: Sequence[Trial], p_values: Sequence[float]) -> Iterator[float]:
    """Holm's correction within each family.

    The p-values are two-sided, so each family spends half of the allowance on false drops.
    """
    pairs = list(zip(trials, p_values, strict=True))
    families = {
        family: iter(holm([p for trial, p in pairs if trial.family == family]))
        for family in {trial.family for trial in trials}
    }
    return (next(families[trial.family]) for trial in trials)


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
    adjusted = _corrected([trial for trial in gated if trial.difference], p_values)
    failures: dict[str, list[str]] = {name: [] for name in margins}
    worst_cases: dict[str, list[tuple[float, str]]] = {name: [] for name in margins}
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
        could_be = f"{where}: {name} could be worse by {largest:.4g}"
        worst_cases[name].append(
            (largest, could_be if largest > 0 else "no interval reaches a drop")
        )
        if significant:
            failures[name].append(f"{where}: {name} is worse by {abs(found.value):.4g}")
        elif strict and largest > margins[name]:
            failures[name].append(could_be)
        elif strict and trial.unproven:
            failures[name].append(f"{where} cannot be judged: {trial.unproven}")
    return tuple(
        Gate(
            f"{'strict ' * strict}max-drop {name}={margins[name]:g}",
            not found,
            tuple(found),
            max(worst_cases[name], default=(0, ""))[1],
        )
        for name, found in failures.items()
    )

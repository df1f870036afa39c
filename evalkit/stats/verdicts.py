"""From many paired differences to verdicts and gates, corrected for their number."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalkit.findings import Comparison, Gate, Slice, slice_name
from evalkit.metrics import Metric
from evalkit.stats.calibration_error import why_no_interval
from evalkit.stats.drops import NO_VALUE, DropTest, PValue
from evalkit.stats.paired import Difference, holm

_VERDICTS = {
    "higher": ("worse", "better"),
    "lower": ("better", "worse"),
    "none": ("lower", "higher"),
}
"""For each direction, the words for a fall and for a rise."""
_FALSE_ALARM_SHARES = {"all rows": 1.0, "slices": 0.8}
"""The share of the false-alarm rate that each family uses. The rest allows for inexact tests."""


@dataclass(frozen=True)
class Matchup:
    """One model against the baseline, on one metric and slice."""

    comparison: Comparison
    """Names the model, metric and slice. `undefined` is set if the rows could not be judged."""
    metric: Metric
    difference: Difference | None = None
    unproven: str | None = None
    """Why the difference, though it stands, cannot satisfy a strict gate."""
    tested: DropTest | None = None
    """A test may stand where there is no interval, as on a single wild row."""

    @property
    def family(self) -> str:
        """Slices are corrected apart from all rows, so that asking for them rescues no model."""
        return "all rows" if self.comparison.slice is None else "slices"


def matchup_of(
    blank: Comparison, metric: Metric, found: Difference | None, undefined: str
) -> Matchup:
    """`undefined` is the reason to give if there is no difference."""
    if found is None:
        return Matchup(replace(blank, undefined=undefined), metric)
    blank = replace(blank, difference=found.value)
    if reason := why_no_interval(metric):
        return Matchup(replace(blank, undefined=reason), metric)
    if not math.isfinite(found.error):
        return Matchup(
            replace(blank, undefined=found.withheld or "too few rows to resample"), metric
        )
    plain = PValue(found.p)
    return Matchup(blank, metric, found, tested=DropTest(plain, plain))


def verdicts(
    trials: Sequence[Matchup], level: float, margins: Mapping[str, float]
) -> tuple[Comparison, ...]:
    judged = [trial for trial in trials if trial.tested]
    tests = Counter(trial.family for trial in judged)
    gated = Counter(trial.family for trial in judged if trial.metric.name in margins)
    differs = _corrected(trials, [trial.tested and trial.tested.differs for trial in trials])
    comparisons = []
    for trial, *adjusted in zip(trials, differs, _drops(trials, margins), strict=True):
        comparison, found = trial.comparison, trial.difference
        if trial.tested:
            # A gate's p-value is corrected for fewer tests, so it may be the smaller. If the gate
            # fails, that p-value is used, so that the verdict says "worse" too.
            p_adjusted = min(adjusted) if adjusted[1] <= 1 - level else adjusted[0]
            # Bounds can be too wide or too narrow, so only a margin makes such a change "worse".
            neutral = not trial.metric.ranks and adjusted[1] > 1 - level
            fall, rise = _VERDICTS["none" if neutral else trial.metric.direction]
            verdict = rise if (comparison.difference or 0) > 0 else fall
            if trial.tested.differs.method == NO_VALUE:
                verdict = "worse"
            by_gate = adjusted[1] <= 1 - level < adjusted[0]
            test = trial.tested.drops if by_gate else trial.tested.differs
            comparison = replace(
                comparison,
                p=trial.tested.differs.p,
                p_adjusted=p_adjusted,
                verdict=verdict if p_adjusted <= 1 - level else "inconclusive",
                method=test.method or (found.method if found else None),
            )
        if found:
            low, high = found.interval(level)
            # No difference exceeds the metric's whole range.
            widest = trial.metric.bounds[1] - trial.metric.bounds[0]
            margin = margins.get(trial.metric.name)
            # Holm's first step, which a lone real drop must pass, divides by the family's size.
            size = (tests if margin is None else gated)[trial.family]
            alpha = (1 - level) * _FALSE_ALARM_SHARES[trial.family] / size
            comparison = replace(
                comparison,
                low=max(low, -widest),
                high=min(high, widest),
                detectable=(margin or 0) + found.detectable(alpha),
            )
        comparisons.append(comparison)
    return tuple(comparisons)


def _corrected(trials: Sequence[Matchup], findings: Sequence[PValue | None]) -> list[float]:
    """Holm's correction within each family. A trial with no finding gets 1.

    The p-values are two-sided, so each family has half of the allowance on false drops.
    """
    adjusted: dict[int, float] = {}
    for family in {trial.family for trial in trials}:
        own = {at: f.p for at, f in enumerate(findings) if f and trials[at].family == family}
        scaled = [p / _FALSE_ALARM_SHARES[family] for p in own.values()]
        adjusted.update(zip(own, holm(scaled) if own else (), strict=True))
    return [adjusted.get(at, 1.0) for at in range(len(trials))]


def _drops(trials: Sequence[Matchup], margins: Mapping[str, float]) -> list[float]:
    """Each trial's corrected p-value against a drop of at most its margin."""
    gated = [t.tested.drops if t.tested and t.metric.name in margins else None for t in trials]
    return _corrected(trials, gated)


def drop_gates(
    trials: Sequence[Matchup], level: float, margins: Mapping[str, float], strict: bool
) -> tuple[Gate, ...]:
    """A gate for each margin: no drop shown to exceed it or, if strict, all shown to be less."""
    gated = [trial for trial in trials if trial.metric.name in margins]
    failures: dict[str, list[str]] = {name: [] for name in margins}
    failed_on: dict[str, list[tuple[str, str, Slice]]] = {name: [] for name in margins}
    worst_cases: dict[str, list[tuple[float, str]]] = {name: [] for name in margins}
    for trial, p in zip(gated, _drops(gated, margins), strict=True):
        found, comparison, name = trial.difference, trial.comparison, trial.metric.name
        where = f"{comparison.model} on {slice_name(comparison.slice)}"
        # Strictness needs no correction: the gate passes only if every test does.
        largest = max(-trial.metric.sign * end for end in found.interval(level)) if found else 0
        could_be = f"{where}: {name} could be worse by {largest:.4g}"
        if found:
            worst_cases[name].append(
                (largest, could_be if largest > 0 else "no interval reaches a drop")
            )
        if p <= 1 - level and comparison.difference is None:
            failures[name].append(f"{where}: {name} is undefined ({comparison.undefined})")
        elif p <= 1 - level:
            failures[name].append(
                f"{where}: {name} is worse by {abs(comparison.difference or 0):.4g}"
            )
        elif not found and (strict or comparison.slice is None):
            failures[name].append(f"{where} cannot be judged: {comparison.undefined}")
        elif strict and largest > margins[name]:
            failures[name].append(could_be)
        elif strict and trial.unproven:
            failures[name].append(f"{where} cannot be judged: {trial.unproven}")
        else:
            continue
        failed_on[name].append((comparison.model, name, comparison.slice))
    return tuple(
        Gate(
            f"{'strict ' * strict}max-drop {name}={margins[name]:g}",
            not found,
            tuple(found),
            max(worst_cases[name], default=(0, ""))[1],
            failed_on=tuple(failed_on[name]),
        )
        for name, found in failures.items()
    )

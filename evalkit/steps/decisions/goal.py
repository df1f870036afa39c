"""What a decision rule is tuned for: a metric, subject to constraints."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evalkit.errors import InputError, counted
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.cost import row_prices
from evalkit.metrics.summaries.confusion import Confusion, Counts
from evalkit.predictions import MULTICLASS, Array, Output, Predictions
from evalkit.stats.gates import Rule
from evalkit.steps.crossfit import share_of

# Below any metric's value, so that every rule that meets the constraints beats all that do not.
_INFEASIBLE = -1e150


@dataclass(frozen=True)
class Goal:
    metric: Metric
    constraints: tuple[Rule, ...] = ()
    confidence: float | None = None

    def __post_init__(self) -> None:
        for metric in (metric for metric in self._metrics if metric.needs != "decisions"):
            way_out = "Name a metric of decisions first, such as f1, accuracy, mcc or qwk."
            if metric.function:
                way_out = 'If it does, say so with @evalkit.custom_metric(needs="decisions").'
            elif metric is not self.metric:
                way_out = f"Move it from {Flag('--subject-to')} to {Flag('--require')}."
            raise InputError(
                f"A threshold cannot change {metric.name}, which does not judge decisions. "
                + way_out
            )
        if self.confidence is None:
            return
        if not 0 < self.confidence < 1:
            raise InputError(
                f"{Flag('--confidence')} must be between 0 and 1, not {self.confidence}."
            )
        if not self.constraints or not all(map(has_exact_bound, self.constraints)):
            raise InputError(
                f"{Flag('--confidence')} needs {Flag('--subject-to')} with a floor on recall or "
                "specificity, such as 'recall>=0.9', or a ceiling on fnr, fpr or flag_rate, and "
                "no other kind of constraint."
            )

    @property
    def _metrics(self) -> list[Metric]:
        return [self.metric, *(rule.metric for rule in self.constraints)]

    @property
    def on_counts(self) -> bool:
        """Whether confusion counts settle it, so that every cut can be scored in one sweep."""
        return all(metric.summary is Confusion for metric in self._metrics)

    @property
    def on_counts_or_prices(self) -> bool:
        """As `on_counts`, for one threshold, whose sweep can add up each row's price too."""
        return all(map(can_sweep, self._metrics))

    def scaled_to(self, part: Predictions, whole: Predictions) -> "Goal":
        """The goal with limits on a count, such as fp<=100, scaled to the size of the part."""
        shared = (
            replace(rule, bound=rule.bound * share_of(rule.metric, part, whole))
            for rule in self.constraints
        )
        return replace(self, constraints=tuple(shared))

    def tightened_for(self, data: Predictions) -> "Goal":
        """The goal with each bound tightened to what these rows must show for the confidence."""
        if self.confidence is None:
            return self
        from scipy.special import betainc

        tightened = []
        for rule in self.constraints:
            size = _class_size(rule, data)
            kept = np.arange(1, size + 1)
            sure = betainc(kept, size + 1 - kept, _share_kept(rule)) <= 1 - self.confidence
            fewest = int(kept[sure.argmax()]) if sure.any() else size
            symbol, rows = (">=", fewest) if rule.is_floor else ("<=", size - fewest)
            tightened.append(replace(rule, symbol=symbol, bound=rows / size if size else 1.0))
        return Goal(self.metric, tuple(tightened))

    def check_evidence(self, data: Predictions) -> None:
        """Refuse a confidence that even keeping every row of the class could not give."""
        if self.confidence is None:
            return
        if data.weights is not None or data.groups is not None:
            raise InputError(
                f"{Flag('--confidence')} counts independent rows: it takes no {Flag('--weight')}, "
                f"{Flag('--group')} or {Flag('--per')}."
            )
        for rule in self.constraints:
            size = _class_size(rule, data)
            if _share_kept(rule) ** size > 1 - self.confidence:
                most = np.floor((1 - self.confidence) ** (1 / size) * 1e4) / 1e4 if size else 0
                of_class = " of that class" * (rule.metric.counted_class is not None)
                best = f">={most:g}" if rule.is_floor else f"<={1 - most:g}"
                raise InputError(
                    f"{rule.text} cannot be shown with confidence {self.confidence} from "
                    f"{counted(size, 'row')}{of_class}. The most that is "
                    f"reachable is {rule.metric.name}{best}."
                )

    def is_met_by(self, data: Predictions, output: Output) -> bool:
        """Whether these decisions keep every constraint."""
        scorer = Scorer(data, output)
        return all(rule.holds(scorer.value(rule.metric)) for rule in self.constraints)

    def merits(self, counts: Counts) -> Array:
        return self.merits_from(lambda metric: metric.of(counts))

    def merits_from(self, values_of: Callable[[Metric], Array]) -> Array:
        """More is better. Rules that miss a constraint rank last, the nearest miss first."""
        merits = self.metric.merit(values_of(self.metric))
        if not self.constraints:
            return merits
        missed, distance = np.zeros(merits.shape, bool), np.zeros(merits.shape)
        for rule in self.constraints:
            values = values_of(rule.metric)
            fails = ~rule.holds(values)
            missed |= fails
            distance += np.where(fails, np.nan_to_num(np.abs(values - rule.bound), nan=1e9), 0)
        return np.where(missed, _INFEASIBLE * (1 + distance), np.maximum(merits, _INFEASIBLE / 2))

    def merit_of(self, data: Predictions, decisions: Array) -> float:
        if self.on_counts and data.task == MULTICLASS and not data.per:
            # A search asks thousands of times, and a summary that is used once does not pay.
            weights = data.row_weights()
            return float(self.merits(Counts.of_pairs(data.truth, decisions, weights, data.scale)))
        scorer = Scorer(data, Output(decisions=decisions))
        return float(self.merits_from(lambda metric: np.asarray(scorer.value(metric))))


def can_sweep(metric: Metric) -> bool:
    """Whether running sums give the metric at every threshold of a binary task."""
    return metric.summary is Confusion or row_prices(metric) is not None


def has_exact_bound(rule: Rule) -> bool:
    """Whether --confidence can guard the rule."""
    metric = rule.metric
    if metric.marks_rows and metric.counted_class is not None:
        return rule.is_floor == (metric.direction == "higher")
    return metric.is_share_flagged and not rule.is_floor


def _share_kept(rule: Rule) -> float:
    """A ceiling on the rows missed or flagged is a floor on the others."""
    return float(np.clip(rule.bound if rule.is_floor else 1 - rule.bound, 0, 1))


def _class_size(rule: Rule, data: Predictions) -> int:
    """The rows of which the rule's metric is a share."""
    side = rule.metric.counted_class
    return len(data) if side is None else int((data.truth == side).sum())

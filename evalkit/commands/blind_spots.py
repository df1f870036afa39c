"""Find comparisons that could not tell a good model from one with no skill."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import BINARY, MULTILABEL, RANKING, VALUES, Array

_FEWEST_TO_SHUFFLE = 20
_HANDFUL = 5


def blind_spot(model: Scorer, baseline: Scorer, metric: Metric) -> str | None:
    """Why the metric would call these two alike whatever their skill, if it would."""
    if model.output.runs or baseline.output.runs:
        reasons = [blind_spot(a, b, metric) for a in model.runs for b in baseline.runs]
        return reasons[0] if all(reasons) else None
    pair, data = (model, baseline), model.data
    if any(scorer.measure(metric).undefined for scorer in pair):
        return None
    if metric.needs == "decisions":
        usual = _sole_decision(baseline)
        if usual is not None and usual == _sole_decision(model):
            if data.task not in (BINARY, MULTILABEL) or model.output.decisions is not None:
                return "both models give all rows, or nearly all, the same class"
            side = "lies under" if usual else "reaches"
            return (
                f"next to no score of either {side} the cut {data.threshold:g}; set "
                f"{Flag('--threshold')}"
            )
    if metric.compares_rows and not any(_scores_vary(scorer) for scorer in pair):
        return "each model gives every row the same score"
    if metric.direction == "higher" and model.value(metric) == baseline.value(metric) == 0:
        return "both models score 0"
    return None


def _scores_vary(scorer: Scorer) -> bool:
    scores = scorer.output.scores
    return scores is None or bool(np.ptp(scores, axis=0).any())


def _sole_decision(scorer: Scorer) -> int | None:
    """The class that a model gives to all rows but a handful, where the truth varies far more."""
    usual, others = _commonest(scorer.data.decisions(scorer.output))
    idle = others < _HANDFUL and 10 * others < _commonest(scorer.data.truth)[1]
    return usual if idle else None


def _commonest(classes: Array) -> tuple[int, int]:
    """The commonest class, and how many entries have another."""
    if classes.ndim == 1:
        sizes = np.bincount(classes)
    else:
        ones = int(classes.sum())
        sizes = np.array([classes.shape[0] * classes.shape[1] - ones, ones])
    return int(sizes.argmax()), int(sizes.sum() - sizes.max())


def loose_margins(
    name: str, baseline: Scorer, metrics: Sequence[Metric], margins: Mapping[str, float]
) -> Iterator[Notice]:
    """Warn of a margin that exceeds all that the baseline has over its own shuffled rows."""
    data = baseline.data
    if not margins or data.task in (RANKING, VALUES) or len(data) < _FEWEST_TO_SHUFFLE:
        return
    shuffled = Scorer(data, baseline.output.take(np.random.default_rng(0).permutation(len(data))))
    for metric in (metric for metric in metrics if metric.name in margins):
        real, chance = baseline.value(metric), shuffled.value(metric)
        if metric.sign * (real - chance) <= margins[metric.name]:
            yield Notice(
                "loose_gate",
                f"{name} has {metric.name} {real:.4g}, and {chance:.4g} with its rows shuffled, so "
                f"a margin of {margins[metric.name]:g} cannot keep out a model with no skill.",
            )

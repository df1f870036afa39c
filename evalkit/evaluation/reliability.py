"""The reliability table: predicted against observed rates."""

from evalkit.metrics import Scorer, parse_metric
from evalkit.predictions import Output, Predictions
from evalkit.sections import ReliabilityBin

_BINS = 10


def reliability(data: Predictions, output: Output, stage: str = "") -> list[ReliabilityBin]:
    """The bins that hold any rows. A multilabel task pools its labels."""
    if not output.probabilities:
        return []
    bins = Scorer(data, output).totals(parse_metric(f"ece@{_BINS}"))
    sums = (part.sum(axis=0).tolist() for part in (bins.weight, bins.predicted, bins.observed))
    return [
        ReliabilityBin(stage, at / _BINS, (at + 1) / _BINS, n, predicted / n, observed / n)
        for at, (n, predicted, observed) in enumerate(zip(*sums, strict=True))
        if n
    ]

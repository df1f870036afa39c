"""Scorers for small cases written by hand."""

import numpy as np

from evalkit.metrics import Scorer, parse_metric
from tests.metrics.samples import LAYOUT, Row, Sample


def scorer_for(layout, truth, scores=None, *, decisions=None, weights=None):
    """`layout` is a Layout, or the name of one."""
    absent = [None] * len(truth)
    columns = (truth, absent if scores is None else scores, decisions or absent)
    rows = [Row(*cells) for cells in zip(*columns, strict=True)]
    weights = None if weights is None else np.array(weights, dtype=float)
    data = Sample(LAYOUT.get(layout, layout), rows, weights).predictions()
    return Scorer(data, data.output)


def value(scorer, name):
    return scorer.measure(parse_metric(name)).value


def notices(scorer, name):
    return [(n.code, n.message) for n in scorer.caveats([parse_metric(name)], "knn")]

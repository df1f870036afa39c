"""Random rows in plain Python, in every layout that metrics meet, and their Predictions."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from evalkit.metrics import REGISTRY, parse_metric
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    Output,
    Predictions,
    Quantiles,
)

ARGUMENTS = {
    "c": (0.5,),
    "p": (-1, 0, 1.5, 3),
    "f": (0.1, 0.5),
    "q": (0.25,),
    "t": (0.25,),
    "b": (2,),
    "bins": (4, 15),
    "k": (2, 50),
}
# Sixteenths are exact in binary, so ties are real, and they land on the threshold and bin edges.
STEPS = 16
OFFSETS = {0.25: -0.5, 0.5: 0.25, 0.75: 0.75}
"""How far each quantile lies from the point prediction."""


class Row(NamedTuple):
    """For ranking, `truth` maps items to relevance and `scores` lists the ranked items."""

    truth: Any
    scores: Any = None
    decision: Any = None


@dataclass(frozen=True)
class Layout:
    name: str
    task: str
    gives: str
    """The kinds of `Metric.needs` that the model's output meets."""
    classes: int = 0
    grades: tuple[int, ...] | None = None
    sparse: bool = False

    @property
    def scale(self):
        return self.grades or tuple(range(self.classes))

    def offers(self, need):
        return need in self.gives.split()


ALL = "values decisions scores probabilities ranking"
GAPPED = (1, 2, 5, 9)
LAYOUTS = (
    Layout("regression", REGRESSION, "values"),
    Layout("quantiles", REGRESSION, "values quantiles"),
    Layout("binary", BINARY, ALL, 2),
    Layout("binary_raw", BINARY, "values decisions scores", 2),
    Layout("multiclass", MULTICLASS, ALL, 3),
    Layout("many_classes", MULTICLASS, ALL, 34),
    Layout("multiclass_labels", MULTICLASS, "decisions", 4),
    Layout("ordinal", ORDINAL, ALL, 4, GAPPED),
    Layout("ordinal_values", ORDINAL, "values decisions", 4, GAPPED),
    Layout("multilabel", MULTILABEL, ALL, 3),
    Layout("sparse_multilabel", MULTILABEL, "decisions", 5, sparse=True),
    Layout("ranking", RANKING, "ranking"),
)
LAYOUT = {layout.name: layout for layout in LAYOUTS}


# The scaled errors need a history, and a row's weight is no count of rows to them.
OF_ROWS_ALONE = {key: entry for key, entry in REGISTRY.items() if not entry.history_power}


def spellings(entry):
    """The names under which a registered metric is tried."""
    if entry.parameter is None:
        return [entry.name]
    bare = [entry.name] if entry.parameter.optional else []
    return bare + [f"{entry.name}@{value}" for value in ARGUMENTS[entry.parameter.name]]


def declared_metrics(layout):
    entries = [entry for entry in OF_ROWS_ALONE.values() if layout.task in entry.tasks]
    if layout.task == REGRESSION:
        entries = [entry.in_regression or entry for entry in entries]
    return [
        parse_metric(name) if entry.parameter else entry
        for entry in entries
        for name in spellings(entry)
    ]


def need_of(metric):
    """Pinball loss reads a quantile if there is one, and does without."""
    return "quantiles" if metric.levels and not metric.slope else metric.needs


def available_metrics(layout):
    return [metric for metric in declared_metrics(layout) if layout.offers(need_of(metric))]


@dataclass(frozen=True)
class Sample:
    layout: Layout
    rows: list[Row]
    weights: np.ndarray | None = None

    def weighted(self, weights):
        return replace(self, weights=np.asarray(weights, dtype=float))

    def subset(self, positions):
        weights = None if self.weights is None else self.weights[positions]
        return Sample(self.layout, [self.rows[at] for at in positions], weights)

    def predictions(self):
        layout = self.layout
        truth, scores, decisions = zip(*self.rows, strict=True)
        if layout.task == RANKING:
            output = Output(_by_rank(map(gains_of_run, truth, scores)))
            truth = _by_rank(sorted(judged.values(), reverse=True) for judged in truth)
        else:
            matrix = csr_array if layout.sparse else np.asarray
            output = Output(
                None if scores[0] is None else np.array(scores, dtype=float),
                None if decisions[0] is None else matrix(np.array(decisions, dtype=np.int8)),
                layout.offers("probabilities"),
            )
            if layout.offers("quantiles"):
                values = output.scores[:, None] + [*OFFSETS.values()]
                output = replace(output, quantiles=Quantiles(tuple(OFFSETS), values))
            truth = matrix(np.array(truth, dtype=float if layout.task == REGRESSION else np.int8))
        labels = tuple(map(str, layout.scale))
        grades = layout.grades and np.array(layout.grades, dtype=float)
        return Predictions(layout.task, truth, {"model": output}, labels, grades, self.weights)


def random_sample(layout, size, rng):
    return Sample(layout, [_random_row(layout, rng) for _ in range(size)])


def gains_of_run(judged, run):
    """The relevance at each rank. A repeated item takes a slot and earns nothing."""
    return [0 if item in run[:rank] else judged.get(item, 0) for rank, item in enumerate(run)]


def _by_rank(lists):
    lists = list(lists)
    dense = np.zeros((len(lists), max(1, *map(len, lists))))
    for row, gains in zip(dense, lists, strict=True):
        row[: len(gains)] = gains
    return csr_array(dense)


def _random_row(layout, rng):
    classes = layout.classes
    if layout.task == REGRESSION:
        truth = rng.integers(1, 12) / 4
        return Row(truth, truth + rng.integers(-4, 5) / 4)
    if layout.task == RANKING:
        judged = {item: int(rng.integers(1, 4)) for item in range(6) if rng.random() < 0.3}
        return Row(judged, rng.integers(0, 6, rng.integers(0, 7)).tolist())
    if layout.task == MULTILABEL:
        truth, decided = (rng.random((2, classes)) < 0.3).astype(int).tolist()
        if layout.sparse:
            return Row(truth, None, decided)
        return Row(truth, (rng.integers(0, STEPS + 1, classes) / STEPS).tolist())
    truth = int(rng.integers(classes))
    if layout.task == BINARY:
        chance = (rng.integers(0, STEPS - 3) + 4 * truth) / STEPS
        return Row(truth, chance if layout.offers("probabilities") else 8 * chance - 3.5)
    if layout.offers("scores"):
        leaning = 0.9 / classes + 0.1 * (np.arange(classes) == truth)
        return Row(truth, (rng.multinomial(STEPS, leaning) / STEPS).tolist())
    if layout.offers("values"):
        return Row(truth, layout.scale[truth] + rng.integers(-3, 5) / 2)
    return Row(truth, None, truth if rng.random() < 0.4 else int(rng.integers(classes)))

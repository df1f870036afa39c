"""Metrics on NumPy alone. Importing a family registers its metrics, in the listing's order."""

from collections.abc import Iterable

from evalkit.metrics import regression, decisions, scores, ranking  # noqa: F401  # isort: skip
from evalkit.metrics.registry import REGISTRY, Metric, parse_metric
from evalkit.metrics.scoring import Measurement, Scorer
from evalkit.options import Names, split_names

__all__ = [
    "REGISTRY",
    "USUAL",
    "Measurement",
    "Metric",
    "Scorer",
    "distinct",
    "parse_metric",
    "parse_metrics",
]

USUAL = {
    "regression": "rmse,mae,r2",
    "binary": "auc,average_precision,logloss,brier,accuracy,precision,recall,f1,mcc",
    "multiclass": "accuracy,balanced_accuracy,f1_macro,mcc,logloss,brier,auc",
    "ordinal": "qwk,accuracy,mae,rmse,logloss",
    "multilabel": "f1_macro,f1_micro,f1_samples,accuracy,auc,average_precision,logloss",
    "ranking": "map@10,ndcg@10,precision@10,recall@10,mrr",
}
"""What `score` shows when no metric is named, less those that the file cannot give."""


def parse_metrics(names: Names | None, extra: Iterable[Metric] = ()) -> list[Metric]:
    extra = tuple(extra)
    return distinct(parse_metric(name, extra) for name in split_names(names))


def distinct(metrics: Iterable[Metric]) -> list[Metric]:
    return list({metric.name: metric for metric in metrics}.values())

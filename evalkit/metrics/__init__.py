"""Metrics on NumPy alone. Importing a family registers its metrics, in the listing's order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from evalkit.metrics import regression, amounts, scaled, regions  # noqa: F401  # isort: skip
from evalkit.metrics import decisions, scores, validation, ranking  # noqa: F401  # isort: skip
from evalkit.errors import InputError
from evalkit.metrics.custom import own_metric
from evalkit.metrics.own_code import load_function, names_code
from evalkit.metrics.registry import REGISTRY, Metric, parse_metric
from evalkit.metrics.scoring import Measurement, Scorer
from evalkit.options import MetricNames, each, split_names
from evalkit.predictions import VALUES

__all__ = [
    "REGISTRY",
    "USUAL",
    "Measurement",
    "Metric",
    "Scorer",
    "distinct",
    "loading_code_with",
    "named_metric",
    "parse_metric",
    "parse_metrics",
    "trusted_code",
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


def parse_metrics(names: MetricNames | None, extra: Iterable[Metric] = ()) -> list[Metric]:
    """The metrics of an option. They may name code, which is then run."""
    extra = tuple(extra)
    whole = [metric.name for metric in extra]
    entries: list[Any] = [names] if callable(names) else each(names)  # type: ignore[arg-type]
    apart = (
        one
        for given in entries
        for one in ([given] if callable(given) else split_names(given, whole))
    )
    return distinct(named_metric(given, extra) for given in apart)


def named_metric(given: str | Callable[..., Any], extra: Iterable[Metric] = ()) -> Metric:
    """The metric for a name, a function, or `own.py:function`, whose file is then run."""
    extra = tuple(extra)
    if offered := [metric for metric in extra if VALUES in metric.tasks]:
        from evalkit.metrics.values import value_metric

        return value_metric(str(getattr(given, "__name__", given)), offered)
    if callable(given):
        return own_metric(given)
    if names_code(given):
        return _code_loader.get()(given)
    return parse_metric(given, extra)


def trusted_code(reference: str) -> Metric:
    return own_metric(load_function(reference, [str(Path.cwd())]))


_code_loader: ContextVar[Callable[[str], Metric]] = ContextVar("loader", default=trusted_code)


@contextmanager
def loading_code_with(loader: Callable[[str], Metric]) -> Iterator[None]:
    """For options that came from a file: whichever of them names code, `loader` decides."""
    token = _code_loader.set(loader)
    try:
        yield
    finally:
        _code_loader.reset(token)


def distinct(metrics: Iterable[Metric]) -> list[Metric]:
    found: dict[str, Metric] = {}
    for metric in metrics:
        first = found.get(metric.name, metric)
        if first.function != metric.function:
            raise InputError(
                f"Two different metrics here are called {metric.name}. Rename your function, or "
                'give it a name with @evalkit.custom_metric(name="mine").'
            )
        found[metric.name] = metric
    return list(found.values())

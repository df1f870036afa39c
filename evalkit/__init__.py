"""Score predictions, tune thresholds, calibrate probabilities and prune ensembles.

The names below are the whole public API. They load on first use, so that the command line
starts without NumPy. Editors read `__init__.pyi` instead, which `make docs` writes.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Where each name is defined, unless it is a function with its own file in `commands`.
_HOMES = {
    "Applied": "commands.apply",
    "ColumnsRead": "findings",
    "Comparison": "findings",
    "FitResult": "commands.fitting.run",
    "Gate": "findings",
    "InputError": "errors",
    "Inspection": "commands.inspect",
    "MetricFacts": "findings",
    "MetricList": "commands.list_metrics",
    "MonitorResult": "commands.monitor",
    "Notice": "findings",
    "PruneResult": "commands.prune",
    "Recipe": "commands.recipe",
    "Result": "commands.result",
    "Row": "findings",
    "Spread": "findings",
    "TunedClassifier": "estimators.tuned",
    "TunedRegressor": "estimators.tuned",
    "scorer": "estimators.scoring",
}

__all__ = [
    "Applied",
    "ColumnsRead",
    "Comparison",
    "FitResult",
    "Gate",
    "InputError",
    "Inspection",
    "MetricFacts",
    "MetricList",
    "MonitorResult",
    "Notice",
    "PruneResult",
    "Recipe",
    "Result",
    "Row",
    "Spread",
    "TunedClassifier",
    "TunedRegressor",
    "apply",
    "blend",
    "calibrate",
    "compare",
    "custom_metric",
    "export",
    "inspect",
    "list_metrics",
    "monitor",
    "prune",
    "score",
    "scorer",
    "threshold",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    return getattr(import_module("evalkit." + _HOMES.get(name, f"commands.{name}")), name)


def __dir__() -> list[str]:
    return __all__

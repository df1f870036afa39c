"""One run of every fitter, and of the chain, on every task that it takes."""

from typing import NamedTuple

import evalkit
from evalkit.steps import calibration, decisions
from evalkit.steps.blends import selection
from tests import builders

SEVERAL = ("a", "b", "c")
ROWS = 120


class Job(NamedTuple):
    command: str
    task: str
    models: tuple | None = None
    options: dict | None = None

    def __str__(self):
        return " ".join([self.command, self.task, *map(str, (self.options or {}).values())])

    def frame(self, seed=0):
        models = {"models": self.models} if self.models else {}
        return getattr(builders, self.task)(ROWS, seed=seed, **models)

    @property
    def truth(self):
        return builders.LABELS if self.task == "multilabel" else ["y_true"]

    def run(self, frame, **more):
        return getattr(evalkit, self.command)(
            frame, y_true=self.truth, **self.options or {}, **more
        )


JOBS = [
    *(
        Job("threshold", task, None, {"method": method})
        for task in ("binary", "ordinal", "multiclass", "multilabel")
        for method in decisions.METHODS_OF_ANY_TASK
    ),
    Job("threshold", "binary", None, {"method": "by-row", "cost": "fp=1,fn=3"}),
    Job("threshold", "binary", None, {"subject_to": "recall>=0.7", "confidence": 0.8}),
    *(Job("calibrate", "binary", None, {"method": method}) for method in calibration.METHODS),
    *(Job("calibrate", "multiclass", None, {"method": m}) for m in ("platt", "matrix", "auto")),
    Job("calibrate", "multilabel", None, {"method": "temperature"}),
    Job("calibrate", "binary", SEVERAL, {"method": "stack-logistic"}),
    Job("calibrate", "multiclass", SEVERAL, {"method": "stack-logistic"}),
    *(Job("prune", "binary", SEVERAL, {"method": method}) for method in selection.METHODS),
    Job("prune", "regression", ("a", "b"), {"method": "auto"}),
    Job("prune", "multiclass", SEVERAL),
    *(
        Job("prune", task, SEVERAL, {"method": "linear", "max_size": 2})
        for task in ("binary", "multiclass", "multilabel", "regression")
    ),
    *(Job("tune", "binary", SEVERAL, {"metrics": metric}) for metric in ("f1", "logloss", "auc")),
    Job("tune", "binary", SEVERAL, {"metrics": "f1", "calibrate": "isotonic"}),
    Job("tune", "ordinal", SEVERAL, {"metrics": "qwk"}),
    Job("tune", "multiclass", SEVERAL, {"metrics": "f1_macro"}),
    Job("tune", "multilabel", SEVERAL, {"metrics": "f1_micro"}),
    Job("tune", "regression", SEVERAL, {"metrics": "mae"}),
    Job("tune", "regression", SEVERAL, {"blend": "forward", "coverage": 0.9}),
    Job("calibrate", "binary", None, {"method": "isotonic", "coverage": 0.8, "per_class": True}),
]

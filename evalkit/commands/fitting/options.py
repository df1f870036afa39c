"""What the commands that fit take. It imports no library, so that `--help` is quick."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from evalkit.commands.options import Files, prices_option
from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.options import (
    DECISIONS,
    GATES,
    Audit,
    Columns,
    Costs,
    Covering,
    FileFormat,
    Folding,
    MetricNames,
    Names,
    OneTable,
    Option,
    Rates,
)


@dataclass(frozen=True, kw_only=True)
class Training:
    PANEL = "Training, with models.yaml"

    jobs: Annotated[int | None, Option("Fits at a time (default: one a core).", "N")] = None
    cache: Annotated[
        str | os.PathLike[str] | None,
        Option("Keep each fit's predictions here, and reuse them.", "DIR"),
    ] = None
    test: Annotated[
        OneTable | None, Option("Also predict these new rows, with each member.", "FILE")
    ] = None
    allow_import: Annotated[
        Names | None,
        Option(
            "Let the YAML file or --config load code from this package or file.",
            "NAME",
            python_help="Let the YAML file load code from these packages or files.",
        ),
    ] = None
    scheduler: Annotated[str | None, Option("Fit on this Dask cluster, or 'local'.", "ADDRESS")] = (
        None
    )

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(
                f"{Flag('--jobs')} must be 1 or more, or -1 for every core, not {self.jobs}."
            )
        if self.jobs is not None and self.scheduler is not None:
            raise InputError(
                f"With {Flag('--scheduler')}, each worker does a fit at a time. Leave out "
                f"{Flag('--jobs')}."
            )


def is_yaml(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (".yaml", ".yml")


def refuse_without_yaml(options: Iterable[tuple[str, object]]) -> None:
    for name, value in options:
        if value is not None and not (isinstance(value, list | tuple) and not value):
            flag = Flag("--" + name.replace("_", "-"))
            raise InputError(
                f"{flag} is for training, as in `evalkit prune models.yaml data.csv`. "
                "Stored predictions need none: leave it out."
            )


MetricsToOptimise = Annotated[
    MetricNames | None,
    Option(
        "The metric to optimise, then others to report.", "NAME", "--metric -m", repeatable=True
    ),
]
Require = Annotated[
    Names | None,
    Option(
        "A gate, such as 'auc>=0.9'. Exit 1 if it fails.",
        "RULE",
        python_help="Gates, such as 'auc>=0.9'. The result's `passed` says if all held.",
        panel=GATES,
    ),
]
SubjectTo = Annotated[
    Names | None,
    Option("A constraint on the decisions, such as 'recall>=0.9'.", "RULE", panel=DECISIONS),
]
Ablate = Annotated[
    Names | None, Option("Refit without each of these models: names or a glob.", "NAMES")
]
Confidence = Annotated[
    float | None,
    Option(
        "How sure a limit on recall, specificity, fnr, fpr or flag_rate is to hold.",
        "P",
        panel=DECISIONS,
    ),
]
Cost = Annotated[Costs | None, prices_option("Minimise")]
CALIBRATORS = (
    "auto, none, platt (or sigmoid), power, clip, beta, isotonic, temperature, matrix, "
    "stack-logistic, stack-gbdt or stack-mlp."
)


@dataclass(frozen=True)
class ThresholdOptions(Audit, FileFormat, Columns, Folding):
    predictions: Files = None
    metrics: MetricsToOptimise = None
    _: KW_ONLY
    method: Annotated[str, Option("exact, grid, nelder-mead, expected or by-row.", "NAME")] = (
        "exact"
    )
    subject_to: SubjectTo = None
    confidence: Confidence = None
    cost: Cost = None
    require: Require = None


@dataclass(frozen=True)
class CalibrateOptions(Audit, FileFormat, Columns, Folding, Covering):
    predictions: Files = None
    metrics: MetricsToOptimise = None
    _: KW_ONLY
    method: Annotated[str, Option(CALIBRATORS, "NAME")] = "auto"
    prior: Annotated[
        Rates | None, Option("Move to this base rate, or to CLASS=RATE,CLASS=RATE.", "RATE")
    ] = None
    require: Require = None


def _stage(command: str) -> Option:
    return Option(f"A method of `{command}`, or none (default: what suits the metric).", "NAME")


@dataclass(frozen=True)
class TuneOptions(Audit, FileFormat, Columns, Folding, Covering):
    predictions: Files = None
    metrics: MetricsToOptimise = None
    _: KW_ONLY
    blend: Annotated[str | None, _stage("prune")] = None
    calibrate: Annotated[str | None, _stage("calibrate")] = None
    threshold: Annotated[str | None, _stage("threshold")] = None
    ablate: Ablate = None
    subject_to: SubjectTo = None
    confidence: Confidence = None
    cost: Cost = None
    require: Require = None


@dataclass(frozen=True)
class PruneOptions(Audit, FileFormat, Columns, Folding, Training):
    predictions: Files = None
    data: Annotated[OneTable | None, Option("The rows to train on.", python_only=True)] = None
    _: KW_ONLY
    metrics: MetricsToOptimise = None
    method: Annotated[
        str, Option("backward, forward, caruana, bagged, linear or auto.", "NAME")
    ] = "backward"
    tolerance: Annotated[
        float | None, Option("Take the smallest ensemble within X of the best.", "X")
    ] = None
    max_size: Annotated[int | None, Option("Keep at most N members.", "N")] = None
    ablate: Ablate = None
    require: Require = None

"""The options of training, declared once for the command and the API. It imports no library."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.frozen import frozen
from evalkit.options import Names, OneTable, Option


@frozen(kw_only=True)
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

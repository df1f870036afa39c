"""The path that most commands take: check the outputs, call the API, and show its result."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from evalkit.cli.output import Output
from evalkit.results import Result


def run_job(
    job: Callable[..., Result], files: list[str], metric: Any, output: Output, **options: Any
) -> bool:
    """Takes all of a command's arguments, whose names are the API's. Returns whether gates held."""
    output.check([*files, options["columns"].truth])
    keywords: dict[str, Any] = {}
    for name, value in options.items():
        keywords |= vars(value) if is_dataclass(value) else {name: value}
    return output.emit(job(files, metric, **keywords))

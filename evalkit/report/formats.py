"""Each format by its name and its suffix. A new format is a function and a line here."""

from collections.abc import Callable
from pathlib import Path

from evalkit.errors import InputError
from evalkit.report import machine
from evalkit.report.layouts import document_of
from evalkit.report.markdown import to_markdown
from evalkit.results import Result

Writer = Callable[[Result], str]

FORMATS: dict[str, Writer] = {
    "json": lambda result: machine.to_json(result.to_dict()),
    "markdown": lambda result: to_markdown(document_of(result)),
    "csv": lambda result: machine.to_csv(result.to_dict()),
    "value": machine.to_values,
}
"""For standard output, besides the terminal's table."""

_BY_SUFFIX: dict[str, Writer] = {
    ".json": FORMATS["json"],
    ".md": FORMATS["markdown"],
    ".xml": machine.to_junit,
}


def report_writer(path: Path) -> Writer:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise InputError(f"--report {path}: end the name in one of {', '.join(_BY_SUFFIX)}.")
    return _BY_SUFFIX[path.suffix.lower()]

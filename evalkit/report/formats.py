"""Each format by its name and its suffix. A new format is a function and a line here."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit.errors import InputError, require_extra
from evalkit.findings import Findings
from evalkit.report.layouts import document_of
from evalkit.report.render import machine
from evalkit.report.render.markdown import to_markdown

if TYPE_CHECKING:
    from evalkit.report.charts.figures import Picture

Writer = Callable[[Findings], str]

FORMATS: dict[str, Writer] = {
    "json": lambda result: machine.to_json(result.to_dict()),
    "markdown": lambda result: to_markdown(document_of(result)),
    "csv": lambda result: machine.to_csv(result.to_dict()),
    "value": machine.to_values,
}
"""For standard output, besides the terminal's table."""

_PICTURES = (".png", ".svg")


def _to_page(result: Findings) -> str:
    from evalkit.report.render.page import to_page

    return to_page(result)


_BY_SUFFIX: dict[str, Writer] = {
    ".json": FORMATS["json"],
    ".md": FORMATS["markdown"],
    ".html": _to_page,
    ".xml": machine.to_junit,
}

SUFFIXES = {*_BY_SUFFIX, *_PICTURES}


def report_writer(path: Path) -> Writer:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise InputError(f"--report {path}: end the name in one of {', '.join(_BY_SUFFIX)}.")
    if path.suffix.lower() == ".html":
        require_extra("plot", f"The page {path}", "matplotlib", "jinja2")
    return _BY_SUFFIX[path.suffix.lower()]


def plot_writer(path: Path) -> "Callable[[Findings], Picture]":
    if path.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot {path}: end the name in {' or '.join(_PICTURES)}.")
    require_extra("plot", f"The figure {path}", "matplotlib")

    def draw(result: Findings) -> "Picture":
        from evalkit.report.charts import charts_of
        from evalkit.report.charts.figures import picture

        return picture(document_of(result), charts_of(result), path.suffix.lower()[1:])

    return draw


def file_content(
    path: Path, result: Findings, as_dict: Callable[[], dict[str, Any]]
) -> str | bytes:
    """The report or the figure that a name ends in. `as_dict` gives the JSON report."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"Cannot save {path}: end the name in one of {', '.join(sorted(SUFFIXES))}."
        )
    if suffix in _PICTURES:
        return plot_writer(path)(result).content
    return machine.to_json(as_dict()) if suffix == ".json" else report_writer(path)(result)

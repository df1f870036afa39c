"""What users get back in Python: findings that show, draw and save themselves.

The reports load on first use, so that a result costs nothing until it is looked at.
"""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evalkit.errors import require_extra
from evalkit.files import check_outputs, write_atomically
from evalkit.findings import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evalkit.report.document import Document


class Shown(ABC):
    """A dataclass that extends this needs `repr=False`, or it would list all its fields."""

    @abstractmethod
    def _findings(self) -> Findings:
        """What the reports read."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""

    def plot(self) -> "Figure":
        """The figure of `--plot`, as a Matplotlib figure that pyplot does not hold on to."""
        require_extra("plot", "plot()", "matplotlib")
        from evalkit.report.charts import charts_of
        from evalkit.report.charts.figures import figure_of

        return figure_of(self._document(), charts_of(self._findings()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a report (.json, .md, .html, or .xml for JUnit) or the figure (.png, .svg).

        The file is written whole or not at all. Raises InputError if it is one of the inputs.
        """
        from evalkit.report.formats import file_content

        path, findings = Path(path), self._findings()
        check_outputs([path], findings._files)
        write_atomically(path, file_content(path, findings, self.to_dict))

    def __repr__(self) -> str:
        from evalkit.report.render.terminal import in_brief

        return f"<{type(self).__name__}: {in_brief(self._document())}>"

    def __str__(self) -> str:
        from evalkit.report.render.terminal import with_notices

        return with_notices(self._document())

    def _repr_html_(self) -> str:
        from evalkit.report.render import notebook

        return notebook.to_notebook(self._document(notebook.MOST_ROWS))

    def _document(self, most_rows: int | None = None) -> "Document":
        from evalkit.report.layouts import document_of

        return document_of(self._findings(), most_rows, "to_dict()")


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Findings, Shown):
    """The outcome of a job. `to_dict()` is the JSON report and `to_frame()` its rows."""

    def _findings(self) -> Findings:
        return self

    def _made_from(self, files: tuple[Path, ...]) -> Self:
        return replace(self, _files=files)

    def __getstate__(self) -> dict[str, Any]:
        # The curves are small, while the function that makes them holds every row.
        return {**vars(self), "_curves": partial(tuple, self._curves())}

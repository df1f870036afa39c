"""Draw charts with matplotlib, as SVG or PNG. The same charts give the same bytes."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from evalkit.report.charts.base import BAD, GREY, INK, PALE, Chart
from evalkit.report.document import Document, harmless
from evalkit.report.wrapping import clipped, wrapped

OWN_FAMILY = "DejaVu Sans"


def families_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """The families that together cover the texts, and the characters that none has."""
    families = [OWN_FAMILY]
    wanted = _lacking(findfont(FontProperties(family=[OWN_FAMILY])), set("".join(texts)) - {"\n"})
    # Sorted, so that the choice does not depend on the order of a folder's files.
    installed = sorted(
        ("Sans" not in font.name, font.name, font.fname)
        for font in fontManager.ttflist
        # A last-resort font has a box for every character.
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    )
    for _, name, path in installed:
        if wanted and (left := _lacking(path, wanted)) != wanted:
            families.append(name)
            wanted = left
    return families, wanted


def _lacking(path: str, characters: set[str]) -> set[str]:
    try:
        font = get_font(path)
    except (OSError, RuntimeError):  # removed since it was listed, or of a kind it cannot scale
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}


# The sizes on the next line are in inches.
_COLUMN, _MARGIN, _TITLE, _HEADLINE = 4.8, 0.12, 0.3, 0.24
_PNG_DPI, _SCREEN_DPI = 130, 96
_MOST_PANELS = 4
_MOST_ANSWER_LINES = 3
_MOST_HEADLINE_LINES = 3

_STYLE: dict[str, Any] = {
    "font.family": OWN_FAMILY,
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.axisbelow": True,
    "axes.edgecolor": PALE,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": "#57606a",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#eaeef2",
    "legend.columnspacing": 1.2,
    "legend.edgecolor": "none",
    "legend.fontsize": 8.5,
    "legend.framealpha": 0.85,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.8,
    "lines.markersize": 5.5,
    "xtick.color": PALE,
    "xtick.labelcolor": "#57606a",
    "xtick.labelsize": 8.5,
    "ytick.color": PALE,
    "ytick.labelcolor": "#57606a",
    "ytick.labelsize": 8.5,
    # Text stays text: it is small, it can be searched, and the reader's fonts draw it.
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Picture:
    content: bytes
    undrawn: set[str]
    """Characters that show as boxes, because no installed font has them."""


class ResultFigure(Figure):
    """A figure that keeps its style wherever it is drawn, and shows itself in a notebook.

    pyplot does not know of it, and so does not show it a second time at the end of the cell.
    """

    def draw(self, renderer: RendererBase) -> None:
        # Ticks are made as they are drawn, from the settings of that moment.
        with matplotlib.style.context(_STYLE), _quietly():
            super().draw(renderer)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        with _styled("plot"):
            return _saved(self, "png"), {"width": round(_SCREEN_DPI * self.get_figwidth())}


def picture(document: Document, charts: Sequence[Chart], kind: str) -> Picture:
    """The figure as "png" or "svg"."""
    figure, undrawn = _composed(document, charts)
    with _styled("plot"):
        return Picture(_saved(figure, kind), undrawn if kind == "png" else set())


def figure_of(document: Document, charts: Sequence[Chart]) -> Figure:
    return _composed(document, charts)[0]


def _composed(document: Document, charts: Sequence[Chart]) -> tuple[Figure, set[str]]:
    """The first few charts under the verdict, and the characters that no font has."""
    rows = in_rows(charts[:_MOST_PANELS])
    if len(rows) > 2 and len(rows[-1]) == 1 and not rows[-1][0].wide:
        rows.pop()
    width = _COLUMN * (2 if len(charts) > 1 or charts[0].wide else 1)
    headlines = _headlines(document, width)
    top = _HEADLINE * len(headlines) + 2 * _MARGIN
    heights = [max(chart.height for chart in row) for row in rows]
    with _styled("plot"):
        figure = _figure(width, top + sum(heights))
        y = figure.get_figheight() - _MARGIN
        for at, (text, style) in enumerate(headlines):
            _write(figure, _MARGIN, y - _HEADLINE * at, text, **style)
        y, cells = sum(heights), []
        for row, height in zip(rows, heights, strict=True):
            for at, chart in enumerate(row):
                left, room = at * _COLUMN, width / len(row)
                cells.append((chart, Bbox.from_bounds(left, y - height, room, height)))
            y -= height
        return figure, _draw(figure, cells)


def inline_svg(chart: Chart, height: float, wide: bool, name: str) -> str:
    """One chart as an element of a page. `name` keeps its ids apart from the other charts'."""
    with _styled(name):
        figure = _figure(_COLUMN * (1 + wide), height)
        _draw(figure, [(chart, Bbox.from_bounds(0, 0, figure.get_figwidth(), height))])
        svg = _saved(figure, "svg").decode()
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    # Users' text cannot match these, as its "<" is escaped.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(r'<path d="[^"]*"', lambda path: _shorter(path[0]), svg)
    return re.sub(r"\s*\n\s*", " ", svg)


def in_rows(charts: Sequence[Chart]) -> list[list[Chart]]:
    """Two to a row, or one if it is wide. A later chart may move up to fill a row."""
    rows: list[list[Chart]] = []
    for chart in charts:
        unfilled = [row for row in rows if len(row) == 1 and not row[0].wide]
        if unfilled and not chart.wide:
            unfilled[0].append(chart)
        else:
            rows.append([chart])
    return rows


@contextmanager
def _styled(salt: str) -> Iterator[None]:
    """Use evalkit's own style, whatever the user's matplotlibrc says."""
    style = _STYLE | {"svg.hashsalt": salt}
    with matplotlib.style.context(["default", style]), _quietly():
        yield


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        # Missing glyphs are reported elsewhere, once. Constant or huge data needs no warning.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        warnings.filterwarnings("ignore", "Attempting to set identical")
        warnings.filterwarnings("ignore", "overflow encountered", RuntimeWarning)
        yield


def _figure(width: float, height: float) -> Figure:
    figure = ResultFigure((width, height), dpi=_PNG_DPI)
    FigureCanvasAgg(figure)
    return figure


def _headlines(document: Document, width: float) -> list[tuple[str, dict[str, Any]]]:
    strong = {"size": 12, "weight": "bold"}
    entries: list[tuple[str, dict[str, Any], float]] = [
        (document.answer[0], strong, 8.4),
        *((line, {}, 13) for line in document.answer[1:_MOST_ANSWER_LINES]),
        (document.facts, {"color": GREY}, 12),
    ]
    if document.failed:
        rules = ", ".join(gate.rule for gate in document.failed)
        entries.insert(0, (f"FAIL {rules}", strong | {"color": BAD}, 8.4))
    lines = []
    for text, style, per_inch in entries:
        parts = wrapped(harmless(text), int(per_inch * (width - 2 * _MARGIN)))
        if len(parts) > _MOST_HEADLINE_LINES:
            parts[_MOST_HEADLINE_LINES - 1 :] = [parts[_MOST_HEADLINE_LINES - 1] + "…"]
        lines += [(part, style) for part in parts]
    return lines


def _write(figure: Figure, x: float, top: float, text: str, **style: Any) -> None:
    figure.text(x / figure.get_figwidth(), top / figure.get_figheight(), text, va="top", **style)


def _draw(figure: Figure, cells: Sequence[tuple[Chart, Bbox]]) -> set[str]:
    """Each chart in its cell, which is in inches. Returns the characters that no font has."""
    placed = []
    for chart, cell in cells:
        title = clipped(chart.title, int(10.5 * cell.width))
        _write(figure, cell.x0 + _MARGIN, cell.y1 - _MARGIN, title, size=10.5, weight="bold")
        axes = figure.add_axes((0, 0, 1, 1))
        chart.draw(axes)
        inside = cell.padded(-_MARGIN)
        placed.append((axes, Bbox([inside.p0, (inside.x1, inside.y1 - _TITLE)])))
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    families, undrawn = families_for(text.get_text() for text in texts)
    for text in texts:
        text.set_fontfamily(families)
    for axes, room in placed:
        _fit(figure, axes, room)
    return undrawn


def _fit(figure: Figure, axes: Axes, room: Bbox) -> None:
    """Shrink the axes until their labels are in the room.

    matplotlib's constrained layout would do, but its last digits vary from run to run.
    """
    to_inches = figure.dpi_scale_trans.inverted()
    place = room
    for _ in range(2):
        axes.set_position(place.transformed(figure.dpi_scale_trans - figure.transFigure))
        whole = (axes.get_tightbbox() or axes.bbox).transformed(to_inches)
        (x0, y0), (x1, y1) = (room.get_points() + place.get_points() - whole.get_points()).round(3)
        place = Bbox.from_extents(x0, y0, max(x1, x0 + 0.5), max(y1, y0 + 0.3))
    axes.set_position(place.transformed(figure.dpi_scale_trans - figure.transFigure))


def _saved(figure: Figure, kind: str) -> bytes:
    """The figure's bytes, without the date or the library's version."""
    buffer = io.BytesIO()
    omitted = ("Software",) if kind == "png" else ("Date", "Creator", "Format", "Type")
    figure.savefig(buffer, format=kind, metadata=dict.fromkeys(omitted))
    if kind == "png":
        return buffer.getvalue()
    # A reader who lacks the font gets one like it.
    named = rb"(<text [^>]*?'DejaVu Sans'(?:, '[^']*')*)"
    return re.sub(named, rb"\1, Verdana, sans-serif", buffer.getvalue())


def _shorter(path: str) -> str:
    """Cut an SVG path's coordinates to a hundredth of a point."""
    return re.sub(r"(\.\d\d)\d+", r"\1", path)

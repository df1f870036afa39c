"""Charts with a named row for each model, slice, class, target or method."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import nan
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evalkit.findings import Findings
from evalkit.report.cells import value_of
from evalkit.report.charts.base import ACCENT, COLOURS, INK, MARKERS, PALE, Chart, axis_name, legend
from evalkit.report.layouts.targets import rivals
from evalkit.report.wrapping import cell_len, clipped

MOST_ROWS = 15
_NARROW_NAME, _WIDE_NAME, _NARROW_ROW = 24, 44, 36
# In inches. A taller chart would stretch its neighbour.
_TALLEST_NARROW = 4.6


class Dot(NamedTuple):
    value: float | None
    low: float | None = None
    high: float | None = None
    colour: str | None = None


def dots(
    title: str,
    caption: str,
    names: Sequence[str],
    series: Mapping[str, Sequence[Dot]],
    axis: str,
    *,
    remarks: Sequence[str] = (),
) -> Chart:
    """A dot in each row for each series, with its interval. `remarks` go in the right margin."""
    # Intervals would hide each other, so each series then has a lane of its own.
    lanes = len(series) if any(d.low is not None for row in series.values() for d in row) else 1

    def draw(axes: Axes) -> None:
        keys = []
        for at, row in enumerate(list(zip(*series.values(), strict=True))[:MOST_ROWS]):
            values = [dot.value for dot in row if dot.value is not None]
            if lanes == 1 and len(values) > 1:
                axes.plot([min(values), max(values)], [at, at], color=PALE)
        for number, (name, row_dots) in enumerate(series.items()):
            shift = (number % lanes - (lanes - 1) / 2) * 0.7 / max(lanes, 3)
            for at, dot in enumerate(row_dots[:MOST_ROWS]):
                colour, y = dot.colour or COLOURS[number], at + shift
                if dot.low is not None and dot.high is not None:
                    axes.plot([dot.low, dot.high], [y, y], color=colour, solid_capstyle="butt")
                x = nan if dot.value is None else dot.value
                (mark,) = axes.plot(x, y, MARKERS[number], color=colour, zorder=4 - number / 10)
            keys.append((mark, clipped(name)))
        axes.margins(x=0.08)
        if all(dot.value is None for row_dots in series.values() for dot in row_dots):
            axes.set_xticks([])
        legend(axes, keys if len(keys) > 1 else [])

    return _rows(title, caption, names, remarks, axis, draw, lanes, keyed=len(series) > 1)


def bars(
    title: str,
    caption: str,
    names: Sequence[str],
    values: Sequence[float],
    axis: str,
    remarks: Sequence[str],
    end: float | None = None,
) -> Chart:
    def draw(axes: Axes) -> None:
        shown = values[:MOST_ROWS]
        axes.barh(range(len(shown)), shown, height=0.6, color=ACCENT)
        if min(shown) < 0:
            axes.axvline(0, color=INK, linewidth=0.8)
        else:
            axes.set_xlim(0, end)
        axes.grid(axis="y", visible=False)

    return _rows(title, caption, names, remarks, axis, draw)


def _rows(
    title: str,
    caption: str,
    names: Sequence[str],
    remarks: Sequence[str],
    axis: str,
    content: Callable[[Axes], None],
    lanes: int = 1,
    keyed: bool = False,
) -> Chart:
    if len(names) > MOST_ROWS:
        title += f" ({MOST_ROWS} of {len(names):,})"
    names, remarks = names[:MOST_ROWS], remarks[:MOST_ROWS]
    longest = max(map(cell_len, names))
    height = 1.3 + 0.3 * keyed + max(len(names), 2) * max(0.2, 0.11 * lanes)
    margins = longest + max(map(len, remarks), default=0)
    wide = longest > _NARROW_NAME or margins > _NARROW_ROW or height > _TALLEST_NARROW

    def draw(axes: Axes) -> None:
        axes.xaxis.set_major_locator(MaxNLocator(8 if wide else 5, steps=[1, 2, 5, 10]))
        content(axes)
        axes.set_yticks(range(len(names)), [clipped(name, _WIDE_NAME) for name in names])
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=axis)
        axes.tick_params(axis="y", length=0, labelcolor=INK)
        axes.spines["left"].set_visible(False)
        for at, remark in enumerate(remarks):
            axes.annotate(
                remark,
                (1, at),
                (6, 0),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                va="center",
                fontsize="small",
            )

    return Chart(title, caption, draw, height, wide)


def metrics(result: Findings) -> Iterator[Chart]:
    served = Counter(task for metric in result._metrics.values() for task in metric.tasks)
    tasks, counts = zip(*served.most_common(), strict=True)
    caption = "How many of the listed metrics serve each task."
    yield bars("Metrics by task", caption, tasks, counts, "metrics", list(map(str, counts)))


_MOST_MODELS = 4


def by_target(result: Findings) -> Iterator[Chart]:
    values = {row.model: row.targets or {} for row in rivals(result)[:_MOST_MODELS]}
    if not values:
        return
    (metric, direction), first = result.first_metric, next(iter(values.values()))
    yield dots(
        f"{metric} by target",
        "The reported value is the mean of these.",
        list(first),
        {model: [*map(Dot, own.values())] for model, own in values.items()},
        axis_name(metric, direction),
        remarks=[value_of(metric, value) for value in first.values() if len(values) == 1],
    )

"""The charts of `apply`: what the recipe did, and what came out."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from evalkit.findings import Findings
from evalkit.report.cells import count
from evalkit.report.charts.base import ACCENT, PALE, Chart, of_kind
from evalkit.report.charts.cuts import with_cuts
from evalkit.report.charts.ensemble import weights
from evalkit.report.charts.rows import MOST_ROWS, bars
from evalkit.report.document import harmless
from evalkit.report.layouts.applied import stages
from evalkit.report.wrapping import clipped, wrapped


def apply(result: Findings) -> Iterator[Chart]:
    curves = result._curves()
    if spreads := of_kind(curves, "spread"):
        yield with_cuts(result, "The new scores", spreads)
    for tally in of_kind(curves, "tally"):
        rows = dict(zip(result.labels, tally.y, strict=True))
        names = sorted(rows, key=lambda name: -rows[name]) if len(rows) > MOST_ROWS else list(rows)
        given = [rows[name] for name in names]
        caption = "How many rows were given each class."
        yield bars("The new decisions", caption, names, given, "rows", [*map(count, given)])
    yield from weights(result)
    yield _recipe(result)


def _recipe(result: Findings) -> Chart:
    steps = stages(result)

    def draw(axes: Axes) -> None:
        axes.plot([0] * len(steps), range(len(steps)), "o-", color=PALE, mfc=ACCENT, mec=ACCENT)
        for at, (stage, text) in enumerate(steps):
            first, *rest = wrapped(harmless(text), 46)
            axes.text(0.05, at, clipped(stage), weight="bold", va="bottom")
            axes.text(0.05, at + 0.08, first + " …" * bool(rest), va="top", fontsize="small")
        axes.set(xlim=(-0.03, 1), ylim=(len(steps) - 0.4, -0.5))
        axes.set_axis_off()

    return Chart("The recipe", "Its steps, in order.", draw, 0.7 + 0.5 * len(steps))

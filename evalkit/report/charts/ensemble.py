"""Charts of an ensemble: the search for it, its members' effects, and how alike they are."""

from collections.abc import Iterator
from math import isclose, nan

from matplotlib.axes import Axes

from evalkit.errors import counted
from evalkit.findings import Findings
from evalkit.report.cells import number
from evalkit.report.charts.base import (
    ACCENT,
    GREY,
    HEIGHT,
    INK,
    SECOND,
    SHADES,
    Chart,
    axis_name,
    legend,
    name_cells,
)
from evalkit.report.charts.rows import MOST_ROWS, Dot, bars, dots
from evalkit.report.layouts.ensemble import (
    ablations_of,
    by_weight,
    effect_noun,
    effects_of,
    member_count,
    weight_text,
)
from evalkit.report.wrapping import cell_len, clipped
from evalkit.sections import ChosenMoves, Contributions, Correlations, ExploredMoves, TargetBlends

_MOST_NAMED_MOVES = 7


def search(result: Findings) -> Iterator[Chart]:
    moves, path = result.entries(ExploredMoves), result.entries(ChosenMoves)
    if len(moves) < 2:
        return
    facts = result.blend_metric
    metric, direction = (facts.name, facts.direction) if facts else result.first_metric
    # A search that may add a member again grows in votes, and not always in members.
    repeats = len({move.size for move in moves}) < len(moves)
    x = [at if repeats else move.size for at, move in enumerate(moves, 1)]
    y = [nan if move.value is None else move.value for move in moves]
    chosen = len(path) - (moves[0].member is not None)

    def draw(axes: Axes) -> None:
        axes.plot(x, y, "o-", color=ACCENT, markersize=4 if len(moves) < 40 else 0)
        (ring,) = axes.plot(x[chosen], y[chosen], "o", ms=11, mfc="none", mec=SECOND, mew=2)
        for at, move in enumerate(moves if len(moves) <= _MOST_NAMED_MOVES else ()):
            sign = "+" if move.action == "add" else "\N{MINUS SIGN}"
            text = "all" if move.member is None else f"{sign}{clipped(move.member, 12)}"
            axes.annotate(
                text,
                (x[at], y[at]),
                (0, 9),
                textcoords="offset points",
                ha="center",
                color=GREY,
                fontsize="small",
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5},
            )
        axes.margins(0.1, 0.14)
        axes.locator_params(axis="x", integer=True)
        axes.set_xticks([tick for tick in axes.get_xticks() if min(x) <= tick <= max(x)])
        across = "members, counting repeats" if repeats else "members"
        axes.set(xlabel=across, ylabel=axis_name(metric, direction))
        legend(axes, [(ring, f"chosen: {counted(moves[chosen].size, 'member')}")])

    yield Chart(f"{metric} against ensemble size, in sample", "Each step of the search.", draw)


def weights(result: Findings) -> Iterator[Chart]:
    if not (effects := effects_of(result)):
        return
    everyone = dict.fromkeys([*effects, *dict(result.entries(Contributions))])
    names = by_weight(everyone if len(everyone) <= MOST_ROWS else effects, effects)
    noun, caption = effect_noun(result), "How far the output moves when one member rises by 1."
    if noun == "weight" and min(effects.values()) >= 0 and isclose(sum(effects.values()), 1):
        caption = "Each member's share of the blend."
    if min(effects.values()) < 0:
        caption += f" A negative {noun} takes out a shared error."
    if result.entries(TargetBlends):
        caption = f"Each member's mean {noun} over the targets' own blends."
    yield bars(
        f"{noun.capitalize()}s",
        caption,
        names,
        [effects.get(name, 0) for name in names],
        noun,
        [weight_text(effects[name]) if name in effects else "dropped" for name in names],
    )


def ablations(result: Findings) -> Iterator[Chart]:
    if not (tested := ablations_of(result)):
        return

    def extras(axes: Axes) -> None:
        axes.axvline(0, color=GREY, linewidth=0.9)

    yield dots(
        "Loss if dropped",
        "On held-out folds. A member helps if its interval is right of the line.",
        list(tested),
        {"loss": [Dot(*each) for each in tested.values()]},
        f"how much worse {result.first_metric[0]} gets",
        remarks=[number(each.loss_if_dropped) for each in tested.values()],
    ).plus(extras)


def correlations(result: Findings) -> Iterator[Chart]:
    section = next((each for each in result.sections if isinstance(each, Correlations)), None)
    if section is None or len(section.members) < 3:
        return
    names = [clipped(name, 20) for name in section.members]
    cells = {(a, b): r for a, row in enumerate(section.grid) for b, r in enumerate(row) if a != b}
    # Members mostly agree, so shades from 0 to 1 would all look the same.
    low = min(*cells.values(), 0.999)
    digits = 3 if low > 0.9 else 2
    longest = max(map(cell_len, names))
    wide = len(names) * (digits + 3) + longest > 62
    # The width of the cells, in points, and so the largest type that fits them.
    room = ((640 if wide else 310) - 5.5 * longest) / len(names)
    size, slanted = min(9, room / (0.66 * (digits + 2.5))), 5.5 * longest > room

    def draw(axes: Axes) -> None:
        each = range(len(names))
        shades = [[cells.get((a, b), nan) for b in each] for a in each]
        axes.pcolor(shades, cmap=SHADES, vmin=low, vmax=1, edgecolors="#eaeef2", linewidths=0.5)
        for (a, b), r in cells.items():
            if a > b or not wide:
                colour = "white" if (r - low) / (1 - low) > 0.68 else INK
                text = f"{r:.{digits}f}"
                axes.text(b + 0.5, a + 0.5, text, ha="center", va="center", size=size, color=colour)
        name_cells(axes, names, slanted)

    total = member_count(result)
    some = f" ({len(names)} of {total:,})" if len(names) < total else ""
    caption = "Darker pairs are more alike, and so add less to each other in a blend."
    height = max(HEIGHT, 0.9 + 0.2 * len(names) + 0.055 * longest * slanted)
    yield Chart(f"Correlation of the members{some}", caption, draw, height, wide)

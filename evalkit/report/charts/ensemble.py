"""Charts of an ensemble: the search for it, and its members' weights."""

from collections.abc import Iterator
from math import nan

from matplotlib.axes import Axes

from evalkit.errors import counted
from evalkit.report.charts.base import ACCENT, GREY, SECOND, Chart, axis_name, legend
from evalkit.report.charts.rows import MOST_ROWS, bars
from evalkit.report.wrapping import clipped
from evalkit.results import Result
from evalkit.sections import ChosenMoves, ExploredMoves, FoldsKeptIn

_MOST_NAMED_MOVES = 7


def search(result: Result) -> Iterator[Chart]:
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


def weights(result: Result) -> Iterator[Chart]:
    shares = result._weights
    if not shares:
        return
    everyone = dict.fromkeys([*shares, *dict(result.entries(FoldsKeptIn))])
    names = sorted(
        everyone if len(everyone) <= MOST_ROWS else shares, key=lambda name: -shares.get(name, 0)
    )
    yield bars(
        "Weights",
        "Each member's share of the blend.",
        names,
        [shares.get(name, 0) for name in names],
        "weight",
        [f"{shares[name]:.3f}" if name in shares else "dropped" for name in names],
    )

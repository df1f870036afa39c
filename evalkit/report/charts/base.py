"""What all charts share: their description, colours, labels and legends."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.transforms import ScaledTranslation

from evalkit.findings import Curve
from evalkit.report.wrapping import cell_len

# Told apart by most colour-blind readers; the dashes and markers tell them apart in print.
COLOURS = ("#1f6feb", "#e07b00", "#12876f", "#b0489a", "#56a5d8", "#7a5c2e")
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.2)), (0, (1.2, 1.2)), (0, (5, 1, 1, 1)), "-", (0, (2, 2)))
MARKERS = "osD^vP"
ACCENT, SECOND = COLOURS[:2]
INK, GREY, PALE = "#1f2328", "#6e7781", "#c8cfd6"
GOOD, BAD = "#1a7f37", "#cf222e"
SHADES = LinearSegmentedColormap.from_list("shades", ["#ffffff", "#79aef7", "#0b4aa8"])
HEIGHT = 3.6
"""A chart's usual height, in inches."""

LegendKey = tuple[Artist, str]


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    """How to read it, in a sentence or two."""
    draw: Callable[[Axes], object]
    height: float = HEIGHT
    wide: bool = False
    """Whether it takes a whole row, not half."""

    def plus(self, extras: Callable[[Axes], object]) -> "Chart":
        """The same chart with more drawn on it."""
        return replace(self, draw=lambda axes: (self.draw(axes), extras(axes)))


def axis_name(metric: str, direction: str | None) -> str:
    return f"{metric} ({direction} is better)" if direction in ("higher", "lower") else metric


def curves_of_kind(curves: Iterable[Curve], kind: str) -> list[Curve]:
    return [curve for curve in curves if curve.kind == kind and curve.x]


def legend(axes: Axes, keys: Sequence[LegendKey], corner: Any = None, columns: int = 0) -> None:
    """Put a legend in a corner of the plot, or else under it."""
    if not keys:
        return
    handles, texts = zip(*keys, strict=True)
    # matplotlib skips an entry whose label starts with "_", so the labels go in afterwards.
    blanks = [" "] * len(keys)
    if corner:
        drawn = axes.legend(handles, blanks, loc=corner)
    else:
        under = axes.transAxes + ScaledTranslation(0, -0.44, axes.figure.dpi_scale_trans)
        drawn = axes.legend(
            handles,
            blanks,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=under,
            ncols=columns or max(1, min(len(keys), 54 // (max(map(cell_len, texts)) + 5))),
            frameon=False,
        )
    for entry, text in zip(drawn.get_texts(), texts, strict=True):
        entry.set_text(text)


def unit_square(axes: Axes, across: str, up: str) -> None:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)


def name_cells(axes: Axes, names: Sequence[str], slanted: bool) -> None:
    """Name the rows and columns of a square grid, from its top left."""
    middles = [at + 0.5 for at in range(len(names))]
    axes.set_yticks(middles, names)
    axes.set_xticks(middles, names)
    for text in axes.get_xticklabels() if slanted else ():
        text.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set_ylim(len(names), 0)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)


def guide(axes: Axes, x: Sequence[float], y: Sequence[float]) -> None:
    """A faint line to judge the others against."""
    axes.plot(x, y, color=GREY, linewidth=0.8, linestyle=(0, (3, 3)), zorder=1.5)

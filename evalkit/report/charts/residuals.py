"""Charts of predicted numbers against the truth."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from evalkit.findings import Curve
from evalkit.report.charts.base import (
    ACCENT,
    BAD,
    GREY,
    SECOND,
    Chart,
    LegendKey,
    curves_of_kind,
    guide,
    legend,
)

_RESIDUAL = "truth minus prediction"


def regression(curves: Sequence[Curve], suffix: str) -> Iterator[Chart]:
    """The charts of one model's errors, from its curves."""
    if samples := curves_of_kind(curves, "sample"):
        yield _against_truth(samples, suffix)
    if samples := curves_of_kind(curves, "residuals"):
        yield _residuals(samples, curves_of_kind(curves, "bias"), suffix)
    for errors in curves_of_kind(curves, "errors"):
        yield _errors(errors, suffix)


def _name_axes(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    # Few ticks leave room for long numbers, such as prices.
    axes.locator_params(axis="x", nbins=5)
    for axis in (axes.xaxis, axes.yaxis):
        ticks = axis.get_ticklocs()
        if 1e4 <= abs(ticks).max() < 1e7 and (ticks == ticks.round()).all():
            axis.set_major_formatter("{x:,.0f}")


def _points(axes: Axes, samples: Sequence[Curve]) -> list[LegendKey]:
    """Rows that were picked for their errors look different from those drawn at random."""
    keys: list[LegendKey] = []
    for sample, (marker, colour) in zip(samples, (("o", ACCENT), ("D", BAD)), strict=False):
        alpha = 0.35 if len(sample.x) > 100 else 0.8
        (points,) = axes.plot(sample.x, sample.y, marker, color=colour, ms=3.5, mew=0, alpha=alpha)
        if sample.label:
            keys.append((points, sample.label))
    return keys


def _against_truth(samples: Sequence[Curve], suffix: str) -> Chart:
    def draw(axes: Axes) -> None:
        values = [value for sample in samples for value in (*sample.x, *sample.y)]
        ends = [min(values), max(values)]
        guide(axes, ends, ends)
        legend(axes, _points(axes, samples))
        _name_axes(axes, "prediction", "truth")

    caption = "Exact predictions lie on the diagonal."
    return Chart(f"Truth against prediction{suffix}", caption, draw)


def _residuals(samples: Sequence[Curve], bias: Sequence[Curve], suffix: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        _points(axes, samples)
        means = [axes.plot(curve.x, curve.y, "o-", color=SECOND, ms=3.5)[0] for curve in bias]
        legend(axes, [(line, "mean of each tenth of all rows") for line in means])
        _name_axes(axes, "prediction", _RESIDUAL)

    return Chart(f"Residuals{suffix}", "Above zero, the model predicts too little.", draw)


def _errors(errors: Curve, suffix: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.stairs(errors.y[:-1], errors.x, fill=True, color=ACCENT, alpha=0.55, linewidth=0)
        axes.axvline(0, color=GREY, linewidth=0.8)
        _name_axes(axes, _RESIDUAL, "rows")

    return Chart(f"Spread of the residuals{suffix}", "Narrow and centred on zero is best.", draw)

"""Charts of predicted numbers against the truth."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from evalkit.report.charts.base import ACCENT, GREY, SECOND, Chart, guide, legend, of_kind
from evalkit.results import Curve

_RESIDUAL = "truth minus prediction"


def regression(curves: Sequence[Curve], rows: int, suffix: str) -> Iterator[Chart]:
    """From one model's curves."""
    for sample in of_kind(curves, "sample"):
        yield _against_truth(sample, _sampled(sample, rows), suffix)
    for sample in of_kind(curves, "residuals"):
        yield _residuals(sample, of_kind(curves, "bias"), _sampled(sample, rows), suffix)
    for errors in of_kind(curves, "errors"):
        yield _errors(errors, suffix)


def _sampled(sample: Curve, rows: int) -> str:
    shown = len(sample.x)
    return f" {shown:,} of {rows:,} rows, the largest errors among them." if shown < rows else ""


def _name_axes(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    # Prices and the like are long numbers.
    axes.locator_params(axis="x", nbins=5)


def _points(axes: Axes, sample: Curve) -> None:
    alpha = 0.35 if len(sample.x) > 100 else 0.8
    axes.plot(sample.x, sample.y, "o", color=ACCENT, markersize=3.5, mew=0, alpha=alpha)


def _against_truth(sample: Curve, sampled: str, suffix: str) -> Chart:
    def draw(axes: Axes) -> None:
        ends = [min(*sample.x, *sample.y), max(*sample.x, *sample.y)]
        guide(axes, ends, ends)
        _points(axes, sample)
        _name_axes(axes, "prediction", "truth")

    caption = f"Exact predictions lie on the diagonal.{sampled}"
    return Chart(f"Truth against prediction{suffix}", caption, draw)


def _residuals(sample: Curve, bias: Sequence[Curve], sampled: str, suffix: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        _points(axes, sample)
        means = [axes.plot(curve.x, curve.y, "o-", color=SECOND, ms=3.5)[0] for curve in bias]
        legend(axes, [(line, "mean of each tenth") for line in means], "upper right")
        _name_axes(axes, "prediction", _RESIDUAL)

    caption = f"Above zero, the model predicts too little.{sampled}"
    return Chart(f"Residuals{suffix}", caption, draw)


def _errors(errors: Curve, suffix: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.stairs(errors.y[:-1], errors.x, fill=True, color=ACCENT, alpha=0.55, linewidth=0)
        axes.axvline(0, color=GREY, linewidth=0.8)
        _name_axes(axes, _RESIDUAL, "rows")

    return Chart(f"Spread of the residuals{suffix}", "Narrow and centred on zero is best.", draw)

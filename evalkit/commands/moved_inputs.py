"""The one check of `apply` and `monitor`: are a recipe's inputs still like those of its fit?"""

from typing import NamedTuple

from evalkit.errors import listed, quoted
from evalkit.findings import Curve, Notice
from evalkit.predictions import REGRESSION, Predictions
from evalkit.sections import Shift, Shifts
from evalkit.stats.distributions import quantile
from evalkit.stats.shift import Movement, movements
from evalkit.steps.recipe import Expectations

_FALSE_ALARMS = 0.001
"""How often chance may pass for a new base rate, in all columns and periods together."""


class InputCheck(NamedTuple):
    moved: Shifts
    """For each input that has shifted, its most shifted column, largest first."""
    psi: float | None
    """The largest of any input's column. None if the recipe has no record of its inputs."""
    bins: list[Curve]
    """For each entry of `moved`, the shares of the fit's deciles then and now."""


def check_inputs(expects: Expectations, data: Predictions, periods: int = 1) -> InputCheck:
    """`periods` is the number of such checks that are made side by side."""
    checks = periods * max(sum(map(len, expects.distributions.values())), 1)
    allowance = quantile(1 - _FALSE_ALARMS / (2 * checks))
    found, indices, bins = [], list[float](), []
    for model, known in expects.distributions.items():
        moves = movements(known, data.models[model].scores, expects.headings)
        indices += (move.psi for move in moves)
        if shifted := [move for move in moves if _is_shift(move, expects, allowance)]:
            move = max(shifted, key=lambda move: move.psi)
            old = move.before
            column = old.column or ("largest in the row" if expects.class_columns else "")
            found.append(Shift(model, column, move.psi, old.mean, move.mean, old.sd, move.sd))
            bins.append(Curve("bins", model, old.shares, move.shares.tolist(), label=column))
    found.sort(key=lambda shift: -shift.psi)
    return InputCheck(Shifts(found), max(indices, default=None), bins)


def _is_shift(move: Movement, expects: Expectations, allowance: float) -> bool:
    # A row's largest score tells of no class's share, and falls when fold models are averaged.
    of_largest = expects.class_columns and move.before.column is None
    of_class = expects.task != REGRESSION and not of_largest
    return move.reshaped or (of_class and move.mean_errors > allowance)


def shift_notice(moved: Shifts) -> Notice:
    worst = moved.entries[0]
    where = quoted(worst.model) + (f" ({worst.column})" if worst.column else "")
    return Notice(
        "shifted_input",
        f"The predictions of {listed(shift.model for shift in moved.entries)} have moved since the "
        f"fit, so the recipe may not suit them. For {where}, the mean went from "
        f"{worst.mean_before:.4g} to {worst.mean_now:.4g}, and the standard deviation from "
        f"{worst.sd_before:.4g} to {worst.sd_now:.4g}. Check the model and the scale, or fit again "
        "on rows like these.",
    )

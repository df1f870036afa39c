"""Tell of a recipe's inputs that have moved since it was fitted."""

from evalkit.errors import listed, quoted
from evalkit.predictions import Predictions
from evalkit.results import Notice
from evalkit.sections import Shift, Shifts
from evalkit.stats.shift import largest_movement
from evalkit.steps.recipe import Expectations


def shifts(expects: Expectations, data: Predictions) -> Shifts:
    """The furthest moved column of each input that has moved, the furthest first."""
    found = []
    for model, known in expects.distributions.items():
        if move := largest_movement(known, data.models[model].scores, expects.headings):
            old = move.before
            column = old.column or ("largest in the row" if expects.class_columns else "")
            found.append(Shift(model, column, move.psi, old.mean, move.mean, old.sd, move.sd))
    return Shifts(sorted(found, key=lambda shift: -shift.psi))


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

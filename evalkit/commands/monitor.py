"""Does a recipe still do what its fit promised?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalkit.commands.apply import opened_recipe
from evalkit.commands.monitoring.live_rows import LiveRows, read_live_rows
from evalkit.commands.monitoring.observing import MODEL, observe
from evalkit.commands.monitoring.plan import PSI, MonitorPlan
from evalkit.commands.monitoring.uneven_truth import uneven_notices, unevenness
from evalkit.commands.monitoring.verdicts import verdicts
from evalkit.commands.moved_inputs import InputCheck, check_inputs, shift_notice
from evalkit.commands.public import takes
from evalkit.commands.recipe import Recipe
from evalkit.commands.recipe_options import MonitorOptions
from evalkit.commands.result import Result, result_fields
from evalkit.errors import counted, listed
from evalkit.findings import ESTIMATED, Curve, Notice, Row, Slice, slice_name
from evalkit.flags import Flag
from evalkit.options import Uncertainty, part, slicings
from evalkit.predictions import Array
from evalkit.progress import track
from evalkit.sections import Expected, Promised
from evalkit.stats.promises import Observed
from evalkit.stats.slices import sliced
from evalkit.steps.recipe import Expectations

_NO_RECORD = "the recipe has no record of its inputs"


@dataclass(frozen=True, kw_only=True, repr=False)
class MonitorResult(Result):
    """The result of `monitor`."""

    @property
    def expected(self) -> dict[str, float]:
        """What the recipe promises, by metric."""
        return {entry.metric: entry.value for entry in self.entries(Expected)}


@takes(MonitorOptions)
def monitor(options: MonitorOptions) -> MonitorResult:
    """Apply a recipe to new rows, and set their values beside those that its fit promised.

    The truth may be missing from some rows or from all. There, a calibrated recipe's values are
    estimated. `passed` is False if a stored constraint or `max_drop` is broken by more than chance,
    or a rule of `require` fails. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 0, 1] * 50, [0.1, 0.2, 0.3, 0.8] * 50
        >>> fit = evalkit.threshold(y_true=y, y_pred=p, subject_to="flag_rate<=0.3")
        >>> result = evalkit.monitor(fit.recipe, y_pred=[0.1, 0.9] * 100)
        >>> result.expected["flag_rate"], result.value("flag_rate"), result.passed
        (0.25, 0.5, False)
    """
    recipe: Recipe = opened_recipe(options.recipe)
    uncertainty = part(options, Uncertainty)
    expects, plan = recipe._expects, MonitorPlan.of(options, recipe)
    live = read_live_rows(options, recipe, plan.metrics)
    calibrated = bool(expects.promises and expects.promises.calibrated)
    estimates = calibrated and live.data.output.probabilities
    inputs = live.reading.data
    parts: list[tuple[Slice, Array]] = [(None, np.arange(len(inputs)))]
    parts += sliced(inputs, slicings(options.by)).members

    places = [where for where, _ in parts]
    uneven = unevenness(live.data, live.known, [rows for _, rows in parts], expects.promises)

    seen, psi, checks = list[Observed](), list[Row](), list[InputCheck]()
    for at, (where, members) in enumerate(track(parts, "Scoring periods", len(parts))):
        seen += observe(live, where, members, plan.metrics, estimates, uneven[at])
        some, periods = (inputs.take(members), len(parts) - 1) if where else (inputs, 1)
        checks.append(check := check_inputs(expects, some, periods))
        why = _NO_RECORD if check.psi is None else None
        row = partial(Row, model=MODEL, metric=PSI.name, slice=where, n=len(members))
        psi.append(row(value=check.psi, undefined=why))
    gates, about_gates = verdicts(plan, seen, psi, uncertainty)

    rows = [each.row for each in seen]
    notices = [*plan.notices, *live.notices, *uneven_notices(places, uneven)]
    notices += [*_about_truth(live, rows, expects), *about_gates, *_about_shifts(places, checks)]
    shifted = next((check for check in checks if check.moved.entries), checks[0])
    promised = [Promised(name, each.value, each.error) for name, each in plan.promised.items()]
    return MonitorResult(
        **result_fields("monitor", live.reading, [*plan.metrics, PSI], notices, recipe._steps),
        results=(*rows, *psi),
        gates=tuple(gates),
        sections=(Expected(promised), *([shifted.moved] if shifted.moved.entries else [])),
        inputs=expects.inputs,
        _asked=tuple(metric.name for metric in plan.asked),
        _curves=partial(tuple, [*_limit_lines(plan), *shifted.bins]),
    )


def _about_truth(live: LiveRows, rows: Sequence[Row], expects: Expectations) -> Iterator[Notice]:
    if not (unknown := int(np.count_nonzero(~live.known))):
        return
    those = f"the {counted(unknown, 'row')} with no truth"
    way_out = ""
    if not (live.reading.schema.truth or live.known.any()):
        way_out = (
            f" Name the truth's column with {Flag('--y-true')}, or its file with {Flag('--truth')}."
        )
    if any(row.basis == ESTIMATED for row in rows):
        yield Notice(
            "estimated",
            f"For {those}, values are estimated from the recipe's probabilities. That assumes that "
            "the truth follows them as it did in the fit, so it cannot show a model going wrong."
            + way_out,
        )
    else:
        if expects.labels and expects.promises and not expects.promises.calibrated:
            way_out += (
                " Estimates need a recipe whose probabilities held in its fit. Calibrate them, as "
                "with `evalkit tune --calibrate platt`."
            )
        yield Notice("no_truth", f"Values that need a truth leave out {those}.{way_out}")


def _about_shifts(places: Sequence[Slice], checks: Sequence[InputCheck]) -> Iterator[Notice]:
    moved = [
        (at, check.moved) for at, check in zip(places, checks, strict=True) if check.moved.entries
    ]
    if moved:
        notice, slices = shift_notice(moved[0][1]), [slice_name(at) for at, _ in moved if at]
        start = "" if moved[0][0] is None else f"On {slices[0]}: "
        end = f" It shows on {listed(slices, show=str)}." * (len(moved) > 1)
        yield Notice(notice.code, start + notice.message + end)


def _limit_lines(plan: MonitorPlan) -> Iterator[Curve]:
    for rule in (*plan.constraints, *plan.drops, *plan.rules):
        if rule.of is None:
            yield Curve("limit", rule.metric.name, [0], [rule.bound], label=rule.text)

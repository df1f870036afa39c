"""The leaderboard of three or more models, which `score` and `compare` both show."""

from collections.abc import Callable
from dataclasses import replace

from evalkit.errors import counted, listed
from evalkit.findings import Findings
from evalkit.report.cells import (
    interval_name,
    number,
    numeric,
    p_value,
    span,
    spreads,
    value_of,
    with_arrow,
)
from evalkit.report.document import Cell, TextTable, Tone
from evalkit.report.layouts.shared import tabulate
from evalkit.sections import Leaderboard, Standing


def standings(result: Findings) -> list[Standing]:
    """Those of the first metric that ranks the models."""
    entries = result.entries(Leaderboard)
    return [entry for entry in entries if entry.metric == entries[0].metric]


def tone_of(entry: Standing) -> Tone:
    return "best" if entry.rank == 1 else "tied" if entry.tied_with_best else "plain"


def standing_word(entry: Standing) -> str:
    if entry.tied_with_best is None:
        return "no verdict"
    return "worse" if tone_of(entry) == "plain" else tone_of(entry)


def how_tested(result: Findings) -> str:
    """How the models were tested against the best, and what a tie is if there is one."""
    entries = standings(result)
    ranked = sum(entry.rank is not None for entry in entries)
    holm = f"with Holm's correction for all {counted(ranked * (ranked - 1) // 2, 'pair')}"
    test = f"a paired test at {100 * (1 - (result.level or 0)):g}%"
    if any(tone_of(entry) == "tied" for entry in entries):
        return f"Tied: {test} cannot tell it from the best, {holm}."
    return f"Each model is held against the best in {test}, {holm}."


def answer(result: Findings) -> list[str]:
    best, *others = standings(result)
    if tied := [entry.model for entry in others if entry.tied_with_best]:
        return [f"{listed(tied, 4, str)} cannot be told from the best, {best.model}."]
    if all(entry.tied_with_best is False for entry in others):
        return [f"Every other model is worse than {best.model} by more than chance."]
    return []


def table(result: Findings) -> TextTable:
    entries = standings(result)
    metric = entries[0].metric
    rows = {r.model: r for r in result.results if r.slice is None and r.metric == metric}

    def spread(name: str) -> Callable[[Standing], Cell]:
        return lambda e: numeric(spreads(rows[e.model]).get(name, ""), "faint")

    columns: dict[str, Callable[[Standing], Cell | str]] = {
        "#": lambda e: numeric(str(e.rank or "")),
        "model": lambda e: e.model,
        with_arrow(metric, result.directions): lambda e: numeric(
            value_of(metric, e.value), tone_of(e)
        ),
        interval_name(result): lambda e: numeric(span(e.low, e.high)),
        **{name: spread(name) for row in rows.values() for name in spreads(row)},
        "runs": lambda e: numeric(str(runs.count if (runs := rows[e.model].runs) else 1)),
        "vs best": lambda e: numeric(number(e.difference, "+") if e.difference else ""),
        "p": lambda e: numeric("" if e.p_adjusted is None else p_value(e.p_adjusted)),
    }
    if len({row.runs and row.runs.count for row in rows.values()}) == 1:
        del columns["runs"]
    notes = [how_tested(result)]
    if unjudged := [entry.model for entry in entries if entry.tied_with_best is None]:
        notes.append(f"These rows cannot test {listed(unjudged, 4, str)} against the best.")
    return replace(tabulate("Leaderboard", entries, columns, notes), keys=2, tucked=[3])

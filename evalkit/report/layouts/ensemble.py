"""The tables of an ensemble's members, and of the search that chose them."""

from collections.abc import Mapping

from evalkit.report.cells import bar, extreme, marked, number, numeric, titled
from evalkit.report.document import Cell, Table
from evalkit.results import INPUT, Result


def blend_weights(result: Result) -> Mapping[str, float]:
    return next((step["weights"] for step in result.steps if step["kind"] == "blend"), {})


def members(result: Result) -> Table:
    metric, direction = next(iter(result.directions.items()))
    weights, kept = blend_weights(result), result.details.get("kept")
    alone = {r.model: r.value for r in result.results if (r.role, r.metric) == (INPUT, metric)}
    best, folds = extreme(alone.values(), direction), len(result.details["folds"])
    body = [
        [
            Cell(name, "plain" if name in weights else "faint"),
            marked(metric, alone[name], best),
            *([numeric(f"{kept[name]} of {folds}")] if kept else []),
            numeric(f"{weights[name]:.3f}" if name in weights else "-"),
            bar(weights.get(name)),
        ]
        for name in sorted(alone, key=lambda name: -weights.get(name, 0))
        if weights
    ]
    header = [
        "member",
        f"{titled(metric, result.directions)} alone",
        *(["kept in folds"] if kept else []),
    ]
    return Table("Members", [*header, "weight", ""], body)


def path(result: Result) -> Table:
    metric, details = next(iter(result.directions)), result.details
    started = [move for move in details["explored"][:1] if move["member"] is None]
    moves = started + details["path"]
    body = [
        [
            Cell(
                f"{move['action']} {move['member']}"
                if move["member"] is not None
                else "all members"
            ),
            numeric(str(move["size"])),
            numeric(number(move["value"])),
        ]
        for move in moves
    ]
    return Table("Path, in sample", ["step", "members", titled(metric, result.directions)], body)

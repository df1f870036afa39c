"""The commands that describe, and score nothing: inspect and metrics."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import evalkit
from evalkit.api.signatures import ListOptions, ScoreOptions
from evalkit.cli.output import Format, show
from evalkit.cli.streams import print_message, print_result

if TYPE_CHECKING:
    from evalkit.evaluation.outputs.shown import Shown


def inspect(out: Format, options: ScoreOptions) -> None:
    """How is this file read?

    Shows each column's role and why, the task, any doubts, and the flags that pin this reading.
    Takes the options of score.

    \b
    Examples:
      evalkit inspect preds.csv
      evalkit inspect submission.csv --truth solution.csv --json
    """
    found = evalkit.inspect(**vars(options))
    _print(found, out, found.flags)
    for notice in found._document().notices if out.name == "table" else ():
        print_message("note", notice.message)


def metrics(options: ListOptions, out: Format) -> None:
    """List the metrics, with their direction, range and tasks.

    \b
    Examples:
      evalkit metrics --task ranking
    """
    listing = evalkit.list_metrics(options.task)
    _print(listing, out, (metric.name for metric in listing.metrics))


def _print(found: "Shown", out: Format, values: Iterable[str]) -> None:
    """`values` are the lines of --format value."""
    from evalkit.report.document import harmless
    from evalkit.report.render.machine import to_csv, to_json
    from evalkit.report.render.markdown import to_markdown

    if out.name == "table":
        show(found._document())
    elif out.name == "markdown":
        print_result(to_markdown(found._document()))
    elif out.name == "value":
        print_result("".join(f"{harmless(value)}\n" for value in values))
    else:
        print_result((to_json if out.name == "json" else to_csv)(found.to_dict()))

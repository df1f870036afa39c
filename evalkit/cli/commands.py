"""The help text of each command that needs no fit or recipe, and the call of its function."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import evalkit
from evalkit.cli.output import Format, OutputOptions, show, write_frame
from evalkit.cli.streams import print_message, print_result
from evalkit.commands.options import BlendOptions, CompareOptions, ListOptions, ScoreOptions
from evalkit.errors import InputError, counted
from evalkit.options import Option

if TYPE_CHECKING:
    from evalkit.commands.result import Reportable


def run_and_report(
    job: "Callable[..., evalkit.Result]", options: Any, output: OutputOptions
) -> bool:
    """Check the outputs before the work. Returns whether every gate passed."""
    with output.guarding():
        result = job(**vars(options))
    return output.emit(result)


def score(output: OutputOptions, options: ScoreOptions) -> bool:
    """How good are these predictions?

    With no --metric, shows the task's usual set. A directory of shards is one table.

    \b
    Examples:
      evalkit score preds.csv --metric auc
      evalkit score submission.csv --truth solution.csv -m rmse,mae
      evalkit score preds.csv --by region --interval --require 'auc>=0.9'
      evalkit score clicks/ -m logloss,auc --scheduler local
    """
    return run_and_report(evalkit.score, options, output)


def compare(output: OutputOptions, options: CompareOptions) -> bool:
    """Is the new model really worse?

    Paired tests against a baseline, overall and by slice, corrected for their number.

    \b
    Examples:
      evalkit compare prod.csv new.csv --max-drop auc=0.005
      evalkit compare both.csv --y-pred prod,new -m auc,logloss --by region
    """
    return run_and_report(evalkit.compare, options, output)


@dataclass(frozen=True, eq=False)
class Destination:
    output: Annotated[Path | None, Option("Write here, not to stdout.", "PATH", "--output -o")] = (
        None
    )


def blend(destination: Destination, output: OutputOptions, options: BlendOptions) -> None:
    """Average submissions, with no truth needed.

    Joins the files on the id, and writes CSV with the first one's header and order. Each model is
    named after its file, less the words that all the files share.

    \b
    Examples:
      evalkit blend sub_lgb.csv sub_nn.csv --weights lgb=3,nn=1 -o submission.csv
      evalkit blend sub_*.csv --space rank
    """
    run_and_predict(lambda: evalkit.blend(**vars(options)), destination, output)


def run_and_predict(
    job: "Callable[[], evalkit.Applied]", destination: Destination, output: OutputOptions
) -> None:
    path = None if str(destination.output) == "-" else destination.output
    if output.name == "value":
        raise InputError("This command scores nothing, so it has no --format value.")
    with output.guarding(path):
        result = job()
    summary = output.name in ("json", "markdown")
    if path or not summary:
        write_frame(result.to_frame(), path, result)
    if summary:
        output.emit(result)
    else:
        output.write(result)
        if result._provenance and not (output.report or str(path).lower().endswith(".xlsx")):
            print_message("note", "The predictions have no place for --provenance. Add --report.")
    if path:
        # On stderr, so that a script's next command has stdout to itself.
        from evalkit.report.layouts.applied import columns_written
        from evalkit.report.steps import describe_recipe

        rows, columns = counted(result.rows, "row"), columns_written(result)
        steps = describe_recipe(result._steps)
        how = f"Space: {result.method}; {steps}" if result.method else f"Recipe: {steps}"
        print_message("note", f"Wrote {rows} to {path} ({columns}). {how}.")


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


def _print(found: "Reportable", out: Format, values: Iterable[str]) -> None:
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

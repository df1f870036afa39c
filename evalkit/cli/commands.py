"""Each command's help text, and the call of its function in the library."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import evalkit
from evalkit.cli.output import Configured, FitOutput, Format, OutputOptions, show, write_frame
from evalkit.cli.streams import print_message, print_result
from evalkit.commands.options import (
    ApplyOptions,
    BlendOptions,
    CalibrateOptions,
    CompareOptions,
    ExportOptions,
    ListOptions,
    MonitorOptions,
    PruneOptions,
    ScoreOptions,
    ThresholdOptions,
    Training,
    TuneOptions,
    is_yaml,
    refuse_without_yaml,
)
from evalkit.errors import InputError, counted, listed
from evalkit.files import guarding_inputs, protect, write_atomically
from evalkit.options import Option, part

if TYPE_CHECKING:
    from evalkit.commands.result import Reportable


def _run(job: "Callable[..., evalkit.Result]", options: Any, output: OutputOptions) -> bool:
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
    return _run(evalkit.score, options, output)


def compare(output: OutputOptions, options: CompareOptions) -> bool:
    """Is the new model really worse?

    Paired tests against a baseline, overall and by slice, corrected for their number.

    \b
    Examples:
      evalkit compare prod.csv new.csv --max-drop auc=0.005
      evalkit compare both.csv --y-pred prod,new -m auc,logloss --by region
    """
    return _run(evalkit.compare, options, output)


def threshold(output: FitOutput, options: ThresholdOptions) -> bool:
    """Where do I cut?

    Tunes a threshold (binary, for f1), cut points (ordinal, for qwk), or a value for each class
    or label (for f1_macro), and scores it on held-out folds.

    \b
    Examples:
      evalkit threshold oof.csv --method nelder-mead
      evalkit threshold oof.csv -m precision --subject-to 'recall>=0.9'
      evalkit threshold oof.csv --cost fp=1,fn=5 --save recipe.json
    """
    return _run(evalkit.threshold, options, output)


def calibrate(output: FitOutput, options: CalibrateOptions) -> bool:
    """Make the probabilities true.

    Fits a calibrator, for logloss by default, and scores it on held-out folds against leaving
    them alone.

    \b
    Examples:
      evalkit calibrate oof.csv -o calibrated.csv
      evalkit calibrate oof_*.csv --method stack-logistic --save recipe.json
    """
    return _run(evalkit.calibrate, options, output)


def tune(output: FitOutput, options: TuneOptions) -> bool:
    """Blend, calibrate and decide, all at once.

    Picks the stages that can matter for the metric, and refits the whole chain inside each fold.

    \b
    Examples:
      evalkit tune oof_*.csv --metric f1 --save recipe.json
      evalkit tune oof.csv -m logloss --blend bagged --calibrate platt
    """
    return _run(evalkit.tune, options, output)


@dataclass(frozen=True)
class MemberFiles:
    PANEL = Training.PANEL

    oof: Annotated[Path | None, Option("Write every member's out-of-fold predictions.", "PATH")] = (
        None
    )
    test_output: Annotated[
        Path | None,
        Option("Where --test's predictions go (default: NAME_predictions.csv).", "PATH"),
    ] = None

    def test_path(self, test: Any) -> Path | None:
        if test is None and self.test_output:
            raise InputError("--test-output needs the rows to predict. Name them with --test.")
        if test is None or self.test_output:
            return self.test_output
        from evalkit.tables.source import source_of

        name = "" if test == "-" else source_of(test, "--test").origin.name.partition(".")[0]
        return Path(f"{name or 'test'}_predictions.csv")


def prune(member_files: MemberFiles, output: FitOutput, options: PruneOptions) -> bool:
    """Which members earn their place?

    Selects a soft-voting ensemble, for logloss or rmse by default, from
    out-of-fold predictions or from models.yaml and a data file.

    \b
    Examples:
      evalkit prune models.yaml data.csv
      evalkit prune models.yaml data.csv --cache .cache --oof oof.csv
      evalkit prune oof_*.csv --metric auc --method caruana
    """
    files, training = cast("list[str]", options.predictions), part(options, Training)
    if not any(map(is_yaml, files)):
        if output.config:
            # Here --allow-import was for the config file alone.
            options = replace(options, allow_import=None)
            training = part(options, Training)
        refuse_without_yaml((vars(training) | vars(member_files)).items())
    test_path = member_files.test_path(training.test)
    # What an estimator prints must not get into the report.
    with output.guarding(member_files.oof, test_path), redirect_stdout(sys.stderr):
        result = evalkit.prune(**vars(options))
    if training.cache and result._cached:
        cached, fits = result._cached
        print_message("note", f"{cached} of {counted(fits, 'fit')} came from the cache.")
    if member_files.oof:
        write_frame(result.oof(), member_files.oof, result)
    if test_path:
        write_frame(result.test_predictions(), test_path, result)
        print_message("note", f"The members' predictions for {training.test} are in {test_path}.")
    return output.emit(result)


@dataclass(frozen=True)
class Destination:
    output: Annotated[Path | None, Option("Write here, not to stdout.", "PATH", "--output -o")] = (
        None
    )


def apply(destination: Destination, output: OutputOptions, options: ApplyOptions) -> None:
    """Replay a recipe on new predictions.

    Writes CSV: the id, then y_pred or a column a class. Members are found by name.

    \b
    Examples:
      evalkit apply recipe.json test_*.csv -o submission.csv
      evalkit apply recipe.json test.csv --like sample_submission.csv
    """
    _predict(lambda: evalkit.apply(**vars(options)), destination, output)


def export(destination: Destination, settings: Configured, options: ExportOptions) -> None:
    """Write a recipe as SQL.

    One SELECT on a table of predictions, with the columns and values of apply. Needs the extra sql.

    \b
    Examples:
      evalkit export recipe.json --dialect postgres --table live -o recipe.sql
      evalkit export recipe.json --dialect bigquery --table ml.live --column y_pred=score
    """
    from evalkit.commands.export import query_and_columns

    path = None if str(destination.output) == "-" else destination.output
    with guarding_inputs([path] if path else []):
        for config in settings.config or ():
            protect(config)
        query, read = query_and_columns(options)
    if path:
        write_atomically(path, query)
        print_message("note", f"Wrote the query to {path}. It reads the columns {listed(read)}.")
    else:
        print_result(query)


def monitor(output: OutputOptions, options: MonitorOptions) -> bool:
    """Does a recipe still do what it promised?

    Applies it to new rows, and shows their values beside the fit's held-out ones. The truth may be
    late or partial. Exits 1 if a constraint of the fit is broken by more than chance.

    \b
    Examples:
      evalkit monitor recipe.json live.csv
      evalkit monitor recipe.json live.csv --truth labels.csv --by day@week --max-drop auc=0.03
      evalkit monitor recipe.json live.csv --require 'psi<0.1' --report week.html
    """
    return _run(evalkit.monitor, options, output)


def blend(destination: Destination, output: OutputOptions, options: BlendOptions) -> None:
    """Average submissions, with no truth needed.

    Joins the files on the id, and writes CSV with the first one's header and order. Each model is
    named after its file, less the words that all the files share.

    \b
    Examples:
      evalkit blend sub_lgb.csv sub_nn.csv --weights lgb=3,nn=1 -o submission.csv
      evalkit blend sub_*.csv --space rank
    """
    _predict(lambda: evalkit.blend(**vars(options)), destination, output)


def _predict(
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
        from evalkit.report.steps import describe_recipe

        rows, columns = counted(result.rows, "row"), listed(result.columns, show=str)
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

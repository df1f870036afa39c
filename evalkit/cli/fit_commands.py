"""The help text of each command that fits, and the call of its function in the library."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, cast

import evalkit
from evalkit.cli.commands import run_and_report
from evalkit.cli.output import FitOutput, write_frame
from evalkit.cli.streams import print_message
from evalkit.commands.fitting.options import (
    CalibrateOptions,
    PruneOptions,
    ThresholdOptions,
    Training,
    TuneOptions,
    is_yaml,
    refuse_without_yaml,
)
from evalkit.errors import InputError, counted
from evalkit.options import Option, part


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
    return run_and_report(evalkit.threshold, options, output)


def calibrate(output: FitOutput, options: CalibrateOptions) -> bool:
    """Make the probabilities true.

    Fits a calibrator, for logloss by default, and scores it on held-out folds against leaving
    them alone.

    \b
    Examples:
      evalkit calibrate oof.csv -o calibrated.csv
      evalkit calibrate oof_*.csv --method stack-logistic --save recipe.json
    """
    return run_and_report(evalkit.calibrate, options, output)


def tune(output: FitOutput, options: TuneOptions) -> bool:
    """Blend, calibrate and decide, all at once.

    Picks the stages that can matter for the metric, and refits the whole chain inside each fold.

    \b
    Examples:
      evalkit tune oof_*.csv --metric f1 --save recipe.json
      evalkit tune oof.csv -m logloss --blend bagged --calibrate platt
    """
    return run_and_report(evalkit.tune, options, output)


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

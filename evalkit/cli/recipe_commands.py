"""The help text of each command that reads a recipe, and the call of its function."""

import evalkit
from evalkit.cli.commands import Destination, run_and_predict, run_and_report
from evalkit.cli.output import Configured, OutputOptions
from evalkit.cli.streams import print_message, print_result
from evalkit.commands.recipe_options import ApplyOptions, ExportOptions, MonitorOptions
from evalkit.errors import listed
from evalkit.files import guarding_inputs, protect, write_atomically


def apply(destination: Destination, output: OutputOptions, options: ApplyOptions) -> None:
    """Replay a recipe on new predictions.

    Writes CSV: the id, then y_pred or a column a class. Members are found by name.

    \b
    Examples:
      evalkit apply recipe.json test_*.csv -o submission.csv
      evalkit apply recipe.json test.csv --like sample_submission.csv
    """
    run_and_predict(lambda: evalkit.apply(**vars(options)), destination, output)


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
    return run_and_report(evalkit.monitor, options, output)

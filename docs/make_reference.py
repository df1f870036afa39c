"""Write the reference pages from the code. Run with `make docs`; a test checks them."""

from inspect import cleandoc
from pathlib import Path
from statistics import mode

from typer.main import get_command

import evalkit
from evalkit.cli import app
from evalkit.doubts import DOUBTS
from evalkit.metrics import USUAL
from evalkit.report.layouts.describe import range_of

HERE = Path(__file__).parent
STAMP = "<!-- Written by docs/make_reference.py. Edit the code, then run `make docs`. -->"


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def option_row(option):
    names = ", ".join(f"`{name}`" for name in option.opts) if option.opts[0][0] == "-" else ""
    default = f" Default: `{option.default}`." if option.default not in (None, False, ()) else ""
    dots = "..." if option.nargs == -1 else ""
    value = f"`{option.metavar}{dots}`" if option.metavar else ""
    return [f"{names} {value}".strip(), option.help.replace("*", "\\*") + default]


def shared_table(options):
    """Name the panel's usual commands once, and on each row only how it differs from them."""
    usual = mode(map(tuple, options.values()))
    rows = []
    for (option, meaning), names in options.items():
        if set(names) > set(usual):
            meaning += f" *Also in {', '.join(name for name in names if name not in usual)}.*"
        elif set(names) != set(usual):
            meaning += f" *Only in {', '.join(names)}.*"
        rows.append([option, meaning])
    unless = "" if all(tuple(names) == usual for names in options.values()) else ", unless marked"
    return f"In {', '.join(usual)}{unless}.\n\n" + table(["option", "meaning"], rows)


def commands_page():
    commands = get_command(app).commands
    sections, shared = [], {}
    for name, command in commands.items():
        text, _, examples = cleandoc(command.help).partition("\b\nExamples:\n")
        own = []
        for option in command.params:
            if panel := option.rich_help_panel:
                shared.setdefault(panel, {}).setdefault(tuple(option_row(option)), []).append(name)
            else:
                own.append(option_row(option))
        examples = "\n".join(line.strip() for line in examples.splitlines())
        sections += [f"## {name}", text.strip(), f"```console\n{examples}\n```"]
        sections.append(table(["option", "meaning"], own))
    for panel, options in shared.items():
        sections += [f"## Shared options: {panel.lower()}", shared_table(options)]
    introduction = (
        "Each command has its own options first, and those that several share come last. "
        "The [tutorial](tutorial.md) shows them at work.\n\n"
        "Results go to stdout; progress, notices and errors to stderr. "
        f"{app.info.epilog} `evalkit --install-completion` sets up shell completion."
    )
    return "\n\n".join([STAMP, "# Commands", introduction, *sections]) + "\n"


def metrics_page():
    by_tasks = {}
    for metric in evalkit.list_metrics().metrics:
        by_tasks.setdefault(", ".join(metric.tasks), []).append(
            [
                f"`{metric.name}`",
                metric.definition,
                metric.direction,
                range_of(metric),
                metric.undefined or "",
                " ".join(f"`{alias}`" for alias in metric.aliases),
            ]
        )
    header = ["metric", "definition", "better", "range", "undefined when", "aliases"]
    sections = [
        part for t, rows in by_tasks.items() for part in (f"## For {t}", table(header, rows))
    ]
    usual = table(
        ["task", "metrics"], [[t, names.replace(",", ", ")] for t, names in USUAL.items()]
    )
    return "\n\n".join([STAMP, METRIC_RULES, *sections, FINE_POINTS, USUAL_SETS, usual]) + "\n"


def doubts_page():
    rows = [[f"`{code}`", when] for code, when in DOUBTS.items()]
    return "\n\n".join([STAMP, ABOUT_DOUBTS, table(["code", "raised when"], rows)]) + "\n"


ABOUT_DOUBTS = """\
# Doubts

A *doubt* is input that could mean two things. evalkit stops with exit code 2, names the cause and
its code, and prints a command for each reading, the likeliest first. The last one has
`--accept CODE`, which takes the file at its word; the report then lists the doubt as a notice.
In Python the error is an `InputError` whose `doubt` is the code.
[Read your files](files.md#when-evalkit-asks) has an example."""

METRIC_RULES = """\
# Metrics

Name any of these with `--metric`, as in `-m auc,f1` or `-m map@3`, or
[write your own](own-metric.md). In the definitions, y is the truth and p the prediction. These
rules hold for every metric:

- A value that does not exist is reported as undefined, with its reason. It fails any gate.
- A whole weight equals that many copies of its row, and weight 0 equals no row.
- Tied scores form one block, so the order of the rows never matters.
- A row is positive when its score is at least the threshold. Fractions are never percentages.
- A parameter that is a share may be a percentage: `gain@10%` is `gain@0.1`.
- Where neither way is better, as for `bias`, the direction is `none`. Such a metric can be scored,
  compared and held to a range, as in `--require 'bias>=-1,bias<=1'`. It names no best model, and
  takes neither a fit nor `--max-drop`."""

FINE_POINTS = """\
## Averages, grades and ties

- Macro precision, recall and F1 average the classes that occur in the truth or the decisions, and
  count 0/0 as 0. With a truth column for each label, every column counts.
- AUC and average precision of several classes leave out, with a notice, a class for which they are
  undefined.
- A row that is 0/0 in `f1_samples` or a ranking metric is left out, and counted in a notice.
- `qwk` keeps the distance between numeric grades, even across a grade that never occurs. Text
  grades need `--labels`, and lie one apart.
- In a ranked list, a repeated item takes its slot and earns nothing. In long form, a tie goes to
  the item that sorts later; without `--item`, or if no query's scores vary, ties earn the mean over
  their orders. Among class scores, a tie goes to the earlier class.
- `map_trec`, `ndcg` and `mrr` also work without `@k`, on the whole list."""

USUAL_SETS = """\
## The usual sets

With no `--metric`, `score` shows these, less those that the file cannot give, such as log loss for
hard labels. `compare` takes the first."""

PAGES = {"commands.md": commands_page, "doubts.md": doubts_page, "metrics.md": metrics_page}

if __name__ == "__main__":
    for page, make in PAGES.items():
        (HERE / page).write_text(make(), encoding="utf-8")

"""Each command and task at a usual size, and at ten times that in one direction."""

import argparse
from typing import NamedTuple

from benchmarks.timing import EVALKIT, data, print_header, print_row, timed


class Case(NamedTuple):
    arguments: str
    kind: str
    rows: int
    width: int = 1
    across: str = ""
    """What the width counts, if it is to grow too."""
    suffix: str = "csv"


LABELS = "--y-true y_true_*"
CASES = [
    Case("score {}", "binary", 100_000, 5, "models"),
    Case("score {}", "regression", 100_000, 5, "models"),
    Case("score {}", "multiclass", 50_000, 10, "classes"),
    Case("score {} --task ordinal", "ordinal", 100_000, 5, "grades"),
    Case(f"score {{}} {LABELS}", "multilabel", 50_000, 10, "labels"),
    Case("score {} --task ranking", "ranking", 50_000, 10, "items"),
    Case("score {} -m auc,f1 --by part", "sliced", 100_000, 1_000, "slices"),
    Case("score {} -m auc --per part", "sliced", 200_000, 2_000, "groups"),
    Case("score {} --interval", "binary", 100_000),
    Case("score {}", "binary", 500_000, suffix="parquet"),
    Case("score {}", "binary", 500_000, suffix="arrow"),
    Case("score {}", "binary", 100_000, suffix="jsonl"),
    Case("score {}", "binary", 10_000, suffix="xlsx"),
    Case("compare {} -m auc,logloss --by part", "sliced", 20_000, 20, "slices"),
    Case("compare {} -m auc,logloss", "binary", 10_000, 20, "models"),
    Case("threshold {}", "binary", 1_000_000),
    Case("threshold {}", "ordinal", 100_000, 5, "grades"),
    Case("threshold {}", "multiclass", 5_000, 30, "classes"),
    Case(f"threshold {{}} {LABELS}", "multilabel", 50_000, 10, "labels"),
    Case("calibrate {}", "binary", 100_000),
    Case("calibrate {}", "multiclass", 10_000, 5, "classes"),
    Case(f"calibrate {{}} {LABELS}", "multilabel", 10_000, 5, "labels"),
    Case("calibrate {} --coverage 0.9", "regression", 100_000),
    Case("prune {}", "binary", 10_000, 20, "models"),
    Case("prune {} --method linear", "regression", 100_000, 5, "models"),
    Case("prune {} --method caruana", "regression", 100_000, 5, "models"),
    Case("tune {} -m f1", "binary", 5_000, 10, "models"),
    Case("tune {} -m auc --per part", "sliced", 100_000, 1_000, "groups"),
    Case("tune {} --coverage 0.9", "regression", 10_000, 5, "models"),
    Case("tune {} --save recipe.json", "binary", 100_000, 10),
    Case("apply recipe.json {} -o applied.csv", "binary", 100_000, 10),
]


def cost(case, rows, width):
    file = data(case.kind, rows, width, case.suffix)
    run = timed(EVALKIT, *case.arguments.format(file).split())
    return f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="row numbers, from 1; default: all")
    only = parser.parse_args().only
    print_header("command", "data", "time, memory", "10 times the rows", "10 times the width")
    for number, case in enumerate(CASES, 1):
        if number in only or not only:
            width = f", {case.width:,} {case.across or 'models'}" if case.width > 1 else ""
            file = "" if case.suffix == "csv" else f" x.{case.suffix}"
            print_row(
                f"`{case.arguments.replace(' {}', file)}`",
                f"{case.kind.replace('sliced', 'binary')}, {case.rows:,} rows{width}",
                cost(case, case.rows, case.width),
                cost(case, 10 * case.rows, case.width),
                cost(case, case.rows, 10 * case.width) if case.across else "",
            )


if __name__ == "__main__":
    main()

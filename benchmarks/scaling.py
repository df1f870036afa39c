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


LABELS = "--y-true y_true_*"
CASES = [
    Case("score {}", "binary", 100_000, 5, "models"),
    Case("score {}", "regression", 100_000, 5, "models"),
    Case("score {}", "multiclass", 50_000, 10, "classes"),
    Case("score {} --task ordinal", "ordinal", 100_000, 5, "grades"),
    Case(f"score {{}} {LABELS}", "multilabel", 50_000, 10, "labels"),
    Case("score {} --task ranking", "ranking", 50_000, 10, "items"),
    Case("score {} -m auc,f1 --by part", "sliced", 100_000, 1_000, "slices"),
    Case("score {} --interval", "binary", 100_000),
    Case("compare {} -m auc,logloss --by part", "sliced", 20_000, 20, "slices"),
    Case("compare {} -m auc,f1", "binary", 50_000, 5, "models"),
    Case("threshold {}", "binary", 1_000_000),
    Case("threshold {}", "ordinal", 100_000, 5, "grades"),
    Case("threshold {}", "multiclass", 20_000, 5, "classes"),
    Case(f"threshold {{}} {LABELS}", "multilabel", 50_000, 10, "labels"),
    Case("calibrate {}", "binary", 100_000),
    Case("calibrate {}", "multiclass", 10_000, 5, "classes"),
    Case(f"calibrate {{}} {LABELS}", "multilabel", 10_000, 5, "labels"),
    Case("prune {}", "binary", 100_000, 5, "models"),
    Case("prune {} --method caruana", "regression", 100_000, 5, "models"),
    Case("tune {} -m f1", "binary", 5_000, 10, "models"),
    Case("tune {} -m auc --per part", "sliced", 100_000, 1_000, "groups"),
    Case("tune {} --save recipe.json", "binary", 100_000, 10),
    Case("apply recipe.json {} -o applied.csv", "binary", 100_000, 10),
]


def seconds(case, rows, width):
    file = data(case.kind, rows, width)
    return f"{timed(EVALKIT, *case.arguments.format(file).split()).seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="row numbers, from 1; default: all")
    only = parser.parse_args().only
    print_header("command", "data", "time", "10 times the rows", "10 times the width")
    for number, case in enumerate(CASES, 1):
        if number in only or not only:
            width = f", {case.width:,} {case.across or 'models'}" if case.width > 1 else ""
            print_row(
                f"`{case.arguments.replace(' {}', '')}`",
                f"{case.kind.replace('sliced', 'binary')}, {case.rows:,} rows{width}",
                seconds(case, case.rows, case.width),
                seconds(case, 10 * case.rows, case.width),
                seconds(case, case.rows, 10 * case.width) if case.across else "",
            )


if __name__ == "__main__":
    main()

"""evalkit against its peers, in turn, as whole processes. Run with `make bench`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.timing import EVALKIT, SCRATCH, data, print_header, print_row, timed

HERE = Path(__file__).parent
# Apart, because AutoGluon pins an older pandas, and pandas starts slower beside pyarrow.
ENVIRONMENTS = {
    "sklearn": ["pandas", "scikit-learn"],
    "scipy": ["pandas", "scipy"],
    "rapidstats": ["polars", "pyarrow", "rapidstats"],
    "utilsforecast": ["utilsforecast", "polars", "pyarrow"],
    "mapie": ["pandas", "mapie==1.6.0"],
    "autogluon": ["autogluon.core==1.6.3"],
    # AutoGluon's temperature scaling needs PyTorch, which the races of speed can do without.
    "autogluon_torch": ["autogluon.core==1.6.3", "torch==2.13.0"],
}


def value_within(tolerance):
    return lambda row, theirs: abs(row["value"] - theirs) <= tolerance


def same_interval(row, theirs):
    """The ends are random, so they need only be near."""
    low, *_, high = theirs
    return max(abs(row["low"] - low), abs(row["high"] - high)) < (high - low) / 8


def no_worse_than_the_grid(row, theirs):
    return 0 <= row["value"] - theirs < 1e-3


class Race(NamedTuple):
    work: str
    peer: str
    target: float
    file: tuple
    arguments: str
    snippet: str
    """Its first word names its environment."""
    agrees: object = value_within(1e-12)
    """Given evalkit's first comparison, or else its first result, and the peer's answer."""
    second_file: tuple = ()


SMALL, LARGE = ("binary", 10_000), ("binary", 10_000_000)
SKLEARN = "pandas + scikit-learn"
UTILSFORECAST = {"pandas + utilsforecast": "", "Polars + utilsforecast": "_polars"}
RACES = [
    Race("AUC, 10,000 rows", SKLEARN, 0.45, SMALL, "score {} -m auc", "sklearn_auc"),
    Race("AUC, 10 million rows", SKLEARN, 0.30, LARGE, "score {} -m auc", "sklearn_auc"),
    Race(
        "AUC, 10 million rows",
        "Polars + rapidstats",
        0.90,
        LARGE,
        "score {} -m auc",
        "rapidstats_auc",
    ),
    Race(
        "interval of average precision, 100,000 rows",
        "rapidstats' Bootstrap",
        0.05,
        ("binary", 100_000),
        "score {} -m average_precision --interval",
        "rapidstats_bootstrap",
        same_interval,
    ),
    Race(
        "exact F1 threshold, cross-fitted, 1 million rows",
        "a 99-point grid over `f1_score`",
        0.15,
        ("binary", 1_000_000),
        "threshold {}",
        "sklearn_grid",
        no_worse_than_the_grid,
    ),
    Race(
        "Caruana on AUC, 50 models, 100,000 rows",
        "AutoGluon's EnsembleSelection",
        0.12,
        ("binary", 100_000, 50),
        "prune {} -m auc --method caruana --folds 0",
        "autogluon_caruana",
        value_within(1e-5),  # it rounds scores, and breaks the ties at random
    ),
    Race(
        "prune from models.yaml, 5 models, 2,000 rows, 10 folds",
        "a VotingClassifier for each subset",
        0.20,
        ("features", 2_000, 20),
        "prune ../benchmarks/models.yaml {}",
        "sklearn_voting",
    ),
    Race(
        "paired test of two files of 1 million values",
        "pandas + SciPy",
        0.50,
        ("examples", 1_000_000, 1),
        "compare {} {} --value rouge",
        "scipy_paired",
        same_interval,
        ("examples", 1_000_000, 2),
    ),
    Race(
        "paired test of two harness logs of 200 MB",
        "pandas + SciPy",
        0.50,
        ("harness_log", 50_000, 1, "jsonl"),
        "compare {} {}",
        "scipy_paired_logs",
        same_interval,
        ("harness_log", 50_000, 2, "jsonl"),
    ),
    *(
        Race(
            "`mase@7`, 30,000 series, 28 days ahead of 100",
            peer,
            0.50,
            ("forecasts", 30_000, 28),
            "score {} --history {} -m mase@7",
            f"utilsforecast_mase{ending}",
            second_file=("history", 30_000, 100),
        )
        for peer, ending in UTILSFORECAST.items()
    ),
    *(
        Race(
            "`wis` of 9 quantiles, 30,000 series, 28 days ahead",
            peer,
            0.50,
            ("quantile_forecasts", 30_000, 28),
            "score {} -m wis",
            f"utilsforecast_wis{ending}",
        )
        for peer, ending in UTILSFORECAST.items()
    ),
    Race("`evalkit --help`", "the first row's peer", 0.15, SMALL, "--help", "sklearn_auc", None),
]


def python_of(environment):
    folder = SCRATCH / environment
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", *ENVIRONMENTS[environment]], check=True
        )
        ready.touch()
    return python


def run(race, rounds):
    files = [data(*file) for file in (race.file, race.second_file) if file]
    ours = [EVALKIT, *race.arguments.format(*files).split()]
    theirs = [python_of(race.snippet.partition("_")[0]), HERE / "snippets.py", race.snippet, *files]
    # Untimed: it checks the answer, and warms the file and bytecode caches.
    checked = timed(*ours, *(["--json"] if race.agrees else []))
    pairs = [(timed(*ours), timed(*theirs)) for _ in range(rounds)]
    if race.agrees:
        report, answer = json.loads(checked.output), json.loads(pairs[0][1].output)
        row = report["comparisons" if report["command"] == "compare" else "results"][0]
        if not race.agrees(row, answer):
            raise SystemExit(f"{race.work}: evalkit gives {row}, and {race.peer} {answer}")
    floor = median(
        timed(sys.executable, HERE / "snippets.py", "parse_only", *files).seconds
        for _ in range(rounds)
    )
    ratio = median(a.seconds / b.seconds for a, b in pairs)
    print_row(
        race.work,
        race.peer,
        *(f"{median(run.seconds for run in side):.2f} s" for side in zip(*pairs, strict=True)),
        f"{ratio:.3f}" if ratio <= race.target else f"**{ratio:.3f}, a miss**",
        f"{race.target:.2f}",
        f"{median(a.megabytes / b.megabytes for a, b in pairs):.2f}",
        f"{floor:.2f} s" if race.agrees else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="row numbers, from 1; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print_header(
        "work", "peer", "evalkit", "peer", "time ratio", "target", "memory ratio", "parse alone"
    )
    for number, race in enumerate(RACES, 1):
        if number in given.only or not given.only:
            run(race, given.rounds)


if __name__ == "__main__":
    main()

"""A clean file costs one pass over the columns that are needed, and no slow import."""

import subprocess
import sys

import pyarrow.csv
import pytest

from evalkit.tables.formats.delimited import DelimitedTable

ROWS = range(400)


def table(header, row):
    return "\n".join([header, *map(row, ROWS)]) + "\n"


CLEAN = {
    "binary": (table("y_true,y_pred,x", lambda n: f"{n % 2},{n / 400},a"), "auc", 2),
    "with ids": (table("id,y_true,y_pred,x", lambda n: f"{n},{n % 2},{n / 400},a"), None, 3),
    "regression": (table("y_true,y_pred,x", lambda n: f"{n / 7},{n / 9},a"), None, 2),
    "counts": (table("y_true,y_pred,x", lambda n: f"{n},{n / 9},a"), None, 2),
    "names": (table('"y_true","y_pred"', lambda n: f'"c{n % 3}","c{n % 4}"') + "\n", None, 2),
    "many classes": (table("y_true,y_pred", lambda n: f"{n % 100},{n % 90}"), "accuracy", 2),
    "sorted classes": (table("y_true,a,b,c", lambda n: "abc"[n // 199] + ",.5,.25,.25"), None, 4),
    "zeros first": (table("y_true,y_pred", lambda n: f"{n % 2},{n // 300 * n / 400}"), None, 2),
}


@pytest.fixture
def passes(monkeypatch):
    """The number of columns in each pass over a file. A walk through its rows fails the test."""
    counts, read_csv = [], pyarrow.csv.read_csv

    def counting(stream, reading, parsing, converting):
        counts.append(len(converting.include_columns))
        return read_csv(stream, reading, parsing, converting)

    monkeypatch.setattr(pyarrow.csv, "read_csv", counting)
    monkeypatch.delattr(DelimitedTable, "_rows")
    return counts


@pytest.mark.parametrize("layout", CLEAN)
def test_one_pass(layout, passes, score):
    text, metric, needed = CLEAN[layout]
    assert score(text, metric).rows == len(ROWS)
    assert passes == [needed]


def test_one_pass_over_thousands_of_class_columns(passes, value):
    classes = range(5000)
    header = ",".join(f"proba_{number}" for number in classes)
    rows = (
        f"{n}," + ",".join("1" if n == number else "0" for number in classes) for n in (7, 8, 9)
    )
    assert value("\n".join([f"y_true,{header}", *rows]), "accuracy") == 1
    assert passes == [5001]


def test_no_slow_import(write):
    paths = [write(f"{layout}.csv", text) for layout, (text, _, _) in CLEAN.items()]
    truth = write("truth.csv", table("id,y_true", lambda n: f"{399 - n},{(399 - n) % 2}"))
    script = f"""
import sys, evalkit
for path in sys.argv[1:]:
    evalkit.score(path)
evalkit.score("with ids.csv", truth={str(truth)!r}, by="x")
print([name for name in ("pandas", "sklearn", "scipy.optimize") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, check=True)
    assert done.stdout.strip() == b"[]"


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "evalkit", *arguments]
    log = subprocess.run(command, capture_output=True, check=True, text=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


FEATURES = (
    *("estimators", "scale", "sql", "training", "cli.config", "report.charts", "commands.fitting"),
    *("commands.values", "commands.apply", "metrics.values", "stats.paired", "stats.shift"),
    *("steps", "commands.recipe", "reading.values", "reading.runs", "reading.history"),
    *("reading.horizons", "reading.long_form.", "reading.infer.quantile", "tables.directory"),
)


def test_the_command_starts_without_what_it_does_not_use(write):
    path = write("p.csv", table("id,y_true,y_pred", lambda n: f"{n},{n % 2},{n / 500}"))
    loaded = imported_by("score", path, "-m", "auc")
    assert {"pyarrow.csv", "evalkit.reading.pipeline"} <= loaded
    assert not loaded & {"typer", "pydantic", "pyarrow._compute", "numpy.random", "tarfile"}
    assert not [name for name in loaded if name.startswith(tuple(f"evalkit.{f}" for f in FEATURES))]


def test_plain_forecasts_need_no_slow_import(write):
    def rows(month):
        return lambda n: f"item_{n // 4},2025-{month}-0{n % 4 + 1},{n % 70}"

    history = write("history.csv", table("unique_id,ds,y", rows("01")))
    path = write("p.csv", table("unique_id,ds,y,ETS", lambda n: f"{rows('02')(n)},{n / 7}"))
    loaded = imported_by("score", path, "--history", history, "-m", "mase")
    assert "evalkit.reading.history" in loaded
    assert not loaded & {"pandas", "pyarrow._compute", "numpy.ma"}

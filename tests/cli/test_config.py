"""--config gives defaults, and no slip in it becomes a gate that passes."""

import json
from pathlib import Path

import pytest
from typer.main import get_command

from evalkit.cli import app
from tests import running

ROWS = "y_true,old,new,region\n" + "".join(
    f"{n % 2},0.{n % 2 * 3 + n % 5},0.{n % 2 + n % 7},{'ns'[n % 3 > 0]}\n" for n in range(120)
)
SCORE, COMPARE = "score p.csv --y-pred old", "compare p.csv --y-pred old,new"
OWN = "open('loaded', 'w').close()\ndef one(y_true, y_pred):\n    return 1.0\n"


@pytest.fixture(autouse=True)
def _predictions_file(in_own_folder):
    Path("p.csv").write_text(ROWS)


def run(words, config, encoding="utf-8"):
    Path("c.toml").write_text(config, encoding)
    return running.invoke([*words.split(), "--config", "c.toml"])


def report(words, config, **options):
    done = run(f"{words} --json", config, **options)
    assert done.exit_code in (0, 1), done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("command", "config", "flags"),
    [
        ("score", 'metric = ["auc", "f1"]\ninterval = true', "-m auc,f1 --interval"),
        ("score", "labels = [0, 1]\npositive = 0\nfolds = 3", "--labels 0,1 --positive 0"),
        ("score", 'by = "region"\n[score]\nby = []\nthreshold = 0.3', "--threshold 0.3"),
        ("threshold", "cost = {fp = 1, fn = 5}\nfolds = 3", "--cost fp=1,fn=5 --folds 3"),
        ("threshold", "[threshold.cost]\nfp = 1\nfn = 2.5", "--cost fp=1,fn=2.5"),
    ],
)
def test_a_file_gives_what_the_flags_give(command, config, flags):
    words = f"{command} p.csv --y-pred old"
    typed = running.invoke(f"{words} {flags} --json".split())
    assert report(words, config) == json.loads(typed.stdout)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_line_wins_even_with_a_default_value(encoding):
    config = 'y-pred = "new"\nformat = "csv"\ninterval = true\nlevel = 0.8\nmetric = "auc"'
    found = report(f"{SCORE} --level 0.95", config, encoding=encoding)
    assert (found["results"][0]["model"], found["level"]) == ("old", 0.95)


def test_every_option_of_every_command_is_a_key():
    def line(option):
        value = "true" if option.default is False else '"a=1"' if "=" in option.metavar else 1
        return f"{option.opts[0][2:]} = {value}"

    lines = []
    for name, command in get_command(app).commands.items():
        options = [each for each in command.params if each.opts[0].startswith("--")]
        keys = (line(each) for each in options if each.name not in ("config", "allow_import"))
        lines += [f"[{name}]", *keys]
    assert run("metrics --task ranking --format value", "\n".join(lines)).exit_code == 0


def test_gates_add_up_and_the_tightest_margin_holds():
    config = 'require = "auc>=0.99"\n[score]\nrequire = ["f1>=0.01"]'
    gates = report(f"{SCORE} --require auc>=0.5", config)["gates"]
    assert [gate["passed"] for gate in gates] == [False, True, True]
    config = "[compare]\nmax-drop = {auc = 0.001, brier = 0.9}"
    found = report(f"{COMPARE} --max-drop roc_auc=0.9,brier=0.5 --provenance", config)
    assert found["provenance"]["options"]["max-drop"] == ["auc=0.001", "brier=0.5"]
    assert [each["path"] for each in found["provenance"]["files"]] == ["p.csv", "c.toml"]
    assert not found["gates"][0]["passed"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ('requires = ["auc>=0.99"]', "Did you mean 'require'"),
        ('[scoer]\nrequire = ["auc>=0.99"]', "Did you mean 'score'"),
        ('[[score]]\nrequire = ["auc>=0.99"]', "one line [score]"),
        ('[compare]\nmax_drop = "auc=0"', "Did you mean 'max-drop'"),
        ('metrics = ["auc"]', "Did you mean 'metric'"),
        ('max-drop = "auc=0"', "Put it under [monitor] or [compare]"),
        ('[score]\nmax-drop = "auc=0"', "Put it under [monitor] or [compare]"),
        ('[cost]\nfp = 1\nrequire = "auc>=0.99"', "cost cannot hold require"),
        ("threshold = 0.3", "Put it under [score]"),
        ("require = []", "require is empty"),
        ('[tune]\nrequire = [""]', "require in [tune] is empty"),
        ("[compare.max-drop]", "is empty"),
        ("require = false", "require takes RULE"),
        ("require = {auc = 0.99}", "require takes RULE"),
        ("require = 0.9", "sets require"),
        ('require = "acu>=0.9"', "sets require"),
        ('weights = "region"', "weights takes pairs"),
        ('interval = "false"', "true or false"),
        ("seed = 1.5", "whole number"),
        ("[score]\nlevel = 95", "sets level in [score]"),
        ('weight = "wieght"', "sets weight"),
        ('allow-import = "own.py"', "on the command line"),
        ("require = auc>=0.9", "line 1"),
    ],
)
def test_a_slip_is_refused_with_the_file_and_the_key(config, said):
    done = run(SCORE, config)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "c.toml" in done.stderr
    assert said in done.stderr


def test_gates_that_a_command_does_not_get_are_pointed_out():
    assert "no gate for score" in run(SCORE, '[compare]\nrequire = "auc>=0.99"').stderr
    done = run("threshold p.csv --y-pred old", 'by = "region"\nrequire = "f1>=0"')
    assert "all rows only" in done.stderr
    assert "use require" in run(SCORE, 'subject-to = "recall>=1"').stderr
    assert "sets no option" in run(SCORE, "# require = []").stderr


@pytest.mark.parametrize(
    ("words", "config"),
    [
        (SCORE, 'metric = "own.py:one"'),
        (SCORE, 'require = "own.py:one>=1"'),
        (f"{SCORE} --require auc>=0.01", 'metric = "own:one"'),
        ("prune p.csv --y-pred old,new", 'metric = ["auc", "own.py:one"]'),
    ],
)
def test_code_in_a_file_needs_allow_import(words, config):
    Path("own.py").write_text(OWN)
    refused = run(words, config)
    assert (refused.exit_code, Path("loaded").exists()) == (2, False)
    assert "--allow-import" in refused.stderr
    assert run(f"{words} --allow-import own.py", config).exit_code == 0


def test_typed_code_needs_no_permission():
    Path("own.py").write_text(OWN)
    assert run(f"{SCORE} -m own.py:one", "seed = 1").exit_code == 0


def test_the_file_is_neither_overwritten_nor_displaced():
    Path("link.json").symlink_to("c.toml")
    assert "is an input" in run(SCORE, 'report = "link.json"').stderr
    assert "one file" in run(f"{SCORE} --config other.toml", "seed = 1").stderr

"""The commands and the functions offer the same things, under the same names."""

import inspect
import re

import pytest
from typer.main import get_command

import evalkit
from evalkit.cli import app
from evalkit.commands.fitting.options import CALIBRATORS
from evalkit.steps import calibration
from tests import running

COMMANDS = get_command(app).commands
# Where results go is the command line's business: the functions return them.
WRITING = {"format", "json", "report", "plot", "digits", "save", "output", "oof", "test_output"}
CONFIG = {"config", "allow_import"}


@pytest.mark.parametrize("name", [name for name in evalkit.__all__ if name.islower()])
def test_help_explains_every_parameter_and_a_typo_gets_a_suggestion(name):
    function = getattr(evalkit, name)
    parameters = inspect.signature(function).parameters
    assert all(re.search(rf"\n    {name} \(.+\): \S", function.__doc__) for name in parameters)
    last = list(parameters)[-1]
    with pytest.raises(TypeError, match=f"no argument '{last}s'.*'{last}'"):
        function(**{f"{last}s": None})


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_is_a_keyword_with_the_same_default(name):
    parameters = inspect.signature(
        getattr(evalkit, name.replace("metrics", "list_metrics"))
    ).parameters
    for option in COMMANDS[name].params:
        if option.name not in WRITING | CONFIG:
            default = inspect.Parameter.empty if option.required else option.default
            # In Python, arrays by keyword may take the place of the files.
            default = None if option.name == "predictions" else default
            assert parameters[option.name].default == default, option.name


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_an_example(name):
    assert f"evalkit {name} " in COMMANDS[name].help
    assert all(option.help for option in COMMANDS[name].params)


@pytest.mark.parametrize(
    ("words", "code", "stream", "text"),
    [
        *((f"{name} --help", 0, "stdout", f"Usage: evalkit {name} ") for name in COMMANDS),
        ("-h", 0, "stdout", "Start with"),
        ("", 2, "stdout", "Start with"),
        ("scor", 2, "stderr", "No such command"),
        ("score", 2, "stderr", "Missing argument"),
        ("score p.csv --nope", 2, "stderr", "No such option"),
        ("tune p.csv --folds a", 2, "stderr", "Invalid value for '--folds'"),
    ],
)
def test_help_and_usage_errors_are_alike_under_every_typer(words, code, stream, text):
    run = running.invoke(words.split())
    assert run.exit_code == code
    assert text in getattr(run, stream)


def test_the_help_names_every_calibrator():
    assert all(name in CALIBRATORS for name in calibration.CHOICES)


def test_every_public_name_loads():
    assert all(getattr(evalkit, name).__doc__ for name in evalkit.__all__)


def test_help_leaves_wrapping_to_the_terminal_and_gives_a_switch_no_value():
    assert "a value for each class or label" in COMMANDS["threshold"].help
    lines = running.invoke(["score", "--help"]).stdout.splitlines()
    assert "bool" not in next(line for line in lines if "Add the confusion" in line).lower()

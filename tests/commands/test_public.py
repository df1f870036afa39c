"""`help` and editors show every parameter, and the examples that they show are true."""

import ast
import doctest
import inspect
import runpy
import typing
from pathlib import Path

import pytest

import evalkit

FUNCTIONS = [name for name in evalkit.__all__ if name.islower()]
STUB = Path(evalkit.__file__).with_suffix(".pyi")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs_and_prints_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(getattr(evalkit, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_has_a_type_that_resolves(name):
    function = getattr(evalkit, name)
    hints = typing.get_type_hints(function)
    assert list(hints) == [*inspect.signature(function).parameters, "return"]
    assert typing.Any not in hints.values()


def test_help_speaks_of_python_and_not_of_the_command_line():
    assert "    require (str | Sequence[str] | None): Gates, such as" in evalkit.score.__doc__
    assert "ArrayLike" in inspect.signature(evalkit.score).parameters["weight"].annotation
    for text in (getattr(evalkit, name).__doc__ for name in FUNCTIONS):
        assert not [word for word in ("--", "Exit 1", "Repeat", "stdin", "typing.") if word in text]


def test_the_stub_is_current_and_has_every_public_name():
    written = STUB.read_text(encoding="utf-8")
    current = runpy.run_path(STUB.parents[1] / "docs" / "make_stub.py")["stub"]()
    assert written == current, "Run `make docs`."
    nodes = list(ast.walk(ast.parse(written)))
    defined = [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
    exported = [node.asname for node in nodes if isinstance(node, ast.alias) and node.asname]
    assert sorted(defined + exported) == sorted(evalkit.__all__)

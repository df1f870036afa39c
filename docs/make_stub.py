"""Write the stub from which editors and type checkers learn the public functions' keywords."""

import inspect
import re
from pathlib import Path
from textwrap import indent

import evalkit

OPENING = """\
# Written by docs/make_stub.py. Edit the code, then run `make docs`.

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from evalkit.estimators.scoring import MetricScorer
from evalkit.options import ArrayLike, ArrowStream"""


def definition(function):
    signature, lines = inspect.signature(function), []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*," not in lines:
            lines.append("*,")
        default = "" if each.default is each.empty else f" = {each.default!r}"
        lines.append(f"{each.name}: {each.annotation}{default},")
    # An editor shows each type already, beside its parameter.
    text = re.sub(r"(?m)^(    \w+) \(.*?\): ", r"\1: ", function.__doc__)
    parameters, body = (indent(part, "    ") for part in ("\n".join(lines), f'"""{text}\n"""'))
    return f"def {function.__name__}(\n{parameters}\n) -> {signature.return_annotation}:\n{body}"


def stub():
    public = {name: getattr(evalkit, name) for name in evalkit.__all__}
    generated = {name: each for name, each in public.items() if "__signature__" in vars(each)}
    imports = (
        f"from {each.__module__} import {name} as {name}"
        for name, each in public.items()
        if name not in generated
    )
    parts = ["\n".join([OPENING, *sorted(imports)]), f"__version__: str\n__all__ = {[*public]}"]
    return "\n\n".join([*parts, *map(definition, generated.values())]) + "\n"


if __name__ == "__main__":
    Path(evalkit.__file__).with_suffix(".pyi").write_text(stub(), encoding="utf-8")

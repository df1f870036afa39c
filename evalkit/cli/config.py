"""Lay the command line over the file of --config, so that no gate is lost or loosened."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from evalkit.cli.config_file import GATES, Commands, Setting, read_bytes, settings_in
from evalkit.cli.streams import print_message
from evalkit.errors import InputError
from evalkit.metrics import Metric, loading_code_with, parse_metric, trusted_code
from evalkit.options import split_names
from evalkit.provenance import note_read, recording
from evalkit.stats.gates import parse_amounts

# These are two ways to say one thing, so either overrides both.
_FORMAT_KEYS = ("format", "json")


@contextmanager
def configured(
    paths: Sequence[Path], command: str, commands: Commands, typed: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """Yields the values by key. An error in the block says which settings it concerns."""
    if len(paths) > 1:
        raise InputError("--config takes one file. Put all the options in one.")
    path, content = paths[0], read_bytes(paths[0])
    settings = _for_command(path, settings_in(path, content, commands, command), command, commands)
    used = [each for each in settings if each.key in GATES or each.key not in typed]
    with _blaming(path, used), loading_code_with(lambda text: _load_code(text, used, typed)):
        values = _merged(settings, typed)
        with recording() if values.get("provenance") else nullcontext():
            note_read(path, content)
            yield values


def _for_command(
    path: Path, settings: Sequence[Setting], command: str, commands: Commands
) -> list[Setting]:
    options = commands[command]
    addressed = [each for each in settings if each.table in (None, command)]
    aside = [each.key for each in addressed if each.key not in options]
    for key in aside:
        if key in GATES:
            homes = " or ".join(f"[{name}]" for name in commands if key in commands[name])
            raise InputError(
                f"{path}: {key} at the top is a gate for every command, and {command} cannot "
                f"check it. Put it under {homes}."
            )
    if "subject-to" in aside and "require" in options:
        print_message("note", f"{command} leaves subject-to aside. For a gate, use require.")
    if not settings:
        print_message("note", f"{path} sets no option.")
    gated = {f"[{each.table}]": None for each in settings if each.key in GATES}
    if any(each.key in GATES for each in addressed):
        if "by" in aside:
            print_message("note", f"{command} takes no `by`, so the gates judge all rows only.")
    elif gated and "require" in options and not any(each.table for each in addressed):
        print_message("note", f"{path} has no gate for {command}, only in {', '.join(gated)}.")
    return [each for each in addressed if each.key in options]


def _merged(settings: Sequence[Setting], typed: Mapping[str, Any]) -> dict[str, Any]:
    """The top of the file, then the command's table, then the command line."""
    top = {each.key: each.value for each in settings if not each.table}
    table = {each.key: each.value for each in settings if each.table}
    values: dict[str, Any] = {}
    for layer in (top, table, typed):
        if any(key in layer for key in _FORMAT_KEYS):
            values = {key: value for key, value in values.items() if key not in _FORMAT_KEYS}
        for key, value in layer.items():
            if key == "require" and key in values:
                value = list(dict.fromkeys([*values[key], *value]))
            elif key == "max-drop" and key in values:
                value = _tightest(values[key], value)
            values[key] = value
    return values


def _tightest(*layers: Sequence[str]) -> list[str]:
    margins: dict[str, float] = {}
    for layer in layers:
        for name, margin in parse_amounts(layer, "--max-drop", "auc=0.005").items():
            # An alias is the same metric. Any other name is for the command to judge.
            with suppress(InputError):
                name = parse_metric(name).name
            margins[name] = min(margin, margins.get(name, margin))
    return [f"{name}={margin}" for name, margin in margins.items()]


def _load_code(text: str, settings: Sequence[Setting], typed: Mapping[str, Any]) -> Metric:
    """Code that the user typed runs as ever. Any other needs --allow-import."""
    from evalkit.training.config.imports import Importer

    text = text.strip()
    if any(text in _text(value) for value in typed.values()) and not any(
        text in _text(each.value) for each in settings
    ):
        return trusted_code(text)
    allowed = split_names(typed.get("allow-import"))
    return Importer.allowing(allowed, [str(Path.cwd())]).load_metric(text)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


@contextmanager
def _blaming(path: Path, settings: Sequence[Setting]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if places := [each.place for each in settings if _concerns(str(error), each)]:
            error.args = (f"{error} ({path} sets {', '.join(places)}.)",)
        raise


def _concerns(message: str, setting: Setting) -> bool:
    """Whether a message has the setting's flag or one of its values, or quotes a part of one."""
    text = _text(setting.value)
    named = [f"--{setting.key}", *(part for part in text.split(",") if len(part) > 3)]
    quote = re.search(r"(?<!\w)'([^']+)'", message)
    return any(_has_word(message, word) for word in named) or bool(
        quote and _has_word(text, quote[1])
    )


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))

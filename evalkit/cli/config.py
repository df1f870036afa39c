"""The TOML file of --config: check its keys, and lay the command line over it."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from evalkit import limits
from evalkit.cli.spelling import typed_as
from evalkit.cli.streams import print_message
from evalkit.errors import InputError, quoted, suggestion
from evalkit.files import decoded
from evalkit.metrics import Metric, loading_code_with, parse_metric, trusted_code
from evalkit.options import Amounts, Declared, split_names
from evalkit.provenance import note_read, recording
from evalkit.stats.gates import parse_amounts

Commands = Mapping[str, Mapping[str, Declared]]
"""Each command's options, by key."""

GATES = ("require", "max-drop")
_TYPED_ONLY = {
    "allow-import": "a file may not allow its own code. Pass --allow-import on the command line",
    "config": "one file cannot name another",
}


class Setting(NamedTuple):
    table: str | None
    """The command that it is for, or None at the top."""
    key: str
    value: Any
    """As the command line would give it."""

    @property
    def place(self) -> str:
        return f"{self.key} in [{self.table}]" if self.table else self.key


def settings_in(path: Path, content: bytes, commands: Commands, running: str) -> list[Setting]:
    """The file's settings. Those at its top come before those in a command's table."""
    document = _parsed(path, content)
    try:
        return sorted(_settings(document, commands, running), key=lambda each: bool(each.table))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(limits.CONFIG_BYTES + 1)
    except FileNotFoundError:
        near = suggestion(str(path), map(str, path.parent.glob("*.toml")))
        raise InputError(f"--config: there is no file {path}.{near}") from None
    except OSError as error:
        raise InputError(f"--config: cannot read {path}: {error.strerror}.") from None
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(f"{path} is over the limit of {limits.CONFIG_BYTES:,} bytes for --config.")
    return content


def _parsed(path: Path, content: bytes) -> dict[str, Any]:
    text = decoded(path, content)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. A line looks like: require = ["auc>=0.9"]'
        ) from None


def _settings(document: Mapping[str, Any], commands: Commands, running: str) -> Iterator[Setting]:
    shared = {
        key: entry
        for options in (*commands.values(), commands[running])
        for key, entry in options.items()
        if key not in commands
    }
    for key, value in document.items():
        if key in commands and isinstance(value, dict):
            for inner in value.items():
                yield _checked(Setting(key, *inner), commands[key], commands)
        else:
            yield _checked(Setting(None, key, value), shared, commands)


def _checked(setting: Setting, known: Mapping[str, Declared], commands: Commands) -> Setting:
    if setting.key in _TYPED_ONLY:
        raise InputError(f"{setting.place} is refused: {_TYPED_ONLY[setting.key]}.")
    if setting.key not in known:
        raise InputError(_unknown(setting, known, commands))
    try:
        value = _converted(setting.value, known[setting.key])
    except ValueError as error:
        raise InputError(f"{setting.place} {error}.") from None
    # An empty gate is more likely a template left unfilled than a wish for none.
    if setting.key in GATES and not (value and all(text.strip(", ") for text in value)):
        raise InputError(f"{setting.place} is empty. Give it a value, or leave it out.")
    return setting._replace(value=value)


def _tables_that_take(key: str, commands: Commands) -> str:
    return " or ".join(f"[{name}]" for name in commands if key in commands[name])


def _unknown(setting: Setting, known: Mapping[str, Declared], commands: Commands) -> str:
    table, key, value = setting
    if homes := _tables_that_take(key, commands):
        problem = f"is not an option of {table}" if table else "is also a command's name"
        return f"{quoted(key)} {problem}. Put it under {homes}."
    if isinstance(value, dict) and not table:
        near = suggestion(key, [*commands, *known])
        return f"there is no command or option {quoted(key)}.{near}"
    if key in commands and not table and key.removesuffix("s") not in known:
        return f"{quoted(key)} is a command. Put its options under one line [{key}]."
    where = f" in [{table}]" if table else ""
    hint = suggestion(key, known) or " Keys are long options; the inputs go on the command line."
    return f"there is no option {quoted(key)}{where}.{hint}"


def _converted(value: Any, entry: Declared) -> Any:
    """Raises ValueError, whose text follows the key in a sentence."""
    kind, accepted = typed_as(entry), str(entry.type)
    if kind is bool:
        if not isinstance(value, bool):
            raise ValueError(f"takes true or false, without quotes, not {quoted(value)}")
        return value
    repeatable = kind in (list[str], list[Path] | None)
    if isinstance(value, dict) and "Mapping" in accepted:
        pairs = [_pair(name, part, entry) for name, part in value.items()]
        if not pairs:
            raise ValueError("is empty. Give it a value, or leave it out")
        return pairs if repeatable else ",".join(pairs)
    several = isinstance(value, list) and (repeatable or "Sequence" in accepted)
    parts = [_one(part, entry) for part in (value if several else [value])]
    # This stops `weights`, which only blend has, from passing for a misspelt `weight`.
    if entry.type == Amounts | None and not all("=" in part for part in parts if part):
        raise ValueError(f"takes pairs such as {entry.option.placeholder}, not {quoted(value)}")
    return (parts or None) if several or repeatable else parts[0]


def _pair(name: str, value: Any, entry: Declared) -> str:
    if name in GATES:
        raise ValueError(f"cannot hold {name}. Move that line above the table's heading")
    return f"{name}={_one(value, entry)}"


def _one(value: Any, entry: Declared) -> Any:
    kind, accepted = typed_as(entry), str(entry.type)
    plain = type(value) in (str, int, float) or (type(value) is bool and "bool" in accepted)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    for number, noun in ((int, "a whole number"), (float, "a number")):
        if kind in (number, number | None):
            try:
                return number(text)
            except ValueError:
                raise ValueError(f"takes {noun}, not {quoted(text)}") from None
    if not plain or "\0" in text:
        raise ValueError(f"takes {entry.option.placeholder}, in quotes, not {quoted(text)}")
    if "Path" in accepted:
        text = os.path.expanduser(text)  # noqa: PTH111 (never raises)
    return Path(text) if kind in (Path | None, list[Path] | None) else text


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
            raise InputError(
                f"{path}: {key} at the top is a gate for every command, and {command} cannot "
                f"check it. Put it under {_tables_that_take(key, commands)}."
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

"""Read the TOML file of --config, and check every key in it, whichever command runs."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evalkit import limits
from evalkit.cli.spelling import typed_as
from evalkit.errors import InputError, quoted, suggestion
from evalkit.files import decoded
from evalkit.options import Amounts, Declared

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


def _unknown(setting: Setting, known: Mapping[str, Declared], commands: Commands) -> str:
    table, key, value = setting
    if homes := [f"[{name}]" for name, options in commands.items() if key in options]:
        problem = f"is not an option of {table}" if table else "is also a command's name"
        return f"{quoted(key)} {problem}. Put it under {' or '.join(homes)}."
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

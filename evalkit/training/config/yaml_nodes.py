"""A YAML 1.2 file as plain values that remember their lines."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from evalkit.errors import InputError, quoted, suggestion
from evalkit.files import decoded
from evalkit.provenance import note_read

MOST_BYTES = 256_000
MOST_VALUES = 50_000
"""The limit on values, counted after aliases are expanded."""
MOST_DEPTH = 40

_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = ("str", "timestamp", "value")


@dataclass(frozen=True)
class Node:
    value: Any
    """A scalar, a list of nodes, or a dict of nodes."""
    where: str
    """'models.yaml, line 5'. In a mapping, the line of the key."""
    text: str = ""
    """A scalar as typed, for names: 1.10 is not 1.1."""

    def fail(self, problem: str) -> NoReturn:
        raise InputError(f"{self.where}: {problem}")

    def fields(self, what: str, known: Collection[str]) -> dict[str, "Node"]:
        """A mapping with no unknown key. A key without a value counts as absent."""
        for key, node in self.mapping(what).items():
            if key not in known:
                node.fail(
                    f"{what} has no key {quoted(key)}.{hint(key, known)} Its keys are: "
                    f"{', '.join(known)}."
                )
        return {key: node for key, node in self.value.items() if node.value is not None}

    def mapping(self, what: str) -> dict[Any, "Node"]:
        if not isinstance(self.value, dict):
            self.fail(f"{what} must be a mapping of `key: value`, not {self._kind()}.")
        return self.value

    def items(self) -> list["Node"]:
        """A list's items; anything else is a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def name(self, what: str) -> str:
        if isinstance(self.value, list | dict) or not self.text.strip():
            self.fail(f"{what} must be a name, not {self._kind()}.")
        return self.text.strip()

    def choice(self, what: str, known: Collection[str]) -> str:
        word = self.name(what)
        if word not in known:
            self.fail(
                f"{what} cannot be {quoted(word)}.{suggestion(word, known)} Choose from: "
                f"{', '.join(known)}."
            )
        return word

    def switch(self, what: str) -> bool:
        if not isinstance(self.value, bool):
            self.fail(f"{what} must be true or false, not {self._kind()}.")
        return self.value

    def _kind(self) -> str:
        if isinstance(self.value, list | dict):
            return "a list" if isinstance(self.value, list) else "a mapping"
        return quoted(self.text) if self.text else "empty"


def hint(key: object, known: Collection[str]) -> str:
    """Advice on an unknown key: the nearest known one, or the space that `{C:1}` lacks."""
    if ":" in str(key) or "=" in str(key):
        return " Write `key: value`, with a space after the colon."
    return suggestion(str(key), known)


def load(path: Path) -> Node:
    try:
        with warnings.catch_warnings(action="ignore"):
            root = YAML(typ="safe", pure=True).compose(_text_of(path))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{where}: this is not valid YAML: {problem}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested over {MOST_DEPTH} levels deep.") from None
    if root is None:
        raise InputError(f"{path} is empty. It needs a list of members under `models:`.")
    return _Expansion(path).node(root, root, 0)


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except FileNotFoundError:
        near = suggestion(str(path), map(str, path.parent.glob("*.y*ml")))
        raise InputError(f"There is no file {path}.{near}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes for a YAML file.")
    note_read(path, content)
    return decoded(path, content)


class _Expansion:
    """Walks the parser's graph, in which an alias is a shared node, counting as it goes."""

    def __init__(self, path: Path) -> None:
        self.path, self.count = path, 0

    def node(self, raw: Any, placed: Any, depth: int) -> Node:
        here = Node(None, f"{self.path}, line {placed.start_mark.line + 1}")
        self.count += 1
        if self.count > MOST_VALUES:
            here.fail(f"with its aliases expanded, the file has over {MOST_VALUES:,} values.")
        if depth > MOST_DEPTH:
            here.fail(f"this is nested over {MOST_DEPTH} levels deep, or an alias holds itself.")
        tag = str(raw.tag).removeprefix(_STANDARD)
        if tag not in (*_TEXT_TAGS, "null", "bool", "int", "float", "seq", "map"):
            here.fail(f"the tag {quoted(tag)} is not supported. Write plain values.")
        if isinstance(raw, MappingNode):
            return Node(self._mapping(raw, depth + 1), here.where)
        if not isinstance(raw, ScalarNode):
            return Node([self.node(item, item, depth + 1) for item in raw.value], here.where)
        try:
            return Node(_scalar(tag, raw.value, raw.style), here.where, raw.value)
        except ValueError:
            here.fail(f"{quoted(raw.value)} is not a number.")

    def _mapping(self, raw: Any, depth: int) -> dict[Any, Node]:
        merged: dict[Any, Node] = {}
        own: dict[Any, Node] = {}
        for raw_key, raw_value in raw.value:
            node = self.node(raw_value, raw_key, depth)
            if str(raw_key.tag) == _STANDARD + "merge":
                for source in node.items():
                    merged = source.mapping("what `<<` merges") | merged
                continue
            key = self.node(raw_key, raw_key, depth)
            name = key.name("a key")
            # A key that reads as null stays a word, because a class may be called None.
            word = name if key.value is None else key.value
            if word in own:
                first = own[word].where.rpartition(", ")[2]
                key.fail(f"the key {quoted(name)} is repeated from {first}. Keep one.")
            own[word] = node
        return merged | own


def _scalar(tag: str, text: str, quotes: str | None) -> Any:
    # Parameters get copied from Python, so its None is null too.
    if tag == "null" or (text == "None" and not quotes):
        return None
    word = text.casefold()
    if tag == "bool":
        return {"true": True, "false": False}.get(word, text)
    if tag == "int":
        return int(word, 0 if word.lstrip("+-")[:2] in ("0x", "0o", "0b") else 10)
    if tag == "float":
        return float(word.replace(".inf", "inf").replace(".nan", "nan"))
    return text

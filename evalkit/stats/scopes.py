"""The end of a rule, such as `overall` or `where region=north`, and the results it selects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.choices import known_spelling
from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.findings import EMPTY_SLICE, Row
from evalkit.flags import Flag

_QUOTED_VALUE = re.compile(r"""(?<==)\s*("[^"]*"|'[^']*')""")
_AND = r"(?:\s*,\s*(?:and\s+)?|\s+and\s+)"
# Only the last "and" before an equals sign joins conditions, so a value may hold others.
_BETWEEN_CONDITIONS = re.compile(rf"(?i){_AND}(?=(?:(?!{_AND})[^=])+=)")
_STARTS_A_RULE = re.compile(r"[^<>=]+[<>]")
_WHERE = re.compile(r"(?i)[<>].*\swhere\s")


@dataclass(frozen=True)
class Scope:
    """With neither field set, every model is judged on all rows and in every slice."""

    overall: bool = False
    conditions: tuple[tuple[str, str], ...] = ()
    """Pairs of a name, which is `model` or a column of --by, and the value that it must have."""

    @property
    def of_slices(self) -> dict[str, str]:
        return {name: value for name, value in self.conditions if name != "model"}

    def select(self, rows: Sequence[Row], rule: str) -> list[Row]:
        """The rows in scope. To have none is an error, since the rule would then pass unseen."""
        conditions = self._with_model_as_spelt(rows)
        chosen = [
            row
            for row in rows
            if not (self.overall and row.slice)
            and all(value in _values(row, name) for name, value in conditions)
        ]
        if not chosen:
            why = self._why(rows, conditions)
            raise InputError(f"The rule {quoted(rule, 200)} matches nothing. {why}")
        return chosen

    def _with_model_as_spelt(self, rows: Sequence[Row]) -> list[tuple[str, str]]:
        """A model may be typed in any case. A slice may not, as North and north are two slices."""
        return [
            (name, known_spelling(value, _every_value(rows, name)) if name == "model" else value)
            for name, value in self.conditions
        ]

    def _why(self, rows: Sequence[Row], conditions: Sequence[tuple[str, str]]) -> str:
        for name, value in conditions:
            known = _every_value(rows, name)
            if not known:
                names = dict.fromkeys(["model", *(key for row in rows for key in row.slice or ())])
                return (
                    f"Nothing is sliced by {quoted(name)}.{suggestion(name, names)} A condition "
                    f"takes {listed(names)}, or a column that you add with {Flag('--by')}."
                )
            if value not in known:
                near = suggestion(value, known)
                return f"No {name} is {quoted(value)}.{near} Choose from {listed(known, 12)}."
        if self.overall:
            return "`overall` means all rows, so it goes with no condition on a slice."
        if any(self.of_slices.keys() <= (row.slice or {}).keys() for row in rows):
            return "No row meets all of its conditions at once."
        return (
            "No slice has all of those columns. Cross them: "
            f"{Flag('--by', ','.join(self.of_slices))}."
        )


def _values(row: Row, name: str) -> list[str]:
    """What a row has under a name. A column of --by may itself be called `model`."""
    in_slice = [row.slice[name] or EMPTY_SLICE] if row.slice and name in row.slice else []
    return in_slice + [row.model] * (name == "model")


def _every_value(rows: Sequence[Row], name: str) -> list[str]:
    return list(dict.fromkeys(value for row in rows for value in _values(row, name)))


def split_rules(text: str, names: Sequence[str] = ()) -> list[str]:
    """Commas part rules. After `where`, a comma does so only if another rule follows it.

    A comma in one of the metrics' `names` parts nothing.
    """
    rules: list[str] = []
    for piece in _split(text, re.compile(","), names):
        if rules and _WHERE.search(rules[-1]) and not _STARTS_A_RULE.match(piece):
            rules[-1] += f",{piece}"
        else:
            rules.append(piece)
    return [bare for rule in rules if (bare := rule.strip().rstrip(",").strip())]


def parse_scope(text: str, rule: str) -> Scope:
    """`text` is all that follows the rule's number."""
    if not text:
        return Scope()
    match = re.fullmatch(r"(?i)(overall)|(overall\s+)?where\s+(.+?)(\s+overall)?", text)
    if match is None:
        near = suggestion(text.split()[0], ("overall", "where"))
        raise InputError(
            f"The rule {quoted(rule, 200)} ends in {quoted(text)}.{near} After its number, a rule "
            "may have `overall`, or conditions such as `where region=north and model=new`."
        )
    conditions: dict[str, str] = {}
    for condition in _split(match[3], _BETWEEN_CONDITIONS) if match[3] else ():
        name, _, value = (part.strip() for part in condition.partition("="))
        if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
            value = value[1:-1]
        if not (name and value) or name in conditions:
            raise InputError(
                f"The rule {quoted(rule, 200)} has the condition {quoted(condition)}. Write each "
                f"as NAME=VALUE, each name once. Rows with no value are NAME={EMPTY_SLICE}."
            )
        conditions[name] = value
    return Scope(any(match.group(1, 2, 4)), tuple(conditions.items()))


def _split(text: str, separator: re.Pattern[str], names: Sequence[str] = ()) -> list[str]:
    """Split the text, but never inside a value that is in quotes, or one of the names."""
    masked = _QUOTED_VALUE.sub(lambda value: "_" * len(value[0]), text)
    for name in names:
        masked = masked.replace(name, "_" * len(name))
    cuts = [0, *(end for match in separator.finditer(masked) for end in match.span()), len(text)]
    return [text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]

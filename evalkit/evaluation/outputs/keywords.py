"""Messages are written with flags. To callers in Python, each flag is spelt as its keyword."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from evalkit.errors import InputError
from evalkit.evaluation.outputs.shown import Result

Returned = TypeVar("Returned")

_NUMBER_OR_QUOTED = r"-?[0-9]+(?:\.[0-9]+)?\b|'[^' ]*'"
_CHOICE = r"regression|binary|multiclass|ordinal|multilabel|ranking|none\b"
_LAST_WORD = r"(?!is )[\w./-]*\w(?=[.,`](?!\w)| if | for )"
_FLAG = re.compile(
    rf"(?<![\w'-])--(?P<name>[a-z]+(?:-[a-z]+)*)"
    rf"(?:[ =](?P<literal>{_NUMBER_OR_QUOTED})| (?P<word>{_CHOICE}|{_LAST_WORD}))?"
)
_TAKE_A_WORD = (
    *("by", "group", "model", "allow_import"),
    *(
        "blend",
        "calibrate",
        "method",
        "space",
        "scheduler",
        "scale",
        "unmatched",
        "ignore",
        "accept",
    ),
)
"""After another flag, a last word belongs to the sentence, as in 'Give --y-pred alone.'"""


def speaking_of_keywords(job: Callable[[], Returned], arguments: Mapping[str, Any]) -> Returned:
    """Run a job, and respell the flags of these arguments in its error or its notices."""
    try:
        result = job()
    except InputError as error:
        error.args = (with_keywords(error.cause, arguments),)
        raise
    if not isinstance(result, Result) or not result.notices:
        return result
    notices = [replace(n, message=with_keywords(n.message, arguments)) for n in result.notices]
    return replace(result, notices=tuple(notices))


def with_keywords(message: str, arguments: Mapping[str, Any]) -> str:
    """--drop-missing becomes drop_missing=True, and --task binary becomes task='binary'."""

    def keyword(found: re.Match[str]) -> str:
        name, word = found["name"].replace("-", "_"), found["word"]
        name = "metrics" if name == "metric" and name not in arguments else name
        after = message[found.end("name") : found.end()]
        if name not in arguments:
            return found[0]
        if isinstance(arguments[name], bool):
            return f"{name}=True{after}"
        if word and (name in _TAKE_A_WORD or re.fullmatch(_CHOICE, word)):
            return f"{name}={word!r}"
        return f"{name}={found['literal'] or after}"

    return _FLAG.sub(keyword, message)

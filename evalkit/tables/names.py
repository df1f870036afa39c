"""How headers are matched, and how files give their models names."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from evalkit import limits

BOM = "\ufeff"

_SUFFIXES = re.compile(
    r"(\.(csv|tsv|txt|parquet|pq|jsonl?|ndjson|np[yz]|arrows?|feather|ipc|xls[xm]|trec|run"
    r"|eval|gz|bz2|xz|zst|lz4|zip|tar|tgz))+$",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?:[^\s/\\_.\-]|(?<=\d)\.(?=\d))+")


def tidy(text: str) -> str:
    """Without outer spaces, and with accents and Hangul composed."""
    return unicodedata.normalize("NFC", text).strip()


@lru_cache(limits.COLUMNS)
def name_key(name: str) -> str:
    """What two spellings of one column name share."""
    return re.sub(r"[\s_\-]+", "_", tidy(name.lstrip(BOM)).casefold())


@lru_cache(limits.COLUMNS)
def is_unnamed(name: str) -> bool:
    """Whether a header is empty, or the stand-in that pandas, Dask or R writes for an index."""
    return bool(
        re.fullmatch(
            r"(unnamed:_\d+(\.\d+)?|_index_level_\d+_|_null_dask_index_|\.\.\.\d+)?", name_key(name)
        )
    )


@lru_cache(limits.COLUMNS)
def looks_like_id(name: str) -> bool:
    """`row_id`, `PassengerId`, and what pandas and R call an index that became a column."""
    index = re.fullmatch(r"(.*_)?(id|idx|index)|level_0|\.?row|x", name_key(name))
    return bool(index or re.search(r"[a-z]I[dD]$", name))


def path_words(path: str) -> list[str]:
    return _WORD.findall(_SUFFIXES.sub("", path))


def names_from_paths(paths: Sequence[str]) -> list[str]:
    """Each file's name less the words that all share at the start and at the end.

    The folders count only where two files have the same name.
    """
    stems = [_SUFFIXES.sub("", path) for path in paths]
    files = [Path(stem).name for stem in stems]
    if len(paths) == 1:
        return files
    if len({*files}) == len(files) and all(files):
        stems = files
    words = [list(_WORD.finditer(stem)) for stem in stems]

    def shared(position: int) -> bool:
        return len({found[position][0] for found in words}) == 1

    # Every name keeps at least one word.
    spare = min(map(len, words)) - 1
    start = end = 0
    while start < spare and shared(start):
        start += 1
    while start + end < spare and shared(-1 - end):
        end += 1
    names = [
        stem[found[start].start() : found[-1 - end].end()] if found else stem
        for stem, found in zip(stems, words, strict=True)
    ]
    if len(set(names)) == len(names):
        return names
    return [
        path if names.count(name) > 1 else name for path, name in zip(paths, names, strict=True)
    ]


def is_called_id(name: str) -> bool:
    """Whether a name is that of a real id. An index is none, because it may have been reset."""
    return looks_like_id(name) and name.casefold().endswith("id")

"""Options that mean the same everywhere, declared once for the commands and the API."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from evalkit import limits
from evalkit.errors import InputError, quoted, suggestion

Names = str | Sequence[str]
"""One name, several, or several in one comma-separated string."""

Label = str | int | float | bool


def option(default: Any, help: str, metavar: str | None = None, *flags: str) -> Any:
    """A field that is also a command-line option."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "flags": flags})


def each(given: Names | None) -> list[str]:
    """The values of a repeatable option."""
    if given is None:
        return []
    return [given] if isinstance(given, str | int | float) else list(given)


def split_names(given: Names | None) -> list[str]:
    """The values of a repeatable option that also takes commas."""
    parts = (part.strip() for value in each(given) for part in str(value).split(","))
    return [part for part in parts if part]


@dataclass(frozen=True)
class Columns:
    """Which column plays which part, and what its values mean."""

    y_true: Names | None = option(
        None, "Truth column (default: y_true). Several: multilabel indicators.", "COL"
    )
    y_pred: Names | None = option(
        None, "One model a column: names or a glob (default: y_pred).", "COLS"
    )
    proba: Names | None = option(None, "One model, with a column a class or label.", "COLS")
    truth: Any = option(None, "A file that holds the truth, joined on the id.", "FILE")
    id: str | None = option(None, "Row id (default: id, if there).", "COL")
    fold: str | None = option(None, "Fold column (default: fold or kfold, if there).", "COL")
    weight: str | None = option(None, "Row weights.", "COL")
    group: str | None = option(
        None, "Rows that belong together: never split, resampled whole.", "COL"
    )
    task: str | None = option(
        None, "regression, binary, multiclass, ordinal, multilabel or ranking.", "TASK"
    )
    positive: Label | None = option(None, "The positive class of a binary task.", "LABEL")
    labels: str | Sequence[Label] | None = option(None, "All classes, in order.", "A,B,C")


@dataclass(frozen=True)
class FileFormat:
    """What cannot be told from the file itself."""

    sep: str | None = option(None, "Field separator (default: found in the file).", "CHAR")
    decimal: str | None = option(None, "Decimal mark: a point or a comma.", "CHAR")
    encoding: str = option("utf-8", "Text encoding, such as cp949 or utf-16.", "NAME")
    na: Names | None = option(None, "Text that means missing; COL=TEXT for one column.", "TEXT")
    drop_missing: bool = option(False, "Leave out rows with a missing value, and count them.")


class ReadOptions(TypedDict, total=False):
    """The fields of `Columns` and `FileFormat`, as the API's keyword arguments."""

    y_true: Names | None
    y_pred: Names | None
    proba: Names | None
    truth: Any
    id: str | None
    fold: str | None
    weight: str | None
    group: str | None
    task: str | None
    positive: Label | None
    labels: str | Sequence[Label] | None
    sep: str | None
    decimal: str | None
    encoding: str
    na: Names | None
    drop_missing: bool


_NAMING = ("y_true", "y_pred", "proba", "id", "fold", "weight", "group")


def require_names(given: Any, argument: str) -> None:
    """scikit-learn's functions take a column's values where these take its name."""
    array_of_numbers = hasattr(given, "strides") and given.ndim and given.dtype.kind in "biuf"
    list_of_numbers = isinstance(given, list) and any(isinstance(x, float) for x in given)
    if array_of_numbers or list_of_numbers or hasattr(given, "iloc"):
        raise InputError(
            f"{argument} takes a column's name, not its values. Put them in the DataFrame, as with "
            f"frame.assign({argument}=values), and name that column."
        )


def slicings(by: Names | None) -> list[list[str]]:
    """Commas cross columns; repeating the option makes separate slicings."""
    require_names(by, "by")
    found = [list(dict.fromkeys(split_names(value))) for value in each(by)]
    if not all(found):
        raise InputError("--by needs a column's name.")
    return [names for at, names in enumerate(found) if names not in found[:at]]


def slice_columns(by: Names | None) -> list[str]:
    return list(dict.fromkeys(name for names in slicings(by) for name in names))


def read_options(keywords: ReadOptions) -> tuple[Columns, FileFormat]:
    """Sort the API's keyword arguments into their groups."""
    given: dict[str, Any] = dict(keywords)
    for name, value in given.items():
        if name not in ReadOptions.__annotations__:
            near = suggestion(name, {*ReadOptions.__annotations__, "metric", "metrics"} - {name})
            raise TypeError(f"There is no argument {quoted(name)}.{near}")
        if name in _NAMING:
            require_names(value, name)
    layout = {name: given.pop(name) for name in FileFormat.__annotations__ if name in given}
    return Columns(**given), FileFormat(**layout)


_SEED_HELP = "Seed of every random draw."


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")


@dataclass(frozen=True)
class Folding:
    """How a fitted step is judged on rows that it did not see."""

    folds: int | None = option(
        None, "Number of folds (default: the fold column, else 5). 0 skips cross-fitting.", "K"
    )
    seed: int = option(0, _SEED_HELP, "N")

    def __post_init__(self) -> None:
        _check_seed(self.seed)
        if self.folds and not 2 <= self.folds <= limits.FOLDS:
            raise InputError(
                f"--folds must be from 2 to {limits.FOLDS:,}, or 0 to skip cross-fitting; "
                f"it is {self.folds}."
            )


@dataclass(frozen=True)
class Uncertainty:
    """How intervals and tests are made."""

    level: float = option(0.95, "Confidence level.", "P")
    resamples: int = option(1000, "Bootstrap resamples.", "N")
    seed: int = option(0, _SEED_HELP, "N")

    def __post_init__(self) -> None:
        _check_seed(self.seed)
        if not 0.5 <= self.level < 1:
            raise InputError(f"--level is a fraction from 0.5 to below 1, not {self.level}.")
        if not 20 <= self.resamples <= limits.RESAMPLES:
            raise InputError(
                f"--resamples must be from 20 to {limits.RESAMPLES:,}, not {self.resamples:,}."
            )

"""How an option is declared, and the groups of options that several commands take.

An option is a dataclass field: `name: Annotated[type, Option(...)] = default`. That one line
makes both the command's flag and the function's keyword.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from inspect import get_annotations
from os import PathLike
from typing import Annotated, Any, NamedTuple, Protocol, TypeVar, get_args

from evalkit import limits
from evalkit.errors import InputError
from evalkit.flags import Flag

Names = str | Sequence[str]
"""One name, several, or several in one comma-separated string."""

MetricNames = str | Callable[..., Any] | Sequence[str | Callable[..., Any]]
"""As `Names`, but a function `f(y_true, y_pred)` may stand in for any name."""

Label = str | int | float | bool
Labels = str | Sequence[Label]

Amounts = Names | Mapping[str, float]
Where = Names | Mapping[str, Any]
"""Conditions as text, or each column with its one value or several."""
Rates = float | str | Mapping[str, float]


class ArrayLike(Protocol):
    """Such as a NumPy array, a Series or a DataFrame."""

    def __array__(self) -> Any: ...


class ArrowStream(Protocol):
    """Such as a Polars frame, an Arrow table or a DuckDB relation."""

    def __arrow_c_stream__(self) -> Any: ...


Costs = Names | Mapping[str, float | str | ArrayLike | Sequence[float]]
OneTable = str | PathLike[str] | ArrayLike | ArrowStream
Tables = OneTable | Sequence[Any] | Mapping[str, Any]


Group = TypeVar("Group")

# These panels of `--help` gather options from several classes.
GATES, DECISIONS, ROWS = "Gates", "Decisions", "Rows, weights and groups"


@dataclass(frozen=True)
class Option:
    """What an option means, and how the command line spells it."""

    help: str
    placeholder: str | None = None
    flags: str = ""
    """Separated by spaces. Left out, the flag is the field's name."""
    repeatable: bool = False
    """An option of type `Names` is so without saying it."""
    python_only: bool = False
    python_help: str = ""
    """For the function's docstring, where `help` is true of the command line alone."""
    argument: bool = False
    """The command line needs it, by position, although Python has a default."""
    panel: str | None = None
    """Where `--help` lists it. Left out, that is the `PANEL` of the class that declares it."""


class Declared(NamedTuple):
    name: str
    type: Any
    option: Option
    default: Any
    panel: str | None
    """None for a command's own options, which `--help` lists first."""

    @property
    def flags(self) -> list[str]:
        return self.option.flags.split() or [f"--{self.name.replace('_', '-')}"]

    @property
    def key(self) -> str:
        """The long option without its dashes, as in a config file."""
        return self.flags[0].removeprefix("--")


@cache
def declared(options: type) -> Sequence[Declared]:
    """Every option of a dataclass, its inherited ones too."""
    found = []
    for field in fields(options):
        owner = next(base for base in options.__mro__ if field.name in get_annotations(base))
        kind, option = get_args(field.type)
        panel = option.panel or vars(owner).get("PANEL")
        found.append(Declared(field.name, kind, option, field.default, panel))
    return tuple(found)


def part(options: object, group: Callable[..., Group]) -> Group:
    """Copy one group out of a command's options, and check its values.

    The copy holds none of the user's tables, so it is cheap to keep or to send to a worker.
    """
    return group(**{entry.name: getattr(options, entry.name) for entry in declared(group)})


def check_groups(options: object, *groups: Callable[..., object]) -> None:
    """Refuse bad values in these groups of options now, before any slow reading or training."""
    for group in groups:
        part(options, group)


def each(given: Names | None) -> list[str]:
    """The values of a repeatable option."""
    if given is None:
        return []
    return [given] if isinstance(given, str | int | float) else list(given)


def split_names(given: Names | None, whole: Iterable[str] = ()) -> list[str]:
    """The values of a repeatable option that also takes commas. No name in `whole` is split."""
    if given is None:
        return []
    kept = "".join(f"{re.escape(name)}|" for name in whole if "," in name)
    texts = map(str, each(given))
    split = (
        re.findall(f"(?i)(?:{kept}[^,])+", text) if kept else text.split(",") for text in texts
    )
    return [bare for parts in split for part in parts if (bare := part.strip())]


Scale = Annotated[
    str | None,
    Option("What the scores are: probability, percent, logit or raw.", "KIND", panel="Columns"),
]


@dataclass(frozen=True, kw_only=True, eq=False)
class Columns:
    """Which column plays which part, and what its values mean."""

    PANEL = "Columns"

    y_true: Annotated[
        Names | None,
        Option("Truth column (default: y_true). Several: labels or targets.", "COL"),
    ] = None
    y_pred: Annotated[
        Names | None, Option("One model a column: names or a glob (default: y_pred).", "COLS")
    ] = None
    proba: Annotated[Names | None, Option("One model, with a column a class or label.", "COLS")] = (
        None
    )
    quantiles: Annotated[
        Names | Mapping[float, str] | None,
        Option("One model's quantiles, as in 0.1=low,0.9=high.", "LEVEL=COL"),
    ] = None
    truth: Annotated[
        OneTable | None,
        Option(
            "A file that holds the truth, joined on the id.",
            "FILE",
            python_help="A file or a frame that holds the truth, joined on the id.",
        ),
    ] = None
    id: Annotated[Names | None, Option("Row id, of one column or more (default: id).", "COLS")] = (
        None
    )
    model: Annotated[str | None, Option("Names each row's model, if they are stacked.", "COL")] = (
        None
    )
    fold: Annotated[
        str | None, Option("Fold column (default: fold or kfold, if there).", "COL", panel=ROWS)
    ] = None
    weight: Annotated[str | None, Option("Row weights.", "COL", panel=ROWS)] = None
    group: Annotated[
        str | None,
        Option("Rows that belong together: never split, resampled whole.", "COL", panel=ROWS),
    ] = None
    per: Annotated[
        str | None,
        Option("Work out each metric within these groups, then take the mean.", "COL", panel=ROWS),
    ] = None
    strata: Annotated[
        str | None,
        Option("As --per, for fixed groups: intervals draw rows within each.", "COL", panel=ROWS),
    ] = None
    time: Annotated[
        str | None,
        Option(
            "Dates or eras: folds learn from earlier ones; intervals draw whole ones.",
            "COL",
            panel=ROWS,
        ),
    ] = None
    series: Annotated[
        str | None,
        Option("Names each forecast's series (default: unique_id or item_id).", "COL", panel=ROWS),
    ] = None
    history: Annotated[
        OneTable | None,
        Option(
            "The series' earlier values, which give mase and rmsse their scale.",
            "FILE",
            python_help="A file or a frame of the series' earlier values, for mase and rmsse.",
            panel=ROWS,
        ),
    ] = None
    task: Annotated[
        str | None,
        Option("regression, binary, multiclass, ordinal, multilabel or ranking.", "TASK"),
    ] = None
    positive: Annotated[Label | None, Option("The positive class of a binary task.", "LABEL")] = (
        None
    )
    labels: Annotated[Labels | None, Option("All classes, in order.", "A,B,C")] = None
    scale: Scale = None

    def __post_init__(self) -> None:
        if self.per is not None and self.strata is not None:
            raise InputError(
                f"{Flag('--per')} and {Flag('--strata')} both take a mean over groups, so give "
                "one: the first if the groups are a sample of many, the second if they are fixed."
            )
        if self.time is not None and self.fold is not None:
            raise InputError(
                f"{Flag('--time')} makes its own folds, so it takes no {Flag('--fold')}. Leave "
                "out one of them. If the folds are numbered in order of time, name that column "
                f"with {Flag('--time')}."
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class Values:
    """Marks or scores that each example has already, in place of a truth and predictions."""

    PANEL = "Values for each example"

    value: Annotated[
        Names | None,
        Option("Marks or scores with no truth: each column's mean is a metric.", "COLS"),
    ] = None
    lower: Annotated[
        Names | None, Option("Values that are better lower, as a loss or a latency is.", "COLS")
    ] = None


@dataclass(frozen=True, kw_only=True, eq=False)
class FileFormat:
    """What cannot be told from the file itself."""

    PANEL = "File format"

    sep: Annotated[str | None, Option("Field separator (default: found in the file).", "CHAR")] = (
        None
    )
    decimal: Annotated[str | None, Option("Decimal mark: a point or a comma.", "CHAR")] = None
    encoding: Annotated[str, Option("Text encoding, such as cp949 or utf-16.", "NAME")] = "utf-8"
    na: Annotated[
        Names | None, Option("Text that means missing; COL=TEXT for one column.", "TEXT")
    ] = None
    drop_missing: Annotated[
        bool, Option("Leave out rows with a missing value, and count them.")
    ] = False
    sheet: Annotated[
        str | None, Option("The sheet of a workbook (default: the one with data).", "NAME")
    ] = None
    where: Annotated[
        Where | None,
        Option(
            "Use only these rows: COL=A,B or 'COL!=A'. Repeatable.",
            "COL=A,B",
            python_help="Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.",
            repeatable=True,
            panel=ROWS,
        ),
    ] = None
    unmatched: Annotated[
        str,
        Option(
            "Ids that a file lacks: refuse, drop, or negative for the truth.", "HOW", panel=ROWS
        ),
    ] = "refuse"
    ignore: Annotated[
        Names | None,
        Option("Read as if these columns were absent: names or a glob.", "COLS", panel="Columns"),
    ] = None
    accept: Annotated[
        Names | None, Option("These doubts were checked, and the file is right.", "CODES")
    ] = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Audit:
    """What lets someone else repeat a run."""

    PANEL = "Repeatable runs"

    provenance: Annotated[
        bool, Option("Add the version, the options and each input's SHA-256 to reports.")
    ] = False


def slicings(by: Names | None) -> list[list[str]]:
    """Commas cross columns; repeating the option makes separate slicings."""
    found = [list(dict.fromkeys(split_names(value))) for value in each(by)]
    if not all(found):
        raise InputError(f"{Flag('--by')} needs a column's name.")
    return [names for at, names in enumerate(found) if names not in found[:at]]


def slice_columns(by: Names | None) -> list[str]:
    return list(dict.fromkeys(name for names in slicings(by) for name in names))


Seed = Annotated[int, Option("Seed of every random draw.", "N")]


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"{Flag('--seed')} must be from 0 to {2**32 - 1}, not {seed}.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Folding:
    """How a fitted step is judged on rows that it did not see."""

    PANEL = "Folds"

    folds: Annotated[
        int | None,
        Option("Number of folds (default: the fold column, else 5). 0 skips cross-fitting.", "K"),
    ] = None
    gap: Annotated[
        int, Option("With --time, leave the last N times before each fold out of its fit.", "N")
    ] = 0
    seed: Seed = 0

    def __post_init__(self) -> None:
        _check_seed(self.seed)
        if self.gap < 0:
            raise InputError(f"{Flag('--gap')} is a number of times, 0 or more, not {self.gap}.")
        if self.folds and not 2 <= self.folds <= limits.FOLDS:
            raise InputError(
                f"{Flag('--folds')} must be from 2 to {limits.FOLDS:,}, or 0 to skip "
                f"cross-fitting; it is {self.folds}."
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class Covering:
    """The conformal step that may end a recipe."""

    PANEL = "Intervals and sets"

    coverage: Annotated[
        float | None,
        Option("Give each row an interval or a set that holds the truth this often.", "P"),
    ] = None
    per_class: Annotated[bool, Option("Hold the coverage for each class.")] = False
    one_bound: Annotated[
        bool, Option("Keep one bound for all rows and classes, even if some fall short.")
    ] = False

    def __post_init__(self) -> None:
        if self.coverage is not None and not 0 < self.coverage < 1:
            raise InputError(
                f"{Flag('--coverage')} must be between 0 and 1, such as 0.9; it is {self.coverage}."
            )
        if self.per_class and self.coverage is None:
            raise InputError(
                f"{Flag('--per-class')} needs {Flag('--coverage')}, such as "
                f"{Flag('--coverage', '0.9')}."
            )
        if self.one_bound and (self.per_class or self.coverage is None):
            raise InputError(
                f"{Flag('--one-bound')} needs {Flag('--coverage')}, and cannot go with "
                f"{Flag('--per-class')}."
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class Uncertainty:
    """How intervals and tests are made."""

    PANEL = "Uncertainty"

    level: Annotated[float, Option("Confidence level.", "P")] = 0.95
    resamples: Annotated[int, Option("Bootstrap resamples.", "N")] = 1000
    seed: Seed = 0

    def __post_init__(self) -> None:
        _check_seed(self.seed)
        if not 0.5 <= self.level < 1:
            raise InputError(
                f"{Flag('--level')} is a fraction from 0.5 to below 1, not {self.level}."
            )
        if not 20 <= self.resamples <= limits.RESAMPLES:
            raise InputError(
                f"{Flag('--resamples')} must be from 20 to {limits.RESAMPLES:,}, not "
                f"{self.resamples:,}."
            )

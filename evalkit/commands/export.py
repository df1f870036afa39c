"""Write a recipe as a SQL query that gives what `apply` gives."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

from evalkit.choices import one_of
from evalkit.commands.frames import class_column_names, label_values, output_array, region_columns
from evalkit.commands.public import takes
from evalkit.commands.recipe import Recipe
from evalkit.commands.recipe_options import ExportOptions
from evalkit.errors import InputError, listed, quoted, require_extra, suggestion
from evalkit.files import protect
from evalkit.flags import Flag
from evalkit.options import each, split_names
from evalkit.predictions import MULTILABEL, Array, Output, Predictions
from evalkit.sql.inputs import TableRow
from evalkit.steps import terms
from evalkit.steps.conformal import Conformal
from evalkit.steps.conformal.sets import ClassSet
from evalkit.steps.terms import Term
from evalkit.tables.source import only_match

if TYPE_CHECKING:
    from evalkit.sql.dialects import Dialect


@takes(ExportOptions)
def export(options: ExportOptions) -> str:
    """One SELECT that runs a recipe's steps on a table, with the columns and values of `apply`.

    A row with a missing or impossible input gets NULL. Needs the extra `sql`. Raises InputError on
    bad input.

    Example:
        >>> import evalkit
        >>> fit = evalkit.threshold(y_true=["no", "yes"] * 25, y_pred=[0.1, 0.3] * 25)
        >>> evalkit.export(fit.recipe, dialect="postgres", table="live").split()[0]
        'WITH'
    """
    return query_and_columns(options)[0]


def query_and_columns(options: ExportOptions) -> tuple[str, list[str]]:
    """The query, and the columns that its table must have."""
    require_extra("sql", "Writing a recipe as SQL", "sqlglot")
    from evalkit.sql.dialects import DIALECTS
    from evalkit.sql.query import select

    if not (options.dialect and options.table):
        raise InputError(
            f"Name the database with {Flag('--dialect')} ({', '.join(DIALECTS)}), and the table "
            f"of predictions with {Flag('--table')}."
        )
    name = "postgres" if options.dialect.lower() == "postgresql" else options.dialect
    dialect = DIALECTS[one_of(name, DIALECTS, "--dialect")]
    given = only_match(options.recipe, "The recipe")
    recipe = given if isinstance(given, Recipe) else Recipe.load(given)
    for path in recipe._files:
        protect(path)

    expects, renamed = recipe._expects, _renamed(options.column)
    row = TableRow(expects, lambda name: renamed.get(name) or dialect.usual_column(name))
    keys = [*each(expects.id), *expects.forecast_columns, *each(expects.series)]
    keys = keys if options.id is None else split_names(options.id, keys)
    kept = {name: row.column(name) for name in keys}
    answers = _answers(recipe, row, kept.keys(), options.scores)
    _check_columns(row.columns, renamed, dialect)
    is_good = terms.joined("and", row.checks)
    columns = [*kept.items(), *((n, Term("case", is_good, x.item(), None)) for n, x in answers)]
    names = [dialect.output_name(name) for name, _ in columns]
    if twice := {name for name in names if names.count(name) > 1}:
        raise InputError(f"The query would have a second column {listed(twice)}. Rename it.")
    named = {name: term for name, (_, term) in zip(names, columns, strict=True)}
    return select(named, options.table, dialect), [*row.columns.values()]


def _renamed(given: Any) -> dict[str, str]:
    if isinstance(given, dict):
        return given
    pairs = {text: text.rpartition("=")[::2] for text in map(str, each(given))}
    if wrong := [text for text, pair in pairs.items() if not all(pair)]:
        raise InputError(f"{Flag('--column')} takes NAME=COLUMN, not {quoted(wrong[0])}.")
    return dict(pairs.values())


def _check_columns(read: dict[str, str], renamed: Iterable[str], dialect: "Dialect") -> None:
    for name in renamed:
        if name not in read:
            raise InputError(
                f"{Flag('--column')} names {quoted(name)}, which the query does not read."
                f"{suggestion(name, read)} It reads {listed(read)}."
            )
    seen: dict[object, str] = {}
    for name, column in read.items():
        if (other := seen.setdefault(dialect.name_key(column), name)) != name:
            raise InputError(
                f"In {dialect.name}, {quoted(other)} and {quoted(name)} would be one column. Say "
                f"which column holds each with {Flag('--column', 'NAME=COLUMN')}."
            )


def _answers(
    recipe: Recipe, row: TableRow, keys: Collection[str], scores: bool
) -> list[tuple[str, Array]]:
    """The columns that `apply` writes after the id."""
    last = recipe._steps[-1] if recipe._steps else None
    data = row.predictions(last.known_series if isinstance(last, Conformal) else ())
    for step in recipe._steps:
        data = data.only(step.expression(data))
    output = data.output
    if output.decisions is not None and data.task != MULTILABEL:
        values = terms.chosen(output.decisions, label_values(data.labels).tolist())
    else:
        values = output_array(data, recipe._expects.positive, output)
    if values.ndim == 2:
        columns = [*zip(class_column_names(data, keys), values.T, strict=True)]
    else:
        no_forecast = output.quantiles and output.region is None and not row.has_point()
        columns = [] if no_forecast else [("y_pred", values)]
    if scores:
        columns += _scores(data, output)
    if any(isinstance(step, ClassSet) for step in recipe._steps):
        return [*columns, ("set", _set_text(output.region, data.labels))]
    return [*columns, *region_columns(data, output).items()]


def _scores(data: Predictions, output: Output) -> list[tuple[str, Array]]:
    """The score that was cut, that of the class that was chosen, or one for each label."""
    scores = output.scores
    if output.decisions is None:
        raise InputError(
            f"This recipe makes no decisions: it writes its scores without {Flag('--scores')}."
        )
    if data.task == MULTILABEL:
        return [(f"score_{label}", scores[:, at]) for at, label in enumerate(data.labels)]
    return [("score", scores if scores.ndim == 1 else terms.chosen(output.decisions, scores[0]))]


def _set_text(members: Array, labels: tuple[str, ...]) -> Array:
    """Text such as "a c", or a JSON list if any class name has a space."""

    def listing(separator: str, spelt: Callable[[str], str]) -> Term:
        pairs = zip(members[0], labels, strict=True)
        parts = (Term("case", test, separator + spelt(label), "") for test, label in pairs)
        return Term("substr", terms.joined("||", parts), len(separator) + 1)

    if all(label.split() == [label] for label in labels):
        return terms.row(listing(" ", str))
    inner = listing(", ", lambda label: json.dumps(label, ensure_ascii=False))
    return terms.row(terms.joined("||", ["[", inner, "]"]))

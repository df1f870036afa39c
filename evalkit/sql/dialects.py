"""What each database needs beyond SQLGlot's spelling: its names, its limits and its arithmetic."""

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sqlglot import exp

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.steps.terms import Term

Node = Any
"""A node of SQLGlot's tree, whose base class differs from release to release."""

_OPERATORS: dict[str, tuple[Any, int]] = {
    "and": (exp.And, 0),
    "=": (exp.EQ, 1),
    ">": (exp.GT, 1),
    ">=": (exp.GTE, 1),
    "||": (exp.DPipe, 2),
    "+": (exp.Add, 2),
    "-": (exp.Sub, 2),
    "*": (exp.Mul, 3),
    "/": (exp.Div, 3),
}
"""Each operator's node, and how tightly it binds."""
_BINDING = dict(_OPERATORS.values())
_NAME_PART = r'"(?:[^"]|"")+"|`[^`]+`|[^.]+'
_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
SOURCE = "source"
"""The alias of the user's table. SQLite would take a missing column without one for a text."""


class Dialect:
    name: ClassVar[str]
    most_columns: ClassVar[int] = 10_000
    functions: ClassVar[dict[str, str]] = {}
    exact_literals: ClassVar[bool] = False
    """Whether even 1e0 is a decimal, which turns into a double only when it meets one."""
    forbidden: ClassVar[tuple[str, ...]] = ("\0",)

    def fenced(self, select: Node) -> Node:
        """Keep the planner from copying a stage's expressions into each of their uses."""
        return select

    def unquoted(self, name: str) -> str:
        """The name that a plain word means."""
        return name

    def usual_column(self, name: str) -> str:
        """What a file's column is called once the file is loaded."""
        return name

    def output_name(self, name: str) -> str:
        return name

    def name_key(self, name: str) -> object:
        """What two names share if they mean one column."""
        return name.encode().lower()

    def identifier(self, name: str) -> Node:
        return exp.to_identifier(self._checked(name), quoted=True)

    def _checked(self, text: str) -> str:
        for part in self.forbidden:
            if part in text:
                raise InputError(
                    f"A query for {self.name} cannot hold {quoted(text)}, because of its "
                    f"{quoted(part)}. Rename it, and fit the recipe again."
                )
        return text

    def table_parts(self, name: str) -> list[str]:
        """Dots separate the catalog, schema and table, except within quotes."""
        parts = re.findall(_NAME_PART, name)
        if ".".join(parts) != name or not 1 <= len(parts) <= 3:
            raise InputError(
                f"{Flag('--table')} takes TABLE, SCHEMA.TABLE or CATALOG.SCHEMA.TABLE, not "
                f"{quoted(name)}. Put double quotes around a name that has a dot of its own."
            )
        return [each for part in parts for each in self._table_part(part)]

    def _table_part(self, part: str) -> list[str]:
        if len(part) > 2 and part[0] == part[-1] in '"`':
            return [part[1:-1].replace(part[0] * 2, part[0])]
        return [self.unquoted(part) if _PLAIN_NAME.fullmatch(part) else part]

    def constant(self, value: Any, alone: bool) -> Node:
        """A float is `alone` if no double in the same operation would settle its type."""
        if isinstance(value, str):
            return exp.Literal.string(self._checked(value))
        if not isinstance(value, float):
            return exp.convert(value)
        digits = repr(abs(float(value)))
        if not self.exact_literals:
            digits += "e0" * ("e" not in digits)
        number = exp.Literal.number(digits)
        signed = exp.Neg(this=number) if value < 0 else number
        return _cast(signed, "double") if alone and self.exact_literals else signed

    def number(self, column: Node) -> Node:
        return _cast(column, "double")

    def operation(self, term: Term, operands: Sequence[Node]) -> Node:
        """The term's own operation, on its operands as they are already spelt."""
        name, first = term.operation, operands[0]
        if name in _OPERATORS:
            return _binary(name, *operands)
        if name == "column":
            return exp.Column(
                this=self.identifier(term.operands[0]), table=exp.to_identifier(SOURCE)
            )
        if name == "case":
            pairs = zip(operands[:-1:2], operands[1::2], strict=True)
            choices = [exp.If(this=test, true=value) for test, value in pairs]
            otherwise = None if isinstance(operands[-1], exp.Null) else operands[-1]
            return exp.Case(ifs=choices, default=otherwise)
        forms: dict[str, Callable[[], Node]] = {
            "number": lambda: self.number(first),
            "text": lambda: _cast(first, "text"),
            "in": lambda: exp.In(this=first, expressions=operands[1:]),
            "between": lambda: exp.Between(this=first, low=operands[1], high=operands[2]),
        }
        return forms[name]() if name in forms else self.call(name, *operands)

    def call(self, function: str, *operands: Node) -> Node:
        name = self.functions.get(function, function).upper()
        return exp.Anonymous(this=name, expressions=list(operands))


def _cast(value: Node, to: str) -> Node:
    return exp.Cast(this=value, to=exp.DataType.build(to))


def _binary(operator: str, left: Node, right: Node) -> Node:
    """Floats do not associate, so parentheses keep the order of the operations."""
    kind, binding = _OPERATORS[operator]
    if _BINDING.get(type(left), binding) < binding:
        left = exp.Paren(this=left)
    if _BINDING.get(type(right), binding + 1) <= binding:
        right = exp.Paren(this=right)
    return kind(this=left, expression=right, **({"typed": True} if operator == "/" else {}))


class DuckDB(Dialect):
    name = "duckdb"


class SQLite(Dialect):
    name = "sqlite"
    most_columns = 2000
    functions: ClassVar = {"greatest": "max", "least": "min"}

    def fenced(self, select: Node) -> Node:
        return select.limit(-1, copy=False).offset(0, copy=False)

    def number(self, column: Node) -> Node:
        """A cast alone would turn an empty text or a word into 0."""
        number = _cast(column, "double")
        is_number = _binary("=", number.copy(), column.copy())
        return exp.Case(ifs=[exp.If(this=is_number, true=number)])


class PostgreSQL(Dialect):
    """It raises an error where others round to 0, so what is faint is rounded to 0 beforehand."""

    name = "postgres"
    most_columns = 1600
    exact_literals = True

    def fenced(self, select: Node) -> Node:
        return select.offset(0, copy=False)

    def unquoted(self, name: str) -> str:
        return name.lower()

    def name_key(self, name: str) -> object:
        return name.encode()[:63]

    def number(self, column: Node) -> Node:
        return self._flushed(super().number(column), 1e-270)

    def operation(self, term: Term, operands: Sequence[Node]) -> Node:
        if term.operation == "exp":
            held = self.call("greatest", operands[0], self.constant(-700.0, alone=False))
            return self._flushed(self.call("exp", held), 1e-270)
        if term.operation == "power" and (exponent := term.operands[1]) > 1:
            least = self.constant(1e-300 ** (1 / exponent), alone=False)
            held = self.call("greatest", operands[0], least)
            return self._flushed(self.call("power", held, operands[1]), 1e-270)
        factors = term.operands
        if term.operation == "*" and all(isinstance(x, Term) or abs(x) < 1e-15 for x in factors):
            operands = [self._flushed(operand, 1e-130) for operand in operands]
        return super().operation(term, operands)

    def _flushed(self, value: Node, faint: float) -> Node:
        """Adding and taking away `faint` changes only values within 16 digits of it, or under."""
        raised = _binary("+", value, self.constant(faint, alone=False))
        return _binary("-", raised, self.constant(faint, alone=False))


class BigQuery(Dialect):
    name = "bigquery"

    def usual_column(self, name: str) -> str:
        """These characters are not allowed in a column's name, even in quotes."""
        return re.sub(r'[!"$()*,./;?@\[\\\]^`{}~\x00-\x1f]', "_", name)

    output_name = usual_column

    def _table_part(self, part: str) -> list[str]:
        """One pair of backticks may hold the whole path."""
        (path,) = super()._table_part(part)
        return path.split(".")

    def identifier(self, name: str) -> Node:
        if re.search(r"[`\\\n\r]", name):
            raise InputError(f"BigQuery has no table or column with a name like {quoted(name)}.")
        return super().identifier(name)


class Snowflake(Dialect):
    name = "snowflake"
    exact_literals = True

    def unquoted(self, name: str) -> str:
        return name.upper()

    def usual_column(self, name: str) -> str:
        return name.upper() if _PLAIN_NAME.fullmatch(name) else name

    def name_key(self, name: str) -> object:
        return name


class Spark(Dialect):
    name = "spark"
    # Spark puts its settings in the place of ${name}, even inside quotes.
    forbidden = ("\0", "${")


DIALECTS = {each.name: each() for each in (DuckDB, PostgreSQL, SQLite, BigQuery, Snowflake, Spark)}

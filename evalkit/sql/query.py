"""Write terms as one SELECT, in which whatever is used twice is a column of an earlier stage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sqlglot import exp

from evalkit.errors import InputError
from evalkit.sql.dialects import SOURCE, Dialect, Node
from evalkit.steps.terms import Term

_DEEPEST = 8.0
"""How deep an expression may nest. SQLite's parser has room for about a dozen levels."""
_CHAINS = ("+", "and", "||")
_LINK_DEPTH = 0.125
"""A chain such as a + b + c needs no parentheses, but a parser's tree still grows with it."""
_LARGEST_INLINED = 2000
"""Up to this many operations, a planner may merge the stages, and so use an index on the id."""
_MOST_OPERATIONS = 500_000
_WAY_OUT = "Fit a smaller recipe, such as one with fewer members, or run it with `evalkit apply`."


def select(columns: Mapping[str, Term], table: str, dialect: Dialect) -> str:
    """A query of the table with these columns."""
    parts = dialect.table_parts(table)
    source = exp.Table(
        **dict(zip(("this", "db", "catalog"), map(dialect.identifier, parts[::-1]), strict=False)),
        alias=exp.TableAlias(this=exp.to_identifier(SOURCE)),
    )
    prefix = "part" if parts[-1].lower().startswith("stage") else "stage"
    plan, stages = _Plan(columns.values(), dialect), []
    for number, selected in enumerate(plan.stages(), 1):
        stage = exp.Select(expressions=selected).from_(source, copy=False)
        name = exp.to_identifier(f"{prefix}_{number}")
        stage = dialect.fenced(stage) if plan.inlined_size > _LARGEST_INLINED else stage
        stages.append(f"{name.name} AS (\n{_written(stage, dialect, '  ')}\n)")
        source = exp.Table(this=name)
    outputs = [
        exp.Alias(this=plan.reference(term), alias=dialect.identifier(name))
        for name, term in columns.items()
    ]
    last = exp.Select(expressions=outputs).from_(source, copy=False)
    return "WITH " + ", ".join(stages) + f"\n{_written(last, dialect, '')}\n"


def _written(query: Node, dialect: Dialect, indent: str) -> str:
    """A line for each new column. SQLGlot's own layout would rewrite line breaks within names."""
    lines: list[str] = []
    carried = False
    for column in query.expressions:
        text, bare = column.sql(dialect.name, copy=False), isinstance(column, exp.Column)
        if carried and bare and len(lines[-1]) < 90:
            lines[-1] += f", {text}"
        else:
            lines.append(text)
        carried = bare
    query.set("expressions", [])
    rest = query.sql(dialect.name, copy=False).removeprefix("SELECT ")
    return f"{indent}SELECT\n" + ",\n".join(f"{indent}  {x}" for x in lines) + f"\n{indent}{rest}"


class _Plan:
    """Which terms get a column, in which stage, and up to which stage they are needed."""

    def __init__(self, outputs: Iterable[Term], dialect: Dialect) -> None:
        outputs = list(outputs)
        terms = _needed_first(outputs)
        uses = Counter([*outputs, *(part for term in terms for part in _parts(term))])
        self._dialect = dialect
        self._made_in: dict[Term, int] = {}
        # For each term, the columns that its expression reads, and how deep and large it is.
        reads: dict[Term, list[Term]] = {}
        depth: dict[Term, float] = {}
        size: dict[Term, int] = {}
        for term in terms:
            inner = [part for part in _parts(term) if part not in self._made_in]
            reads[term] = [part for part in _parts(term) if part in self._made_in]
            reads[term] += [column for part in inner for column in reads[part]]
            depth[term] = max((depth[part] + _nesting(term, part) for part in inner), default=0)
            size[term] = min(1 + sum(size[part] for part in _parts(term)), _MOST_OPERATIONS)
            if _reads_table(term) or uses[term] > 1 or depth[term] >= _DEEPEST:
                self._made_in[term] = 1 + max(
                    map(self._made_in.__getitem__, reads[term]), default=0
                )
        self._count = max(self._made_in.values())
        self._needed_in = {
            column: self._count + 1
            for term in outputs
            for column in ([term] if term in self._made_in else reads[term])
        }
        for term, stage in self._made_in.items():
            for column in reads[term]:
                self._needed_in[column] = max(self._needed_in.get(column, 0), stage)
        by_stage = sorted(self._made_in, key=self._made_in.__getitem__)
        self._names = {term: f"v{number}" for number, term in enumerate(by_stage, 1)}
        self.inlined_size = sum(size[term] for term in outputs)

    def stages(self) -> Iterator[list[Node]]:
        """Each stage's columns: those that it passes on, and then its own."""
        made: defaultdict[int, list[Term]] = defaultdict(list)
        for term, stage in self._made_in.items():
            made[stage].append(term)
        live: list[Term] = []
        for stage in range(1, self._count + 1):
            live = [term for term in live if self._needed_in[term] > stage]
            if (width := len(live) + len(made[stage])) > self._dialect.most_columns:
                raise InputError(
                    f"This recipe needs {width:,} columns at once, and a query for "
                    f"{self._dialect.name} may have {self._dialect.most_columns:,}. {_WAY_OUT}"
                )
            new = [exp.alias_(self._spelt(t), self._names[t], copy=False) for t in made[stage]]
            yield [*map(self.reference, live), *new]
            live += made[stage]

    def reference(self, term: Term) -> Node:
        if name := self._names.get(term):
            return exp.Column(this=exp.Identifier(this=name))
        return self._spelt(term)

    def _spelt(self, term: Term) -> Node:
        alone = term.operation == "case" or not _parts(term)
        operands = [
            self.reference(each) if isinstance(each, Term) else self._dialect.constant(each, alone)
            for each in term.operands
        ]
        return self._dialect.operation(term, operands)


def _parts(term: Term) -> list[Term]:
    """What a term needs from earlier stages. A column and its cast belong to the first."""
    return [] if _reads_table(term) else [x for x in term.operands if isinstance(x, Term)]


def _reads_table(term: Term) -> bool:
    return term.operation in ("column", "number", "text")


def _nesting(term: Term, part: Any) -> float:
    is_link = term.operation == part.operation in _CHAINS and part is term.operands[0]
    return _LINK_DEPTH if is_link else 1


def _needed_first(outputs: list[Term]) -> list[Term]:
    """Every term once, after all that it needs. A long sum is too deep for recursion."""
    done: dict[Term, None] = {}
    waiting = outputs[::-1]
    while waiting:
        if needed := [part for part in _parts(waiting[-1]) if part not in done]:
            waiting += needed[::-1]
        else:
            done[waiting.pop()] = None
        if len(done) > _MOST_OPERATIONS:
            raise InputError(
                f"This recipe takes over {_MOST_OPERATIONS:,} operations a row, which is too many "
                f"for a query. {_WAY_OUT}"
            )
    return list(done)

"""A table's row as terms, read as `apply` reads a file's."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions, Quantiles, Series
from evalkit.reading.convert.outputs import BFLOAT16_ERROR
from evalkit.steps import terms
from evalkit.steps.recipe import Expectations, InputColumns
from evalkit.steps.terms import Term
from evalkit.tables.labels import label_key
from evalkit.tables.profile import OVERSHOOT


class TableRow:
    """A query cannot refuse a file, so it notes in `checks` what a row must meet to be answered."""

    def __init__(self, expects: Expectations, column_of: Callable[[str], str]) -> None:
        self._expects, self._column_of = expects, column_of
        self._numbers: dict[tuple[str, float, float], Term] = {}
        self._sources = _sources(expects)
        self.checks: list[Any] = []
        self.columns: dict[str, str] = {}
        """The table's column for each name that was read."""

    def column(self, name: str) -> Term:
        return Term("column", self.columns.setdefault(name, self._column_of(name)))

    def has_point(self) -> bool:
        """Whether some model gives more than quantiles with no median."""
        sources = (source for source, _ in self._sources.values())
        return 0.5 in self._expects.levels or any(s.column or s.by_class for s in sources)

    def predictions(self, known_series: Collection[str]) -> Predictions:
        expects = self._expects
        data = expects.predictions({name: self._output(name) for name in expects.inputs})
        data = replace(data, truth=np.zeros((1, len(expects.headings))))
        data = replace(data, extras={name: self._number(name) for name in expects.prices})
        if expects.series:
            name = Term("trim", Term("text", self.column(expects.series)))
            self.checks.append(Term(">", Term("length", name), 0))
            others = ((own, _as_cast(own, known_series)) for own in known_series)
            if respelt := [(Term("in", name, *texts), own) for own, texts in others if texts]:
                name = terms.first_of(respelt, name).item()
            data = replace(data, series=Series(expects.series, terms.row(name), ()))
        return data

    def _output(self, model: str) -> Output:
        expects, (source, spread) = self._expects, self._sources[model]
        output = Output(self._scores(model, source), None, model not in expects.raw)
        if not spread:
            return output
        ends = np.stack([self._number(name) for name in spread], axis=1)
        if expects.reads_bounds:
            return replace(output, region=ends).with_point()
        output = replace(output, quantiles=Quantiles(expects.levels, ends))
        if output.scores is None and 0.5 in expects.levels:
            return replace(output, scores=ends[:, expects.levels.index(0.5)])
        return output.with_point()

    def _scores(self, model: str, source: InputColumns) -> Array | None:
        if source.by_class:
            return self._class_scores(model, source)
        if source.column is None:
            return None
        if source.confidence:
            sureness, named = self._on_scale(model, [source.confidence]), self._named(source.column)
            return terms.where(named[:, 1], sureness[:, 0], 1 - sureness[:, 0])
        if model in self._expects.labelled:
            return self._votes(model, self._named(source.column))
        return self._on_scale(model, [source.column])[:, 0]

    def _class_scores(self, model: str, source: InputColumns) -> Array:
        expects, raw = self._expects, model in self._expects.raw
        by_key = {label_key(label): column for label, column in source.by_class.items()}
        keys = [label_key(label) for label in expects.headings]
        names = [by_key[key] for key in keys if key in by_key]
        if expects.targets or expects.task == MULTILABEL:
            return np.hstack([self._on_scale(model, [name]) for name in names])
        scores = self._on_scale(model, names)
        if len(names) == 1:
            whole = 1 if not raw else 100 if expects.scales[model] == "percent" else 0
            return scores[:, 0] if keys[1] in by_key else whole - scores[:, 0]
        if expects.task == BINARY:
            return scores[:, 1] - scores[:, 0] if raw else scores[:, 1]
        return scores

    def _on_scale(self, model: str, names: Sequence[str]) -> Array:
        """Probabilities, unless the steps take raw scores. Several columns are rival classes."""
        raw, scale = model in self._expects.raw, self._expects.scales[model]
        if raw or scale == "logit" or (scale == "log" and len(names) > 1):
            scores = np.stack([self._number(name) for name in names], axis=1)
            if raw:
                return scores
            return terms.softmax(scores) if len(names) > 1 else terms.sigmoid(scores)
        whole = 100 if scale == "percent" else 1
        ends = -OVERSHOOT * whole, (1 + OVERSHOOT) * whole
        scores = np.stack([self._number(name, *ends) for name in names], axis=1)
        scores = terms.clip(scores / whole, 0, 1)
        return self._normalised(scores) if len(names) > 1 else scores

    def _normalised(self, scores: Array) -> Array:
        sums = scores.sum(axis=1, keepdims=True)
        gap = abs(sums - 1)
        # Rounding each class to two decimals could move the sum this far.
        slack = max(BFLOAT16_ERROR, min(0.005 * scores.shape[1], 0.1)) + 1e-12
        self.checks.append(terms.at_least(slack, gap).item())
        return scores / terms.where(terms.above(gap, 1e-12), terms.maximum(sums, 0.5), 1.0)

    def _number(
        self, name: str, low: float = -sys.float_info.max, high: float = sys.float_info.max
    ) -> Array:
        """A bad cell gets a stand-in, so that the steps raise no error. Its row ends as NULL."""
        if (key := (name, low, high)) not in self._numbers:
            number = Term("number", self.column(name))
            self.checks.append(is_good := Term("between", number, low, high))
            self._numbers[key] = Term("case", is_good, number, 0.5)
        return terms.row(self._numbers[key])

    def _named(self, column: str) -> Array:
        """For each class, whether the cell names it."""
        text = Term("trim", Term("text", self.column(column)))
        lower, tests, known = Term("lower", text), [], []
        for label in self._expects.labels:
            words = _spellings(label)
            tests.append(Term("in", lower, *words) if words else Term("=", text, label))
            known.append((tests[-1], 1))
        self.checks.append(Term("=", terms.first_of(known, 0).item(), 1))
        return terms.row(tests)

    def _votes(self, model: str, named: Array) -> Array:
        votes, expects = terms.where(named, 1.0, 0.0), self._expects
        if expects.task == BINARY:
            return votes[:, 1]
        return votes if expects.class_columns else terms.mix(votes, expects.grades or ())


def _spellings(label: str) -> list[str]:
    """How a number, a boolean, yes or no may read as text in lower case. Other labels have none."""
    key = label_key(label)
    if not isinstance(key, Decimal):
        return [key] if key in ("yes", "no") else []
    plain = f"{key.normalize():f}"
    others = {"0": ["false"], "1": ["true"]}.get(plain, []) + [f"{plain}.0"] * ("." not in plain)
    return list(dict.fromkeys([label.lower(), plain, *others]))


def _as_cast(series: str, known: Collection[str]) -> list[str]:
    """The other texts that a database makes of a series held as a float, boolean or timestamp."""
    texts = {"True": ["true", "TRUE", "1"], "False": ["false", "FALSE", "0"]}.get(series, [])
    if re.fullmatch(r"0|-?[1-9]\d*", series):
        # A DECIMAL shows every place of its scale.
        texts = [f"{series}.{'0' * places}" for places in (1, 2, 3, 4, 6, 9, 10, 18)]
        digits, _, power = f"{Decimal(series).normalize():e}".partition("e+")
        pointed = digits if "." in digits else f"{digits}.0"
        if int(power) >= 6:
            texts += [f"{pointed}E{power}", *(f"{d}e+{power:0>2}" for d in (digits, pointed))]
    elif re.fullmatch(r"\d{4}-\d\d-\d\d", series):
        texts = [f"{series} 00:00:00", f"{series} 00:00:00.000"]
    return [text for text in dict.fromkeys(texts) if text not in known]


def _sources(expects: Expectations) -> dict[str, tuple[InputColumns, tuple[str, ...]]]:
    """Each model's columns, and those of its quantiles or bounds, in one table of all models.

    Models that came from a file each, or stacked in rows, had the same columns. In the table, a
    model's only column has the model's name, and its several columns begin with it.
    """
    found = {
        model: (
            _recorded(expects, model) or _unrecorded(expects, model),
            expects.spread_columns.get(model, ()),
        )
        for model in expects.inputs
    }
    columns = {model: {*source.names, *spread} for model, (source, spread) in found.items()}
    owners = Counter(column for own in columns.values() for column in own)
    for model, (source, spread) in found.items():
        if any(owners[column] > 1 for column in columns[model]):
            alone = len(columns[model]) == 1
            new: dict[Any, Any] = {c: model if alone else f"{model}_{c}" for c in columns[model]}
            by_class = {label: new[column] for label, column in source.by_class.items()}
            source = InputColumns(new.get(source.column), by_class, new.get(source.confidence))
            found[model] = source, tuple(new[column] for column in spread)
    return found


def _recorded(expects: Expectations, model: str) -> InputColumns | None:
    """A model that was an entry of a dict had no column, and `apply` looks for one of its name."""
    source = expects.sources.get(model)
    of_dict = source and source.names in ((f"y_pred[{model!r}]",), (f"proba[{model!r}]",))
    return InputColumns(model, {}, None) if of_dict else source


def _unrecorded(expects: Expectations, model: str) -> InputColumns:
    """Older recipes record only the columns that all models shared."""
    shared, headings = expects.columns, expects.headings
    if len(shared) == len(headings) > 1:
        return InputColumns(None, dict(zip(headings, shared, strict=True)), None)
    if expects.class_columns and model not in expects.labelled:
        # The columns proba_CLASS were found by their names, and made a model called y_pred.
        prefix = "proba" if model == "y_pred" else model
        return InputColumns(None, {each: f"{prefix}_{each}" for each in headings}, None)
    if len(shared) == 1 and expects.task == BINARY:
        for label in headings:
            if shared[0] in (label, f"proba_{label}"):
                return InputColumns(None, {label: shared[0]}, None)
    return InputColumns(shared[0] if len(shared) == 1 else model, {}, None)

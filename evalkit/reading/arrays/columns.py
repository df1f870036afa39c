"""Name the columns that a function's arrays become, and check the order of class columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from evalkit.errors import InputError, counted, listed
from evalkit.flags import Flag
from evalkit.metrics import parse_metrics
from evalkit.metrics.registry import Extra
from evalkit.options import each, split_names
from evalkit.predictions import BINARY, MULTICLASS, ORDINAL, RANKING, Array
from evalkit.reading.convert.outputs import rows_off_one
from evalkit.tables.arrays import Arrays, Block, block_of, header_of, is_pandas
from evalkit.tables.labels import in_order, label_key
from evalkit.tables.names import name_key

_ROWS_TO_COMPARE = 10_000
_STANDARD_ERRORS = 4
_NAME_THEM = "Name the columns, as in pd.DataFrame(p, columns=model.classes_)"


def refuse_doubtful_order(truth: Block, model: Block, labels: Sequence[str]) -> None:
    """Refuse unnamed class columns whose order is in doubt: as text, "10" sorts before "2"."""
    if not model.wide or model.names or not _may_be_text(truth.columns[0]):
        return
    classes = np.asarray(truth.columns[0])
    if labels:
        _check_listed_order(classes, model, labels)
        return
    as_text = sorted(name for name in {*classes.tolist()} if isinstance(name, str))
    keys = [*map(label_key, as_text)]
    numbered = not any(isinstance(key, str) for key in keys)
    if numbered and len(keys) == len(model.columns) and keys != in_order(keys):
        raise InputError(
            f"The classes are numbers held as text, so the columns of {model.argument} may be "
            f"{listed(as_text)}, or go by value. {_NAME_THEM}, or list them in order with "
            f"{Flag('--labels')}."
        )


def _may_be_text(column: Any) -> bool:
    return np.asarray(getattr(column, "iloc", column)[:1]).dtype.kind in "OU"


def _check_listed_order(classes: np.ndarray, model: Block, labels: Sequence[str]) -> None:
    """Grades are listed from lowest to highest, which is seldom the order of `predict_proba`."""
    scores = np.stack([np.asarray(column)[:_ROWS_TO_COMPARE] for column in model.columns], axis=1)
    if not 2 < len(labels) == scores.shape[1] or scores.dtype.kind != "f":
        return
    true, likeliest = classes[:_ROWS_TO_COMPARE].astype(str), scores.argmax(axis=1)
    as_listed, as_sorted = (np.array(own)[likeliest] == true for own in (labels, sorted(labels)))
    lead, disputed = as_sorted.sum() - as_listed.sum(), (as_sorted != as_listed).sum()
    if lead > _STANDARD_ERRORS * np.sqrt(disputed):
        raise InputError(
            f"{Flag('--labels')} puts the columns of {model.argument} in the order "
            f"{listed(labels)}, but they agree far better with the truth as "
            f"{listed(sorted(labels))}. {_NAME_THEM}."
        )


Parts = Sequence[tuple[str | None, Any]]
"""An argument's blocks, each with its key if they came in a dict. `by` may mix in names."""

_ROLES = ("y_true", "y_pred", "id", "fold", "kfold", "weight")
"""A column of such a name plays that part unasked."""


class ArrayColumns:
    """Collects columns under names that neither each other nor those of the `frame` have."""

    def __init__(self, frame: Any = None) -> None:
        self.frame, self.taken = frame, {*map(name_key, () if frame is None else header_of(frame))}
        self.columns: dict[str, Any] = {}
        self.models: dict[str, list[str]] = {}
        self.positional: set[str] = set()

    def arrays(self, blocks: Sequence[Block]) -> Arrays:
        index = next((block.index for block in blocks if block.index is not None), None)
        return Arrays(self.columns, self.models, frozenset(self.positional), index, self.frame)

    def add_arguments(self, parts: Mapping[str, Parts], given: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the names that take the place of each argument."""
        parts, names = dict(parts), dict[str, Any]()
        for argument in parts.keys() & {"y_true", "y_pred"}:
            parts[argument] = [(k, _lists_joined(block, given)) for k, block in parts[argument]]
        labels, scores = parts.pop("y_pred", ()), parts.pop("proba", ())
        models = [block for _, block in scores or labels]
        if truth := parts.pop("y_true", ()):
            names |= self._add_truth(truth, models, given)
        elif is_pandas(self.frame) and "y_true" in given:
            named = [name for name in each(given["y_true"]) or ["y_true"] if name in self.frame]
            for model in models if len(named) == 1 else ():
                truth_column = block_of(self.frame[named[0]], "y_true")
                refuse_doubtful_order(truth_column, model, _listed(given["labels"]))
        if labels or scores:
            names |= self._add_predictions(labels, scores, len(names.get("y_true", ())) > 1)
        if quantiles := parts.pop("quantiles", ()):
            names["quantiles"] = self._add_quantiles(quantiles)
        for argument, blocks in parts.items():
            added = [[b] if isinstance(b, str) else self.add(argument, b, k) for k, b in blocks]
            found = [name for columns in added for name in columns]
            if argument == "by":
                names[argument] = [",".join(columns) for columns in added]
            elif argument == "cost" and len(found) == len(blocks):
                cells = (cell for cell, _ in blocks)
                columns = (Extra(name, numeric=True) for name in found)
                names[argument] = {**given["cost"], **dict(zip(cells, columns, strict=True))}
            elif argument in ("id", "value"):
                names[argument] = found
            elif len(found) == 1:
                names[argument] = found[0]
            else:
                raise InputError(f"{argument} takes one value a row, and has {len(found):,}.")
        return names

    def add(self, argument: str, block: Block, key: str | None = None) -> list[str]:
        """Columns that describe the rows. Slices, ids and times keep the names that they have."""
        if self._is_in_frame(block):
            return list(block.names)
        own = [key] if key and not block.wide else block.names
        if not own or argument not in (
            "by",
            "id",
            "time",
            "series",
            "per",
            "strata",
            "y_true",
            "cost",
            "value",
        ):
            own = [argument] * len(block.columns)
        own = [f"{argument}_{n}" if n != argument and name_key(n) in _ROLES else n for n in own]
        return [self._put(n, values) for n, values in zip(own, block.columns, strict=True)]

    def add_table_column(self, name: str, block: Block) -> None:
        """A column under that very name, or one for each of the block's."""
        names = [f"{name}_{own}" for own in block.names or range(len(block.columns))]
        self.columns |= zip(names if block.wide else [name], block.columns, strict=True)

    def _put(self, name: str, values: Any) -> str:
        # A comma would part the name in two.
        stem = name = name.replace(",", " ")
        numbers = count(2)
        while name_key(name) in self.taken:
            name = f"{stem}_{next(numbers)}"
        self.taken.add(name_key(name))
        self.columns[name] = values
        return name

    def _is_in_frame(self, block: Block) -> bool:
        """Whether an argument is the frame's own column, as in weight=frame.w.

        Such a column must not also be taken for a model or a feature.
        """
        if not (is_pandas(self.frame) and block.names and block.index is not None):
            return False
        pairs = zip(block.names, block.columns, strict=True)
        return all(name in self.frame and self.frame[name].equals(own) for name, own in pairs)

    def _add_truth(
        self, parts: Parts, models: Sequence[Block], given: Mapping[str, Any]
    ) -> dict[str, Any]:
        (key, block), labels = parts[0], given["labels"]
        listed = _listed(labels)
        for model in () if block.wide else models:
            refuse_doubtful_order(block, model, listed)
        if key is not None or self._is_in_frame(block):
            return {"y_true": [name for k, b in parts for name in self.add("y_true", b, k)]}
        self.taken.discard("y_true")
        if not block.wide:
            return {"y_true": [self._put("y_true", block.columns[0])]}
        width = len(block.columns)
        own = block.names or (listed if len(listed) == width else ())
        if (classes := _one_hot(block, models, given.get("task"))) is not None:
            order = np.array(own or range(width))
            return {"y_true": [self._put("y_true", order[classes])], "labels": order.tolist()}
        own = own or [f"y_true_{at}" for at in range(width)]
        return {"y_true": self.add("y_true", replace(block, names=own))}

    def _add_predictions(self, labels: Parts, scores: Parts, several: bool) -> dict[str, Any]:
        """`several` says that the truth has several columns."""
        names: dict[str, Any] = {"y_pred": None, "proba": None}
        self.taken.discard("y_pred")
        (key, block), *_ = parts = scores or labels
        if labels and scores:
            if key is not None or labels[0][0] is not None or labels[0][1].wide:
                raise InputError("proba describes one model, so y_pred can hold only its labels.")
            names["y_pred"] = self._put("y_pred", labels[0][1].columns[0])
            if not block.wide:
                return names | {"proba": self._put("proba", block.columns[0])}
        elif labels and key is None and block.wide and block.names and not several:
            if self._is_in_frame(block):
                return names | {"y_pred": block.names}
            if self.frame is None:
                # A frame's columns may be classes or models, as a file's may.
                for name, values in zip(block.names, block.columns, strict=True):
                    self._put(name, values)
                return names
        for key, block in parts:
            self._add_model("y_pred" if key is None else key, block)
        return names

    def _add_quantiles(self, parts: Parts) -> list[str]:
        """Entries for --quantiles. The levels are a dict's keys, or head a frame's columns."""
        entries = []
        for key, block in parts:
            levels = block.names if key is None else [key]
            if len(levels or ()) != len(block.columns):
                raise InputError(
                    "quantiles takes one value a row for each level, as in "
                    "quantiles={0.1: low, 0.9: high}."
                )
            own = self._is_in_frame(block)
            for at, level in enumerate(levels):
                name = block.names[at] if own else self._put(f"q{level}", block.columns[at])
                entries.append(f"{level}={name}")
        return entries

    def _add_model(self, name: str, block: Block) -> None:
        if name in self.models:
            raise InputError(f"Two models are called {name!r}.")
        if not block.wide:
            header = [block.argument]
        elif block.names:
            header = [f"{name}_{own}" for own in block.names]
        else:
            header = [f"{block.argument}[{at}]" for at in range(len(block.columns))]
            self.positional.add(name)
        self.models[name] = [self._put(*pair) for pair in zip(header, block.columns, strict=True)]


def _listed(labels: Any) -> list[str]:
    return split_names(labels) if isinstance(labels, str) else [*map(str, each(labels))]


def _lists_joined(block: Block, given: Mapping[str, Any]) -> Block:
    """For a ranking metric, each row of whole numbers or of text is one list of items."""
    if not block.wide or block.names or np.asarray(block.columns[0]).dtype.kind not in "iuUO":
        return block
    metrics = parse_metrics(given.get("metrics"))
    if given.get("task") != RANKING and not any(m.tasks[0] == RANKING for m in metrics):
        return block
    rows = np.stack(block.columns, axis=1).tolist()
    if any(len({*row}) < len(row) and {*row} <= {0, 1} for row in rows[:100]):
        # Rows that repeat 0 and 1 are indicators, since a list names each item once.
        return block
    return replace(block, columns=[np.fromiter(rows, object, len(rows))])


def _one_hot(truth: Block, models: Sequence[Block], task: str | None) -> Array | None:
    """Each row's class, if the truth is one-hot and the task or the models imply one a row."""
    of_classes = task in (BINARY, MULTICLASS, ORDINAL)
    if not of_classes and (task is not None or not models or not all(map(_of_one_class, models))):
        return None
    marks = np.stack(truth.columns, axis=1)
    numeric = marks.dtype.kind in "biuf"
    if numeric and ((marks == 0) | (marks == 1)).all() and (marks.sum(axis=1) == 1).all():
        return marks.argmax(axis=1)
    if of_classes:
        raise InputError(
            f"y_true has {counted(marks.shape[1], 'column')}, so for a {task} task each row "
            "needs one 1 among zeros. Pass each row's class instead."
        )
    return None


def _of_one_class(model: Block) -> bool:
    if not model.wide:
        return True
    scores = np.stack([np.asarray(column)[:1000] for column in model.columns], axis=1)
    finite = scores.dtype.kind in "biuf" and np.isfinite(scores).all()
    return bool(finite) and not len(rows_off_one(scores.astype(float)))

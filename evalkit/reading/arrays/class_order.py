"""Class columns without names go by their order, so an order that is in doubt is refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.flags import Flag
from evalkit.tables.arrays import Block
from evalkit.tables.labels import in_order, label_key

_ROWS_TO_COMPARE = 10_000
_STANDARD_ERRORS = 4
_NAME_THEM = "Name the columns, as in pd.DataFrame(p, columns=model.classes_)"


def refuse_doubtful_order(truth: Block, model: Block, labels: Sequence[str]) -> None:
    """scikit-learn sorts classes that are text as text, whatever they stand for."""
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

"""Notices about features that teach the members nothing, or that are new to them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evalkit.errors import counted, listed
from evalkit.results import Notice
from evalkit.training.fit.preprocessing import text_features


def about_features(features: pd.DataFrame) -> Iterator[Notice]:
    if constant := [name for name, column in features.items() if column.nunique(dropna=False) < 2]:
        yield Notice(
            "constant_feature", f"The same in every row, so of no use: {listed(constant)}."
        )


def about_new_rows(new: pd.DataFrame, known: pd.DataFrame) -> Iterator[Notice]:
    unseen = {
        name: rows
        for name in text_features(known)
        if (rows := (new[name].notna() & ~new[name].isin(known[name].cat.categories))).any()
    }
    if unseen:
        count = int(np.logical_or.reduce(list(unseen.values())).sum())
        yield Notice(
            "unseen_categories",
            f"In {counted(count, 'test row')}, {listed(unseen)} has a category that training "
            "never saw. It counts as none of the known ones.",
        )

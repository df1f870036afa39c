"""Tables that are hard to read in parts, ways to cut them up, and what 'the same result' means."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

ROWS = 700
"""Well past the first rows, from which the task is first guessed."""


def clicks(rows=ROWS):
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < 0.3).astype(int)
    score = 1 / (1 + np.exp(1 - 1.5 * truth - rng.normal(size=rows)))
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "y_true": truth,
            "y_pred": score,
            "w": rng.random(rows) * (rng.random(rows) > 0.1),
            "region": rng.choice(["north", "south", "10", "9"], rows),
            "plan": rng.choice(["free", "paid"], rows),
        }
    )


def animals(names=("cat", "dog", "emu", "fox")):
    """Sorted by class, so that most shards hold one."""
    rng = np.random.default_rng(1)
    truth = np.sort(rng.integers(len(names), size=ROWS))
    scores = rng.dirichlet(np.ones(len(names)), ROWS) + 0.2 * np.eye(len(names))[truth]
    frame = pd.DataFrame(scores / 1.2, columns=[f"proba_{name}" for name in names])
    return frame.assign(y_true=np.array(names)[truth], w=clicks().w, plan=clicks().plan)


def decided_animals():
    frame = animals()
    guess = frame.filter(like="proba_").idxmax(axis=1).str.removeprefix("proba_")
    return frame[["y_true", "w", "plan"]].assign(y_pred=guess)


def prices():
    rng = np.random.default_rng(2)
    truth = 1e9 + rng.normal(size=ROWS)
    return clicks().assign(y_true=truth, y_pred=truth + rng.normal(size=ROWS) / 2)


def grades():
    rng = np.random.default_rng(3)
    truth = np.sort(rng.choice([1, 2, 3, 6], ROWS))
    return pd.DataFrame({"y_true": truth, "y_pred": truth + rng.normal(size=ROWS)})


def tags():
    rng = np.random.default_rng(4)
    truth = (rng.random((ROWS, 3)) < [0.5, 0.2, 0]).astype(int)
    scores = 0.3 * truth + 0.7 * rng.random((ROWS, 3))
    frame = pd.DataFrame(truth, columns=["a", "b", "c"])
    return frame.join(pd.DataFrame(scores, columns=["proba_a", "proba_b", "proba_c"]))


def lists():
    rng = np.random.default_rng(5)

    def cells(most):
        # Later rows bring items that earlier ones lack.
        picks = (rng.permutation(4 + row // 100)[: rng.integers(most)] for row in range(ROWS))
        return [" ".join(f"item{item}" for item in items) for items in picks]

    return pd.DataFrame({"id": range(ROWS), "y_true": cells(3), "y_pred": cells(5)})


def changed(frame, column, rows, value):
    """With other cells in some rows."""
    cells = frame[column].astype(object if isinstance(value, str) else float)
    cells.iloc[rows] = value
    return frame.assign(**{column: cells})


def write_shards(folder, frame, cuts, formats=("csv",)):
    """Equal cuts make empty shards. Every other shard has its columns reversed."""
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for number, (start, end) in enumerate(pairwise([0, *sorted(cuts), len(frame)])):
        shard = frame.iloc[start:end]
        shard = shard.iloc[:, ::-1] if number % 2 and start else shard
        suffix = formats[number % len(formats)]
        write = shard.to_parquet if suffix == "parquet" else shard.to_csv
        write(folder / f"part-{number}.{suffix}", index=False)
    return folder


def assert_same(found, expected):
    """Every field of the reports, in order, with numbers to 1e-12."""
    assert found._asked == expected._asked
    _assert_close(found.to_dict(), expected.to_dict())


def _assert_close(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        assert len(found) == len(expected), (found, expected)
        for pair in zip(found, expected, strict=True):
            _assert_close(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-12)
    else:
        assert found == expected

import numpy as np
import pandas as pd
import pytest

import evalkit


@pytest.fixture
def table():
    """90 rows in two folds: features a and b, and a class y."""
    generator = np.random.default_rng(0)
    a, b, noise = generator.normal(size=(3, 90))
    return pd.DataFrame({"a": a, "b": b, "y": (a + b + noise > 0) * 1, "fold": np.arange(90) % 2})


@pytest.fixture
def amounts(table):
    noise = np.random.default_rng(1).normal(size=len(table))
    return table.assign(y=np.exp(3 + table["a"] / 2 + noise / 4))


@pytest.fixture
def models(write):
    """Write a models.yaml. Its first member is on line 3, unless there is a `head`."""

    def models(*members, head=""):
        entries = "".join(f"  - {{{member}}}\n" for member in members)
        return write("models.yaml", f"target: y\n{head}models:\n{entries}")

    return models


@pytest.fixture
def train(models):
    def train(data, *members, head="", **options):
        return evalkit.prune(models(*members, head=head), data, **{"jobs": 1} | options)

    return train


@pytest.fixture
def fits(monkeypatch):
    """The (member, fold) of every fit that runs in this process."""
    from evalkit.training import ensemble

    ran, fit_member = [], ensemble.fit_member

    def recording(shared, task):
        ran.append((task.name, task.fold))
        return fit_member(shared, task)

    monkeypatch.setattr(ensemble, "fit_member", recording)
    return ran


@pytest.fixture
def said():
    """A result's notices with a code, as one text."""
    return lambda result, code: " ".join(n.message for n in result.notices if n.code == code)

from pathlib import Path

import pytest

import evalkit


@pytest.fixture(autouse=True)
def _always_in_own_folder(in_own_folder):
    """Every test of reading names its files as a user would."""


@pytest.fixture
def score(write):
    """Score a table's text, saved as p.csv, or else paths or frames."""

    def score(table, metrics=None, **options):
        if isinstance(table, str | bytes):
            table = Path(write("p.csv", table).name)
        return evalkit.score(table, metrics, **options)

    return score


@pytest.fixture
def values(score):
    """Each model's value of one metric."""

    def values(table, metric, **options):
        return {row.model: row.value for row in score(table, metric, **options).results}

    return values


@pytest.fixture
def value(values):
    """The only model's value of one metric, to compare with."""

    def value(table, metric, **options):
        (only,) = values(table, metric, **options).values()
        return pytest.approx(only, abs=1e-12)

    return value


@pytest.fixture
def refusal(score):
    def refusal(table, metrics=None, **options):
        with pytest.raises(evalkit.InputError) as caught:
            score(table, metrics, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def notices(score):
    def notices(table, metrics=None, **options):
        return {notice.code: notice.message for notice in score(table, metrics, **options).notices}

    return notices


@pytest.fixture
def doubt(score):
    """The code of the doubt that a table raises, and the first way out of it."""

    def doubt(table, metrics=None, **options):
        with pytest.raises(evalkit.InputError) as caught:
            score(table, metrics, **options)
        return caught.value.doubt, " ".join(caught.value._ways_out[0])

    return doubt

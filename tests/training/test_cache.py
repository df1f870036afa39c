"""No work is lost or repeated."""

import sys

import numpy as np
import pandas as pd
import pytest

from evalkit import InputError
from evalkit.steps.folds import Split
from evalkit.training import cache, ensemble

LR = "name: lr, class: LogisticRegression, params: {max_iter: 1, C: 2}"
NB = "name: nb, class: GaussianNB"


@pytest.fixture
def cached(train, tmp_path):
    return lambda *given, **options: train(*given, cache=tmp_path / "cache", **options)


def test_a_second_run_fits_nothing_and_reports_the_same(cached, table, fits):
    first = cached(table, LR, NB)
    fits.clear()
    second = cached(table, LR, NB)
    assert not fits
    assert first.notices
    assert second.to_dict() == first.to_dict()
    pd.testing.assert_frame_equal(second.oof(), first.oof(), check_exact=True)


def test_only_what_is_new_is_fitted(cached, table, fits):
    cached(table, LR)
    fits.clear()
    renamed = "name: other, class: LogisticRegression, params: {C: 2, max_iter: 1}"
    cached(table, NB, renamed, metrics="auc")
    assert fits == [("nb", 0), ("nb", 1)]
    for rows in (table[:5], table[5:10]):
        fits.clear()
        cached(table, NB, test=rows)
        assert fits == [("nb", None)]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: ((t.assign(a=t["a"] + 1e-12), NB), {}),
        lambda t: ((t.assign(y=t["y"].to_numpy()[::-1]), NB), {}),
        lambda t: ((t.assign(fold=t.index // 45), NB), {}),
        lambda t: ((t.assign(w=2), NB), {"weight": "w"}),
        lambda t: ((t, NB), {"seed": 1}),
        lambda t: ((t, NB), {"positive": 0}),
        lambda t: ((t, NB), {"head": "drop: [b]\n"}),
        lambda t: ((t, NB + ", scale: true"), {}),
        lambda t: ((t, NB + ", params: {var_smoothing: 0.1}"), {}),
    ],
)
def test_whatever_could_change_the_predictions_fits_again(cached, table, fits, change):
    cached(table, NB)
    arguments, options = change(table)
    cached(*arguments, **options)
    assert len(fits) == 4


def test_another_library_version_fits_again(cached, table, fits, monkeypatch):
    cached(table, NB)
    monkeypatch.setattr(cache, "version", lambda name: "0.0")
    cached(table, NB)
    assert len(fits) == 4


def test_editing_ones_own_code_fits_again(cached, table, fits, write):
    source = "from sklearn.naive_bayes import GaussianNB\nclass Model(GaussianNB): pass\n"
    for text in (source, source, source + "# edited\n"):
        write("own_model.py", text)
        cached(table, "class: own_model.Model", allow_import="own_model")
        del sys.modules["own_model"]
    assert len(fits) == 4


@pytest.mark.parametrize(("restarted", "refits"), [(True, 2), (False, 4)])
def test_editing_a_module_that_ones_code_imports_fits_again(
    cached, table, fits, write, restarted, refits
):
    """Without a restart the old code still runs, and its fits must not pass for the new code's."""

    def run(text, restart):
        write("own_part.py", text)
        for name in ("own_whole", "own_part") if restart else ():
            sys.modules.pop(name, None)
        cached(table, "class: own_whole.Model", allow_import="own_whole")

    write("own_whole.py", "import own_part\nclass Model(own_part.GaussianNB): pass\n")
    source = "from sklearn.naive_bayes import GaussianNB\n"
    run(source, restart=True)
    fits.clear()
    run(source + "# edited\n", restart=restarted)
    run(source + "# edited\n", restart=True)
    assert len(fits) == refits


def test_an_interrupted_run_resumes(train, cached, table, fits, monkeypatch):
    fit_member = ensemble.fit_member

    def interrupted(shared, task):
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit_member(shared, task)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ensemble, "fit_member", interrupted)
        cached(table, LR, NB)
    fits.clear()
    resumed = cached(table, LR, NB)
    assert fits == [("nb", 1)]
    assert resumed.to_dict() == train(table, LR, NB).to_dict()


def test_damaged_and_pickled_files_are_fitted_again(cached, table, fits, tmp_path):
    first = cached(table, LR, NB)
    cut, pickled, swapped, intact = (tmp_path / "cache").iterdir()
    cut.write_bytes(cut.read_bytes()[:100])
    with np.load(pickled) as stored:
        parts = {"scores": stored["scores"].astype(object), "facts": stored["facts"]}
    np.savez(pickled, **parts)
    swapped.write_bytes(intact.read_bytes())
    assert cached(table, LR, NB).to_dict() == first.to_dict()
    assert len(fits) == 4 + 3


def test_a_file_is_no_cache(train, table, write):
    with pytest.raises(InputError, match="it is a file"):
        train(table, NB, cache=write("taken", ""))


@pytest.mark.parametrize("name", ["training/fit/model.py", "steps/folds.py", "metrics/scores.py"])
def test_a_change_anywhere_in_evalkit_fits_again(cached, table, fits, tmp_path, monkeypatch, name):
    assert (cache._PACKAGE / name).is_file()
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path / "package")
    source = cache._PACKAGE / name
    source.parent.mkdir(parents=True)
    for text in ("", "", "# edited"):
        source.write_text(text)
        cached(table, NB)
    assert len(fits) == 4


def test_other_training_rows_for_the_same_fold_fit_again(cached, table, fits, monkeypatch):
    cached(table, NB)
    all_others = Split.training_rows
    monkeypatch.setattr(Split, "training_rows", lambda split: all_others(split)[1:])
    cached(table, NB)
    assert len(fits) == 4

"""Members that name a class are voted on."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError, limits
from tests.builders import honest

MEMBERS = list("abcde")


def labels(classes=10, rows=400, names=None):
    generator = np.random.default_rng(0)
    truth = generator.integers(0, classes, rows)
    right = generator.random((5, rows)) < 0.8
    said = np.where(right, truth, generator.integers(0, classes, (5, rows)))
    frame = pd.DataFrame({"y_true": truth, **dict(zip(MEMBERS, said, strict=True))})
    return frame if names is None else frame.map(names.__getitem__)


@pytest.mark.parametrize("command", [evalkit.tune, evalkit.prune])
@pytest.mark.parametrize("classes", [3, 10, 40])
def test_a_vote_beats_every_member(command, classes):
    result = command(labels(classes), metrics="accuracy")
    assert result.to_dict()["task"] == "multiclass"
    assert honest(result, "accuracy") > 0.95


def test_the_numbering_of_the_classes_changes_no_vote():
    frames = labels(), labels(names=[7, 2, 90, 0, 4, 1, 8, 3, 6, 5])
    first, second = (evalkit.tune(frame, "accuracy", folds=0).steps[0] for frame in frames)
    assert first["kind"] == "vote"
    assert first["weights"] == pytest.approx(second["weights"])


@pytest.mark.parametrize("names", [["no", "yes"], ["cat", "dog", "fox"]])
def test_a_saved_vote_reads_words_even_if_some_class_is_absent(names, tmp_path):
    frame = labels(len(names), names=names)
    evalkit.tune(frame, "accuracy", y_pred=MEMBERS).recipe.save(tmp_path / "vote.json")
    new = pd.DataFrame([[names[1]] * 4 + [names[0]], [names[0]] * 5], columns=MEMBERS)
    said = evalkit.apply(tmp_path / "vote.json", new).to_frame()
    assert said.y_pred.tolist() == [names[1], names[0]]


def test_members_that_err_together_do_not_outvote_a_better_one():
    frame = labels()
    frame["a"] = frame.a.where(frame.index % 20 == 0, frame.y_true)
    for at, name in enumerate("cde"):
        frame[name] = frame[name].where(frame.index % 30 == at, frame.b)
    assert honest(evalkit.tune(frame, "accuracy"), "accuracy") > 0.95


def test_a_metric_of_grades_still_averages_them():
    assert evalkit.tune(labels(5), "qwk", folds=0).to_dict()["task"] == "ordinal"


def test_too_many_rows_and_classes_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "VOTE_CELLS", 1000)
    with pytest.raises(InputError, match="400 rows and 10 classes"):
        evalkit.tune(labels(), "accuracy")

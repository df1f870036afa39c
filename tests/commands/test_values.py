"""Values for each example: means, marks, samples and pass@k, through `score` and `compare`."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalkit
from evalkit import InputError
from evalkit.metrics import REGISTRY

ROWS = 200


@pytest.fixture
def old():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": range(ROWS),
            "topic": np.tile(["law", "art"], ROWS // 2),
            "acc": 1 * (random.random(ROWS) < 0.6),
            "latency": random.lognormal(0, 0.3, ROWS),
        }
    )


@pytest.fixture
def new(old):
    random = np.random.default_rng(1)
    acc = np.where(random.random(ROWS) < 0.2, random.random(ROWS) < 0.9, old.acc)
    return old.assign(acc=acc, latency=old.latency + random.normal(0.3, 0.1, ROWS))[::-1]


def sampled(passes, samples):
    marks = [at < right for right, n in zip(passes, samples, strict=True) for at in range(n)]
    frame = pd.DataFrame({"task_id": np.repeat(range(len(passes)), samples), "passed": marks})
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def test_marks_have_wilsons_interval_overall_and_by_slice(old):
    result = evalkit.score(old, value="acc", by="topic", interval=True)
    for row in result.results:
        marks = old.acc if row.slice is None else old.acc[old.topic == row.slice["topic"]]
        ends = stats.binomtest(int(marks.sum()), len(marks)).proportion_ci(method="wilson")
        assert (row.value, row.low, row.high) == pytest.approx((marks.mean(), *ends))
    assert result.task == "values"


def test_models_are_paired_by_id_with_mcnemar_for_marks_and_t_for_scores(old, new):
    result = evalkit.compare({"old": old, "new": new}, value="acc,latency", max_drop="latency=0.1")
    marks, latency = result.comparisons
    new = new.sort_index()
    won, differ = int((new.acc > old.acc).sum()), int((new.acc != old.acc).sum())
    assert (marks.method, marks.p) == (
        "mcnemar",
        pytest.approx(stats.binomtest(won, differ).pvalue),
    )
    assert latency.difference == pytest.approx((new.latency - old.latency).mean())
    assert (latency.verdict, result.passed) == ("worse", False)


def test_weights_and_groups_count(old):
    old = old.assign(sample_weight=old.latency, passage_id=old.id // 4)
    result = evalkit.score(old, value="acc", interval=True)
    assert result.value("acc") == pytest.approx(np.average(old.acc, weights=old.latency))
    assert (result.read.group, result.results[0].interval) == ("passage_id", "group_bootstrap")


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        ("true,FALSE,True,true", 0.75),
        ("C,I,P,N", 0.375),
        ("P,F,P,P", 0.75),
        ("Pass, fail,PASSED,1", 0.75),
        ("yes,no,Y,N", 0.5),
    ],
)
def test_marks_are_read_as_people_write_them(cells, mean, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(["mark", *cells.split(",")]))
    assert evalkit.score(tmp_path / "a.csv", value="mark").value("mark") == mean


@pytest.mark.parametrize("cells", ["1,0,oops", "C,I,oops", "4,5,no", "3,3,inf", "1,1,C,B"])
def test_a_value_that_is_no_number_is_refused_with_its_place(cells, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(["mark", *cells.split(",")]))
    with pytest.raises(InputError, match=r"a\.csv, line 4, column 'mark'"):
        evalkit.score(tmp_path / "a.csv", value="mark")


def test_a_name_says_which_way_is_better():
    lower = ["val_loss", "WER", "latencyMs", "total cost", "words", "tokens", "n_output_tokens"]
    lower += ["usage.total_tokens", "token_count", "seconds", "elapsed_ms", "seconds_per_token"]
    higher = ["answer", "sentiment", "error_free", "on_time", "certainty", "token_f1", "ms_ssim"]
    higher += ["tokens_per_second", "tokens/s", "correct_tokens", "accuracy_per_cost"]
    lower += ["mape", "val_sMAPE", "ece@10", "crps", "ttft_ms", "hallucination_rate", "toxicity"]
    lower += ["edit_distance", "bits_per_byte", "failed", "timeout", "fp_rate", "interval_score"]
    higher += ["non_toxic", "toxicity_auc", "fail_to_pass", "fp16", "fn_call", "tokens_per_ms"]
    higher += ["levenshtein_similarity", "hallucination_free", "distance", "crps_skill", "f1"]
    higher += ["throughput_rps", "harmful_refused", "failures_fixed", "mape_improvement"]
    lower += ["mape_mean", "ttft_p95", "toxicity_score", "num_failures"]
    frame = pd.DataFrame(dict.fromkeys(lower + higher, (0.5, 0.25)))
    directions = evalkit.score(frame, value="*", lower="words").directions
    assert directions == dict.fromkeys(lower, "lower") | dict.fromkeys(higher, "higher")


def test_a_value_named_as_a_metric_has_its_direction():
    known = {m.name: m.direction for m in REGISTRY.values() if m.direction != "none"}
    frame = pd.DataFrame(dict.fromkeys(known, (0.5, 0.25)))
    assert evalkit.score(frame, value="*").directions == known


@pytest.mark.parametrize(
    "name", ["exact_match,strict", "time (s)", "score>3", "judge:overall", "a.b", "f1", "pass@1"]
)
def test_gates_take_any_columns_name(name, old):
    frame = old.assign(**{name: old.latency + 10})
    rules = [f"{name}>=10", f"low({name})>=50"]
    pair = {"a": frame, "b": frame}
    result = evalkit.compare(pair, name, value=name, require=rules, max_drop=f"{name}=5")
    assert [gate.passed for gate in result.gates] == [True, True, False]


def test_a_few_wild_values_fail_a_gate(old):
    slow = old.assign(latency=np.where(old.id < 3, 1e4, old.latency))
    assert not evalkit.compare([old, slow], value="latency", max_drop="latency=0.5").passed


def test_a_gate_doubts_questions_that_a_model_skipped(old, new):
    with pytest.raises(InputError, match="A value is missing in 3 rows"):
        evalkit.compare([old, new[3:]], value="acc", unmatched="drop", max_drop="acc=0.1")


def test_training_rows_are_left_out(old):
    result = evalkit.score(old.assign(split=np.where(old.id < 50, "train", "test")), value="acc")
    assert result.value("acc") == old.acc[50:].mean()


def test_a_margin_that_marks_cannot_miss_is_refused(old, new):
    with pytest.raises(InputError, match="No model can fail"):
        evalkit.compare([old, new], value="acc", max_drop="acc=2")


def test_unequal_samples_are_averaged_first_and_give_pass_at_k():
    random = np.random.default_rng(0)
    samples = random.integers(3, 9, 40)
    passes = random.binomial(samples, 0.3)
    result = evalkit.score(sampled(passes, samples), "passed,pass@1,pass@3", value="passed")
    chances = [1 - comb(n - c, 3) / comb(n, 3) for c, n in zip(passes, samples, strict=True)]
    mean = np.mean(passes / samples)
    assert [row.value for row in result.results] == pytest.approx([mean, mean, np.mean(chances)])
    assert result.rows == 40


@pytest.mark.parametrize("stacked", [False, True])
def test_models_may_have_different_numbers_of_samples(stacked):
    models = {"a": sampled([1] * 30, [2] * 30), "b": sampled([3] * 30, [4] * 30)}
    given = pd.concat(f.assign(model=name) for name, f in models.items()) if stacked else models
    for job in (evalkit.score, evalkit.compare):
        assert [row.value for row in job(given, value="passed").results] == [0.5, 0.75]


def test_pass_at_k_refuses_too_few_samples_and_scores_that_are_no_marks(old):
    with pytest.raises(InputError, match=r"the question '1' has 2 samples, and pass@3 needs"):
        evalkit.score(sampled([1, 1], [3, 2]), "pass@3", value="passed")
    with pytest.raises(InputError, match="neither a pass nor a fail"):
        evalkit.score(old, "pass@1", value="latency")


def test_a_missing_sample_is_refused_or_left_out_alone():
    frame = pd.DataFrame({"id": [1, 1, 2, 2, 3, 3], "acc": [None, 1, 0, 1, None, None]})
    with pytest.raises(InputError, match="the value is missing"):
        evalkit.score(frame, value="acc")
    result = evalkit.score(frame, value="acc", drop_missing=True)
    assert (result.value("acc"), result.rows, result.read.rows_left_out) == (0.75, 2, 3)


def test_samples_of_one_question_must_share_their_slice(old):
    with pytest.raises(InputError, match="Samples of one question are averaged"):
        evalkit.score(old.assign(id=old.id // 2), value="acc", by="topic")


def test_arrays_give_what_frames_give(old, new):
    new, mean = new.sort_index(), old.acc.mean()
    assert evalkit.score(value=old.acc, by=old.topic).value("acc") == mean
    assert evalkit.score(value=old.acc.tolist()).value("value") == mean
    assert evalkit.score({"acc": old.acc.to_numpy()}, value="acc").value("acc") == mean
    expected = evalkit.compare([old, new], value="acc").comparisons[0].p
    arrays = {"old": old.acc.to_numpy(), "new": new.acc.to_numpy()}
    assert evalkit.compare(value=arrays).comparisons[0].p == expected
    assert evalkit.compare(arrays, value="acc").comparisons[0].p == expected


@pytest.mark.parametrize("samples", [1, 3])
def test_shards_give_what_one_file_gives(samples, old, tmp_path):
    old = old.assign(acc=old.acc.map({0: "fail", 1: "pass"}))
    frame = pd.concat([old, old[:50].assign(acc="pass"), old[:9]][:samples], ignore_index=True)
    for start in range(0, len(frame), 70):
        frame[start : start + 70].to_csv(tmp_path / f"part-{start}.csv", index=False)
    whole, parts = (evalkit.score(x, value="acc,latency", by="topic") for x in (frame, tmp_path))
    assert [r.value for r in parts.results] == pytest.approx([r.value for r in whole.results])
    assert parts.rows == ROWS


def test_inspect_shows_the_values_and_pins_them(old):
    found = evalkit.inspect(old, value="lat*")
    assert [column.role for column in found.columns] == ["id", "ignored", "ignored", "value"]
    assert found.flags == ("--value", "latency", "--id", "id", "--task", "values")


def test_scores_with_no_truth_point_to_value(old):
    with pytest.raises(InputError, match="as in 'acc', 'latency', pass value"):
        evalkit.score(old)
    with pytest.raises(InputError, match="there is nothing to fit"):
        evalkit.calibrate(old)


@pytest.mark.parametrize("option", [{"y_true": "acc"}, {"threshold": 0}, {"task": "binary"}])
def test_options_of_predictions_are_refused(option, old):
    with pytest.raises(InputError, match="with no truth or prediction"):
        evalkit.score(old, value="acc", **option)


def test_a_sample_id_names_the_questions_unless_it_repeats():
    marks = pd.DataFrame(
        {"sample_id": [f"t.{n}" for n in range(40)], "correct": [1] * 15 + [0] * 25}
    )
    (same,) = evalkit.compare({"a": marks, "b": marks[::-1]}, value="correct").comparisons
    assert same.p == 1
    numbered = marks.assign(sample_id=[0] * 30 + [1] * 10)
    assert evalkit.score(numbered, value="correct").value("correct") == 15 / 40


def test_stacked_models_may_each_have_several_samples_a_question():
    turns = pd.DataFrame({"question_id": np.arange(ROWS) // 2, "score": np.arange(ROWS) % 7})
    turns["turn"] = 1 + np.arange(ROWS) % 2
    stacked = pd.concat([turns.assign(model="x"), turns.assign(model="y", score=turns.score + 1)])
    wanted = {"x": turns.score.mean(), "y": turns.score.mean() + 1}
    for command in (evalkit.score, evalkit.compare):
        rows = command(stacked, value="score").results
        assert {row.model: row.value for row in rows} == pytest.approx(wanted)
        assert {row.n for row in rows} == {ROWS // 2}
    three = pd.concat([stacked, turns[1:].assign(model="z")])
    assert "vs best" in str(evalkit.score(three, value="score", interval=True))

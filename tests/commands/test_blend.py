"""`blend` averages submissions that have no truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import evalkit

A, B = "id,p\n007,0.25\n7,0.75\n", "id,p\n7,0.25\n007,0.75\n"


@pytest.fixture
def blend(write):
    def run(*texts, **options):
        paths = [write(f"sub_{name}.csv", text) for name, text in zip("abc", texts, strict=False)]
        return evalkit.blend(paths, **options)

    return run


def written(result):
    return result.to_frame().to_csv(index=False, lineterminator="\n")


def codes(result):
    return {notice.code for notice in result.notices}


def frames(values):
    """A shuffled frame for each model's (rows, columns), but for the first."""
    made = [pd.DataFrame(each).add_prefix("c").rename_axis("id").reset_index() for each in values]
    later = (each.sample(frac=1, random_state=0).iloc[:, ::-1] for each in made[1:])
    return dict(zip("abc", [made[0], *later], strict=True))


@pytest.mark.parametrize(
    ("space", "there", "back"),
    [
        ("mean", np.asarray, np.asarray),
        ("rank", lambda x: stats.rankdata(x, axis=1) / x.shape[1], np.asarray),
        ("logit", special.logit, special.expit),
        ("log", np.log1p, np.expm1),
    ],
)
def test_each_space_matches_its_formula_in_any_order_of_rows_and_columns(space, there, back):
    values = np.random.default_rng(0).integers(1, 20, (3, 50, 2)) / 20
    result = evalkit.blend(frames(values), weights={"c": 1, "a": 5, "b": 2}, space=space)
    expected = back(np.average(there(values), axis=0, weights=[5, 2, 1]))
    assert result.to_frame()["id"].tolist() == list(range(50))
    np.testing.assert_allclose(result.to_frame()[["c0", "c1"]], expected, rtol=1e-12)


def test_logits_of_classes_give_a_geometric_mean_that_sums_to_one():
    values = np.random.default_rng(0).dirichlet([1, 1, 1], (3, 20)) * 0.9
    values = np.concatenate([values, np.full((3, 20, 1), 0.1)], axis=2)
    pooled = stats.gmean(values)
    result = evalkit.blend(frames(values), space="logit")
    np.testing.assert_allclose(result.to_frame().iloc[:, 1:], pooled / pooled.sum(1)[:, None])
    assert "ranked_classes" in codes(evalkit.blend(frames(values), space="rank"))


def test_a_certain_model_keeps_its_order_and_a_finite_logit(blend):
    text = "id,p\n1,0\n2,1e-12\n3,0.5\n4,1\n"
    result = blend(text, text, space="logit")
    values = result.to_frame()["p"]
    assert values.diff().min() > 0
    assert values.tolist() == pytest.approx([0, 0, 0.5, 1], abs=2e-6)
    assert codes(result) == {"certain_probabilities"}


@pytest.mark.parametrize(
    ("first", "second", "options", "expected", "notices"),
    [
        (A, B, {"weights": "a=3,b=1"}, "id,p\n007,0.375\n7,0.625\n", ""),
        (A, B, {"weights": "a=0,b=2"}, "id,p\n007,0.75\n7,0.25\n", ""),
        ("f,p\nx,.5\ny,1\n", "p,f\n0,y\n1.5,x\n", {}, "f,p\nx,1.0\ny,0.5\n", ""),
        ("p,RowId\n.5,1\n1,2\n", "id,p\n2,0\n1,1.5\n", {}, "p,RowId\n1.0,1\n0.5,2\n", ""),
        (",p\n4,.5\n2,1\n", ",p\n2,0\n4,1.5\n", {}, ",p\n4,1.0\n2,0.5\n", ""),
        (",f,p\n0,x,.5\n1,y,1\n", ",f,p\n0,y,0\n1,x,1.5\n", {}, ",f,p\n0,x,1.0\n1,y,0.5\n", ""),
        (A, B.replace("p", "q"), {}, "id,p\n007,0.5\n7,0.5\n", "renamed_input"),
        ("p\n.5\n1\n", "p\n1\n.5\n", {}, "p\n0.75\n0.75\n", "paired_by_position"),
        ("id,p\n1,100\n2,300\n", "id,p\n1,120\n2,340\n", {}, "id,p\n1,110.0\n2,320.0\n", ""),
        (
            "id,p\n1,.5\n2,.52\n",
            "id,p\n1,.1\n2,.98\n",
            {},
            "id,p\n1,0.3\n2,0.75\n",
            "uneven_ranges",
        ),
        ("id,p\n1,0\n2,.5\n", "id,p\n1,-.5\n2,1.5\n", {}, "id,p\n1,-0.25\n2,1.0\n", ""),
        (A, "id,p\n7,\n007,.75\n", {"drop_missing": True}, "id,p\n007,0.5\n", "dropped_rows"),
        (
            "s,d,p\n1,1,.5\n1,2,1\n",
            "s,d,p\n1,2,0\n1,1,1.5\n",
            {"id": "s,d"},
            "s,d,p\n1,1,1.0\n1,2,0.5\n",
            "",
        ),
        (
            "id,zip,y,p\n1,01,2.50,.1\n2,02,1.50,.2\n",
            "id,zip,y,p\n2,02,1.5,.9\n1,01,2.5,.3\n",
            {"space": "rank"},
            "id,zip,y,p\n1,01,2.50,0.5\n2,02,1.50,1.0\n",
            "copied_columns",
        ),
        (
            "id,fold,p\n007,0,.25\n7,1,.75\n",
            B,
            {"y_pred": "p"},
            "id,fold,p\n007,0,0.5\n7,1,0.5\n",
            "copied_columns",
        ),
    ],
)
def test_the_output_is_laid_out_as_the_first_file(blend, first, second, options, expected, notices):
    result = blend(first, second, **options)
    assert written(result) == expected
    assert codes(result) == {*notices.split()}


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([A], {}, "two files"),
        ([A, "id,p\n7,0.1\n"], {}, "'007' is not in"),
        ([A, B + "8,0.1\n"], {}, "'8' is not in"),
        ([A, B + "7,0.1\n"], {}, "'7' is repeated"),
        ([A, "id,p\n7,\n007,.1\n"], {}, "line 2, column 'p': the value is missing"),
        ([A, "id,p\n7,inf\n007,.1\n"], {}, "infinite"),
        ([A, "id,p\n7,oops\n007,.1\n"], {}, "'oops' is not a number"),
        ([A, "id\n7\n007\n"], {}, "nor any other to blend"),
        (["id,p\n1,cat\n2,dog\n", "id,p\n1,dog\n2,dog\n"], {}, "'cat' is text"),
        ([A, "id,p,q\n7,.1,.1\n007,.1,.1\n"], {}, "sub_a.csv has no column 'q'"),
        (["id,p,q\n7,.1,.1\n007,.1,.1\n", A], {}, "sub_b.csv has no column 'q'"),
        (["id,y_true,p\n1,0,.1\n", "id,y_true,p\n1,1,.2\n"], {}, "is no prediction"),
        (["t,p\n.5,.1\n1.5,.2\n", "t,p\n1.5,.3\n.5,.4\n"], {}, "not in the same order"),
        ([A, "id,p\n7,1.5\n007,.1\n"], {"space": "logit"}, "line 2.*'1.5' is not a probability"),
        ([A, "id,p\n7,-1\n007,.1\n"], {"space": "log"}, "line 2.*'-1' has no log"),
        (["1,0.5\n2,0.6\n", "1,0.7\n2,0.1\n"], {}, "add a header"),
        ([A, B], {"space": "ranks"}, "Did you mean 'rank'"),
        ([A, B], {"y_pred": "id"}, "cannot be blended"),
        ([A, B], {"weights": "a=1,c=1"}, "'c', which is not a model"),
        ([A, B], {"weights": "a=1"}, "lacks 'b'"),
        ([A, B], {"weights": "a=2,b=-1"}, "0 or more"),
        ([A, B], {"weights": "a=0,b=0"}, "sum to 0"),
        ([A, B], {"weights": "3,1"}, "NAME=NUMBER"),
    ],
)
def test_what_has_no_right_mean_is_refused(blend, texts, options, message):
    with pytest.raises(evalkit.InputError, match=message):
        blend(*texts, **options)


RISING = np.linspace(0.01, 0.99, 40)
CODES = np.arange(40) * 25


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        ({"p": [0, 2, 9]}, {"p": [2, 2, 1]}, "averaged_labels"),
        ({"p": [0.2, 0.7, 0.9]}, {"p": [0, 1, 1]}, "averaged_labels"),
        ({"label": [10, 700, 90]}, {"label": [20, 5, 1]}, "averaged_labels"),
        ({"p": CODES}, {"p": np.r_[CODES[:35], CODES[:5]]}, "averaged_labels"),
        ({"p": RISING}, {"p": 100 * RISING}, "mixed_scales"),
        ({"p": RISING}, {"p": special.logit(RISING)}, "mixed_scales"),
        ({"p": 11 + RISING}, {"p": np.exp(11 + RISING)}, "mixed_scales"),
        ({"proba_1": RISING}, {"proba_0": 1 - RISING}, "renamed_input"),
    ],
)
def test_what_may_have_no_right_mean_is_a_doubt(first, second, code):
    files = [pd.DataFrame(each).rename_axis("id").reset_index() for each in (first, second)]
    with pytest.raises(evalkit.InputError) as refusal:
        evalkit.blend(files)
    assert refusal.value.doubt == code
    accepted = evalkit.blend(files, accept=code)
    assert code in codes(accepted)
    mean = (files[0].iloc[:, 1] + files[1].iloc[:, 1]) / 2
    np.testing.assert_allclose(accepted.to_frame().iloc[:, 1], mean)


def test_shares_and_percentages_blend_by_rank_and_nothing_is_written_before(cli, write, tmp_path):
    write("a.csv", A)
    write("b.csv", "id,p\n007,30.5\n7,90.5\n")
    assert "--space rank" in cli("blend", "a.csv", "b.csv", "-o", "s.csv", code=2).stderr
    assert not (tmp_path / "s.csv").exists()
    assert cli("blend", "a.csv", "b.csv", "--space", "rank").stdout == "id,p\n007,0.5\n7,1.0\n"


def test_a_frame_keeps_its_index_and_its_own_ids():
    first = pd.DataFrame({"id": [5, 3], "p": [0.5, 1.0]}, index=[10, 20])
    result = evalkit.blend([first, pd.DataFrame({"id": [3, 5], "p": [0.0, 1.5]})])
    pd.testing.assert_frame_equal(result.to_frame(), first.assign(p=[1.0, 0.5]))


def test_frames_are_never_paired_against_their_indexes():
    frame = pd.DataFrame({"p": [0.25, 0.75]}, index=["x", "y"])
    with pytest.raises(evalkit.InputError, match="in another order"):
        evalkit.blend([frame, frame[::-1]])
    keyed = frame.rename_axis("id")
    assert evalkit.blend([keyed, keyed[::-1]]).to_frame()["p"].tolist() == [0.25, 0.75]


def test_the_command_writes_a_file_but_never_over_an_input(cli, write, tmp_path):
    write("a.csv", A)
    write("b.csv", B)
    report = cli("blend", "a.csv", "b.csv", "--weights", "a=3,b=1", "-o", "s.csv", "--json").report
    assert report["steps"] == [{"kind": "blend", "weights": {"a": 0.75, "b": 0.25}}]
    assert (tmp_path / "s.csv").read_text() == "id,p\n007,0.375\n7,0.625\n"
    assert "is an input" in cli("blend", "a.csv", "b.csv", "-o", "b.csv", code=2).stderr


@pytest.mark.parametrize("line", ["{},", ",{}", ",{},,"])
def test_columns_with_neither_name_nor_value_are_not_written(blend, line):
    padded = ("\n".join(map(line.format, text.splitlines())) for text in (A, B))
    assert written(blend(*padded)) == "id,p\n007,0.5\n7,0.5\n"

"""Each refusal names the file, the line, the column, the value and the way out."""

import re
from pathlib import Path

import pytest

import evalkit
from evalkit import limits

HEADER = "y_true,y_pred\n"
MEND = "Correct the cell, or name it with --na and --drop-missing."
OPEN_QUOTE = 'a quote (") is not closed where its cell ends. Close it, or write it twice.'
NOT_UTF8 = "this is not UTF-8 text. Save it as"
OR_NAME_IT = "or, if all the files have one encoding, name it: --encoding cp949, cp1252 or utf-16"

BAD_LINES = [
    ("1", ": 1 field where the header has 2: '1'. Complete or remove the row."),
    (
        "1,0,5",
        ": 3 fields where the header has 2: '1,0,5'. Name every column, quote any cell that holds "
        "the separator, and separate decimal commas with ';'.",
    ),
    ('1,"0.5', f": {OPEN_QUOTE}"),
    ("\udcb5,0.5", f": {NOT_UTF8} CSV in UTF-8 {OR_NAME_IT}."),
    ("1,#DIV/0!", f", column 'y_pred': '#DIV/0!' is not a number. {MEND}"),
    ("1,0x1F", f", column 'y_pred': '0x1F' is not a number. {MEND}"),
    ("1,1_0", f", column 'y_pred': '1_0' is not a number. {MEND}"),
    ("1,1e999", f", column 'y_pred': '1e999' is infinite. {MEND}"),
    (
        "1,",
        ", column 'y_pred': the value is missing. Fill it in, or leave out such rows with "
        "--drop-missing.",
    ),
    (
        "NaN,0.5",
        ", column 'y_true': the value is missing ('NaN'). Fill it in, or leave out such rows "
        "with --drop-missing.",
    ),
    (
        "1,1.2",
        ", column 'y_pred': '1.2' is not a probability from 0 to 1, which logloss needs. Correct "
        "the cell, or turn raw scores into probabilities with `evalkit calibrate`. For log odds, "
        "pass --scale logit.",
    ),
    (
        "2,0.5",
        ", column 'y_true': '2' is a third class in a binary task, beside '0' and '1'. For several "
        "classes, use --task multiclass and a metric such as f1_macro.",
    ),
    (
        "y_true,y_pred",
        ", column 'y_true': 'y_true' repeats the header, as when files are pasted together. "
        "Remove the line.",
    ),
]


@pytest.mark.parametrize(("line", "message"), BAD_LINES, ids=lambda text: ascii(text[:12]))
@pytest.mark.parametrize("after", ["", "\n0,0.1\n"], ids=["last", "inner"])
@pytest.mark.parametrize("pairs", [2, 150])
def test_bad_line(line, message, after, pairs, refusal):
    table = f"Run 7\n{HEADER}\n" + "1,0.9\n0,0.2\n" * pairs + line + after
    content = table.encode(errors="surrogateescape")
    assert refusal(content, "logloss") == f"p.csv, line {2 * pairs + 4}{message}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,0.5", ": 2 fields where the header has 3: '1,0.5'. Complete or remove the row."),
        ('1,0.5,"5 inch', f": {OPEN_QUOTE}"),
        ("1,abc,", f", column 'y_pred': 'abc' is not a number. {MEND}"),
    ],
)
def test_bad_line_past_the_first_block(line, message, refusal):
    rows = f'1,0.9,"two\nlines"\n0,0.2,{"x" * 1000}\n' * 2000
    table = f"y_true,y_pred,note\n{rows}{line}\n0,0.1,ok\n"
    assert refusal(table, "auc") == f"p.csv, line 6002{message}"


def test_two_open_quotes_do_not_cancel_out(refusal):
    table = 'y_true,y_pred,note\n1,0.9,"5 inch\n0,0.1,x\n1,0.3,"7 inch\n0,0.2,y\n'
    assert refusal(table) == f"p.csv, line 2: {OPEN_QUOTE}"


@pytest.mark.parametrize("cell", ["?", "#DIV/0!", "inf", "about 1"])
@pytest.mark.parametrize("prediction", ["1", "0.9"])
def test_bad_cell_does_not_turn_numbers_into_classes(cell, prediction, refusal):
    message = refusal(f"{HEADER}1,{prediction}\n0,0\n1,1\n{cell},1\n")
    assert message.startswith(f"p.csv, line 5, column 'y_true': '{cell}' is ")


@pytest.mark.parametrize("metric", [None, "auc", "accuracy"])
@pytest.mark.parametrize("units", ["-,-", "class,probability"])
def test_row_of_units_above_scores_is_the_one_named(units, metric, refusal):
    message = refusal(f"{HEADER}{units}\n1,0.9\n0,0.2\n1,0.6\n", metric)
    assert re.match(r"p.csv, line 2, column 'y_true': '[-\w]+' is not a number", message)


@pytest.mark.parametrize(
    ("table", "line", "column", "word"),
    [
        ("id,y_true,y_pred\n1,10,11\n2,20,22\nTotal,30,33\n", 4, "id", "Total"),
        ("id,y_true,y_pred\n1,10,11\nSubtotal:,10,11\n2,20,22\n", 3, "id", "Subtotal:"),
        ("id,y_true,y_pred\n1,10,11\n2,20,22\nmean,15,16\nstd,7,8\n", 4, "id", "mean"),
        ("y_true,y_pred,city\n10,11,a\n20,22,b\n30,33,합계\n", 4, "city", "합계"),
        ("y_true,y_pred\n10,11\n20,22\nTotal (2),33\n", 4, "y_true", "Total (2)"),
    ],
)
def test_totals_row(table, line, column, word, refusal):
    assert refusal(table) == (
        f"p.csv, line {line}, column '{column}': '{word}' marks a row of totals, which is no "
        "observation. Remove the row."
    )


@pytest.mark.parametrize(
    ("table", "options", "start"),
    [
        ("", {}, "p.csv is empty. It needs a header and at least one row."),
        (HEADER + ",\n", {}, "p.csv is empty: it has a header but no rows."),
        ('"Run 7\n' + HEADER + "1,1\n", {}, f"p.csv, line 1: {OPEN_QUOTE}"),
        (HEADER.encode("utf-16"), {}, f"p.csv, line 1: {NOT_UTF8} Parquet or CSV in UTF-8"),
        (HEADER + "1,1\n", {"encoding": "klingon"}, "--encoding 'klingon' is not a text encoding."),
        (
            "y_true,y_pred,y_pred\n1,1,0\n",
            {},
            "p.csv: the header repeats the name 'y_pred', in columns 2 and 3. Rename or remove",
        ),
        ("y_true,y_pred,Y Pred\n1,1,0\n", {}, "p.csv: the header repeats the name 'Y Pred'"),
        (
            "1,0.9\n0,0.2\n",
            {},
            "p.csv has no column 'y_true' for the truth. It has '1', '0.9'. Name the truth column "
            "with --y-true, or its file with --truth. If the first line is data, add a header",
        ),
        ("1,0.9\n" + HEADER + "0,0.2\n", {}, "p.csv, line 1: a row of data stands above the"),
        ("y_true|y_pred\n---|---\na|b\n", {}, "p.csv, line 2: this line only underlines the"),
        (HEADER + "kg,kg\n1,1\n2,3\n4,4\n", {}, "p.csv, line 2, column 'y_true': 'kg' is not a"),
        (
            HEADER + "1,1\n",
            {"y_pred": "y_prd"},
            "p.csv has no column 'y_prd' for --y-pred. Did you mean 'y_pred'?",
        ),
        (HEADER + "1,1\n", {"na": "ypred=-1"}, "p.csv has no column 'ypred' for --na."),
        (HEADER + "1,1\n", {"y_pred": "y_true"}, "p.csv: the column 'y_true' is named as both"),
        (
            "y_true;y_pred\n1,234;1\n2,345;2\n3,456;3\n",
            {},
            "p.csv, line 2, column 'y_true': '1,234' could have decimals or thousands. Pass "
            "--decimal '.' or ','.",
        ),
        (
            "y_true,y_pred,w\n1,1,2\n0,1,-1\n",
            {"weight": "w"},
            "p.csv, line 3, column 'w': the weight '-1' is negative. Weights must be 0 or more.",
        ),
        ("y_true,y_pred,w\n1,1,0\n", {"weight": "w"}, "p.csv: every weight in 'w' is 0."),
        (
            HEADER + "churn,0.9\nstay,0.2\n",
            {},
            "Which class is positive, 'churn' or 'stay'? The meaning of the score in 'y_pred' "
            "depends on it. Name it with --positive.",
        ),
        (HEADER + "a,0.9\nb,0.2\n", {"positive": "c"}, "--positive 'c' is not a class: they are"),
        (
            HEADER + "a,0.9\nb,0.2\na,0.7\nb,0.1\nA,0.8\n",
            {},
            "p.csv, line 6, column 'y_true': 'A' is a third class in a binary task",
        ),
        (
            HEADER + "-1,0\n1,1\n",
            {"positive": -1},
            "p.csv, line 2, column 'y_pred': '0' is not one of the classes '1', '-1'.",
        ),
        (
            HEADER + "1,90%\n0,20%\n",
            {},
            "p.csv, line 2, column 'y_pred': '90%' is not a class of the truth ('1', '0')",
        ),
        (
            "y_true,a,b\na,.5,.5\nb,.5,.5\nB,.5,.5\n",
            {},
            "p.csv, line 4, column 'y_true': 'B' has no column in p.csv, as other classes do",
        ),
        (
            "y_true,a,b,c\na,.5,.25,.25\nb,.5,.5,.5\nc,0,0,1\n",
            {},
            "p.csv, line 3: the class probabilities sum to 1.5, not 1, in 'a', 'b', 'c'.",
        ),
        (
            "y_true,class_1,class_2,class_3\n0,.5,.25,.25\n1,0,1,0\n2,0,0,1\n",
            {},
            "p.csv: 'class_1', 'class_2', 'class_3' sum to 1, but are not named after the classes",
        ),
        (HEADER + "lo,lo\nhi,mid\nmid,mid\n", {"task": "ordinal"}, "The grades 'lo', 'hi', 'mid'"),
        (
            "a,b,y_pred_a,y_pred_b\n1,0,1,0\n0,2,1,0\n",
            {"y_true": "a,b", "task": "multilabel"},
            "p.csv, line 3, column 'b': '2' is not 0 or 1",
        ),
        (
            "q,doc,y_true,y_pred\n1,a,1,.9\n1,a,0,.8\n",
            {"query": "q", "item": "doc"},
            "p.csv, line 3, column 'doc': the item 'a' is repeated for its query.",
        ),
        (
            HEADER + "0.5,1\n1.5,\x1b[2J\n2.5,1.5\n",
            {},
            r"p.csv, line 3, column 'y_pred': '\x1b[2J' is not a number.",
        ),
    ],
)
def test_refusal(table, options, start, refusal):
    assert refusal(table, **options).startswith(start)


def test_missing_file_gets_a_suggestion(write, refusal):
    write("preds.csv", HEADER)
    assert refusal(["pred.csv"]) == "There is no file pred.csv. Did you mean 'preds.csv'?"


def test_fitting_refuses_an_inferred_copy_of_the_truth(write):
    path = write("p.csv", "y_true,target,lr\n1,1,0.9\n0,0,0.2\n")
    with pytest.raises(evalkit.InputError, match="the column 'target' equals the truth"):
        evalkit.prune(path, folds=0)


def test_a_close_model_of_a_large_truth_is_no_copy(write):
    times = [1.7e9 + 10.25 * row for row in range(40)]
    rows = "".join(f"{time},{time + 1},{time + 30}\n" for time in times)
    result = evalkit.prune(write("p.csv", "y_true,near,far\n" + rows), metrics="rmse", folds=0)
    assert result.value("rmse", "near") == pytest.approx(1)


def test_bad_cell_is_no_fold_of_its_own(write):
    path = write("p.csv", "y_true,y_pred,fold\n1,.9,0\n0,.1,0\n1,.8,1\n0,.2,1\n1,.7,#REF!\n")
    with pytest.raises(evalkit.InputError, match="line 6, column 'fold': '#REF!' is not a number"):
        evalkit.threshold(path)


class TestLimits:
    def test_columns(self, refusal):
        count = limits.COLUMNS + 1
        table = ",".join(f"m{n}" for n in range(count)) + "\n" + ",".join("1" * count)
        assert refusal(table) == "p.csv has 50,001 columns; the limit is 50,000."

    def test_cell(self, refusal):
        table = "y_true,y_pred,note\n1,1," + "x" * (limits.CELL_CHARACTERS + 1)
        assert refusal(table).startswith("p.csv, line 2: a cell is over the limit of 10,000,000")

    def test_classes(self, refusal):
        table = HEADER + "".join(f"{n}.5,{n}.5\n" for n in range(limits.CLASSES + 1))
        assert refusal(table, "accuracy").startswith(
            "p.csv, column 'y_true': 10,001 different values are over the limit of 10,000 classes."
        )

    def test_measurements_are_no_classes(self, refusal):
        table = HEADER + "0,0\n" * 300 + "".join(f"{n}.5,{n}.5\n" for n in range(100))
        assert refusal(table, "accuracy").startswith("p.csv, column 'y_true' holds measurements")

    def test_grades(self, refusal):
        table = HEADER + "".join(f"{n},{n}\n" for n in range(limits.GRADES + 1))
        assert refusal(table, "qwk").startswith("The truth has 1,001 different grades")

    def test_slices(self, refusal):
        table = "y_true,y_pred,user\n" + "".join(f"1,1,{n}\n" for n in range(limits.SLICES + 1))
        assert "over the limit of 100,000 slices" in refusal(table, by="user")

    def test_folds(self, write):
        rows = "".join(f"{n % 2},0.5,{n}\n" for n in range(limits.FOLDS + 1))
        with pytest.raises(evalkit.InputError, match="over the limit of 1,000 folds"):
            evalkit.threshold(write("p.csv", "y_true,y_pred,fold\n" + rows))

    def test_the_manual_states_each(self):
        page = (Path(__file__).parents[2] / "docs" / "reading.md").read_text(encoding="utf-8")
        stated = re.findall(r"\| ([\d,]+) \|", page.partition("## Limits")[2])
        assert stated == [f"{limit:,}" for name, limit in vars(limits).items() if name.isupper()]


@pytest.mark.parametrize("job", [evalkit.score, evalkit.tune])
def test_an_empty_truth_is_blamed_and_not_the_scores_beside_it(job, write):
    path = write("p.csv", "id,crop,oats,rice\n1,,0.2,0.8\n2,,0.6,0.4\n3,,0.3,0.7\n")
    with pytest.raises(evalkit.InputError, match="the truth, 'crop', is empty in every row"):
        job(path, "map@3", y_true="crop")


@pytest.mark.parametrize(("word", "page"), [("Süd", "cp1252"), ("да", "cp1251")])
@pytest.mark.parametrize("truth_is_utf8", [True, False])
def test_a_label_that_one_encoding_garbles_is_refused(tmp_path, word, page, truth_is_utf8):
    rows = "".join(f"{at},{label}\n" for at, label in enumerate([word, "Nord", "West"] * 4))
    encodings = ("utf-8", page) if truth_is_utf8 else (page, "utf-8")
    for name, encoding in zip(("y_true", "y_pred"), encodings, strict=True):
        (tmp_path / f"{name}.csv").write_text(f"id,{name}\n{rows}", encoding)
    with pytest.raises(evalkit.InputError, match="one word in two encodings"):
        evalkit.score(tmp_path / "y_pred.csv", truth=tmp_path / "y_true.csv", encoding=page)

"""Amounts of money are numbers, as long as they are in one currency."""

import pytest

import evalkit


def table(*rows, sep=","):
    lines = [("Actual", "Forecast"), *rows]
    return "".join(sep.join(f'"{cell}"' for cell in line) + "\n" for line in lines)


@pytest.mark.parametrize(
    ("rows", "sep", "mae"),
    [
        ([("$13,757.33", "$13,000.33"), ("$5.00", "$8.00")], ",", 380),
        ([("$1,234", "$950"), ("$1,000,000", "$999,984")], ",", 150),
        ([("($5.00)", "-$1.00"), (" $-   ", " $(2.00)")], ",", 3),
        ([("1.234,50 €", "1.230,50 €"), ("-7,00\xa0€", "1,00 €")], ";", 6),
        ([("R$ 1.234,50", "1.230,50"), ("R$ 7,00", "1,00")], ";", 5),
    ],
)
def test_one_currency_is_read(rows, sep, mae, write):
    path = write("shards/p.csv", table(*rows, sep=sep))
    for given in (path, path.parent):
        assert evalkit.score(given, "mae").value("mae") == pytest.approx(mae)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("$1.50", "$2.50"), ("€3.50", "$4.50")], "line 3, column 'Actual'.*one currency"),
        ([("$1.50", "€2.50"), ("$3.50", "€4.50")], "one currency"),
        ([("1.200 €", "950 €"), ("870 €", "1.100 €")], "--decimal"),
    ],
)
def test_what_is_no_plain_amount_is_refused(rows, cause, write):
    with pytest.raises(evalkit.InputError, match=cause):
        evalkit.score(write("p.csv", table(*rows)), "mae")


def test_values_may_be_amounts(write):
    path = write("p.csv", "id,cost\n1,$0.25\n2,$0.75\n")
    assert evalkit.score(path, value="cost").value("cost") == 0.5


def test_a_few_prices_stay_classes(write):
    path = write("p.csv", table(*[("$5", "$5"), ("$9", "$5"), ("$9", "$9")] * 9))
    assert evalkit.score(path, "recall", positive="$9").value("recall") == 0.5


def test_amounts_that_are_features_or_answers_stay_text(write):
    path = write("p.csv", "fee,y,pred\n$1.50,1,0.9\n€2.50,0,0.2\n$3.50,1,0.1\n")
    assert evalkit.score(path, "auc").value("auc") == 0.5
    path = write("p.csv", table(("$1.50", "$1.50"), ("€2.50", "$2.50"), ("$3.50", "$3.50")))
    assert evalkit.score(path, "accuracy").value("accuracy") == 2 / 3


def test_a_truth_of_any_name_is_read_beside_predicted_amounts(write):
    rows = "".join(f"${n}.50,${n + 1}.50\n" for n in range(30))
    assert evalkit.score(write("p.csv", f"sales,forecast\n{rows}"), "mae").value("mae") == 1

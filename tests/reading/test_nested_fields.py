"""Results of an evaluation, as its scripts save them."""

import json
import zipfile
from pathlib import Path

import pytest

RECORDS = [
    {"id": n, "judge": {"score": n + 0.5, "why": "fine"}, "meta": {"subject": "ab"[n // 3]}}
    for n in range(4)
]
FORMS = {
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "array": json.dumps(RECORDS, indent=1),
    "object": json.dumps({"config": {"seed": 1}, "stop": ["."], "results": RECORDS}, indent=1),
    "object on one line": json.dumps({"model": "m", "results": RECORDS}),
}
every_form = pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)


@every_form
def test_a_value_inside_an_object_is_a_column(score, text):
    assert score(text, value="judge.score", strata="meta.subject").value("judge.score") == 2.5


@every_form
@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"value": "score"}, "Did you mean 'judge.score'?"),
        ({"value": "judge.scor"}, "Did you mean 'judge.score'?"),
        ({"value": "judge.score", "by": "subject"}, "Did you mean 'meta.subject'?"),
        ({"value": "judge", "where": "id=1,2"}, "inside them: 'judge.score', 'judge.why'"),
    ],
)
def test_a_refusal_gives_the_path(refusal, text, options, told):
    assert told in refusal(text, **options)


@pytest.mark.parametrize("other", [RECORDS[:2], [1, 0, 1, 0]])
def test_an_object_with_two_tables_or_with_columns_is_refused(refusal, other):
    assert "one JSON object" in refusal(json.dumps({"results": RECORDS, "other": other}))


def test_marks_beside_a_gold_answer_are_offered_as_values(refusal):
    rows = ({"response": f"It is {n}", "gold": f"x{n}", "correct": n > 1} for n in range(4))
    assert "scored already, pass --value" in refusal("\n".join(map(json.dumps, rows)))


def test_a_file_of_pytorch_is_told_how_to_be_saved(refusal):
    with zipfile.ZipFile("outputs.pt", "w") as archive:
        archive.writestr("outputs/data.pkl", b"\x80\x02}.")
        archive.writestr("outputs/version", "3\n")
    assert "np.savez(" in refusal(Path("outputs.pt"))
    assert "np.savez(" in refusal(b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.")

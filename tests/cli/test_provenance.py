"""--provenance names every file that was read, in every report that can hold it."""

import hashlib
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest

import evalkit
from evalkit.commands.public import _without_credentials
from tests import running

ROWS = "id,y_true,y_pred\n" + "".join(f"{n},{n % 2},0.{n % 2 * 3 + n % 5}\n" for n in range(40))
DIGEST = hashlib.sha256(ROWS.encode()).hexdigest()


@pytest.fixture(autouse=True)
def _predictions_file(in_own_folder):
    Path("p.csv").write_text(ROWS)


def provenance(words, **options):
    run = running.invoke([*words.split(), "--provenance", "--json"], **options)
    assert run.exit_code == 0, run.stderr
    return json.loads(run.stdout)["provenance"]


def hashed(*paths):
    return [{"path": p, "sha256": hashlib.sha256(Path(p).read_bytes()).hexdigest()} for p in paths]


def test_it_has_the_version_the_options_and_the_files():
    Path("own.py").write_text("def one(y_true, y_pred):\n    return 1.0\n")
    Path("t.csv").write_text("".join(line.rpartition(",")[0] + "\n" for line in ROWS.split()))
    found = provenance("score p.csv --truth t.csv -m auc -m own.py:one")
    assert found["version"] == evalkit.__version__
    assert found["files"] == hashed("p.csv", "t.csv", "own.py")
    assert found["options"]["metric"] == ["auc", "own.py:one"]
    assert found["options"]["seed"] == 0
    assert "provenance" not in evalkit.score("p.csv").to_dict()


def test_shards_recipes_and_models_are_listed():
    Path("parts").mkdir()
    for name in ("a.csv", "b.csv", "_SUCCESS"):
        Path("parts", name).write_text(ROWS.replace("id,", "row,"))
    assert provenance("score parts -m brier")["files"] == hashed("parts/a.csv", "parts/b.csv")
    provenance("threshold p.csv --save r.json")
    assert provenance("apply r.json p.csv")["files"] == hashed("r.json", "p.csv")
    Path("d.csv").write_text(ROWS.replace("y_pred", "x"))
    Path("m.yaml").write_text("models:\n  - {name: nb, class: GaussianNB}\n")
    assert provenance("prune m.yaml d.csv --jobs 1")["files"] == hashed("m.yaml", "d.csv")


def test_stdin_and_pipes_are_hashed_from_the_bytes_that_were_read():
    assert provenance("score -", input=ROWS)["files"] == [{"path": "-", "sha256": DIGEST}]
    reader, writer = os.pipe()
    os.write(writer, ROWS.encode())
    os.close(writer)
    assert provenance(f"score /dev/fd/{reader}")["files"][0]["sha256"] == DIGEST
    os.close(reader)


def test_every_format_holds_it_and_a_second_run_gives_the_same_bytes():
    names = ["r.json", "r.md", "r.xml", "r.html"]
    words = ["threshold", "p.csv", "--provenance", "-o", "o.xlsx"]
    assert DIGEST[:12] in running.invoke([*words, *(f"--report={name}" for name in names)]).stdout
    assert all(DIGEST in Path(name).read_text() for name in names)
    properties = {each.get("name"): each.get("value") for each in ElementTree.parse("r.xml").iter()}
    assert properties["provenance.sha256.p.csv"] == DIGEST
    book = openpyxl.load_workbook("o.xlsx")
    assert book.custom_doc_props["provenance.sha256.p.csv"].value == DIGEST
    first = Path("o.xlsx").read_bytes()
    assert running.invoke([*words, "--json"]).stdout == Path("r.json").read_text()
    assert Path("o.xlsx").read_bytes() == first


def test_data_in_memory_stays_out_of_it():
    def hits(y_true, y_pred):
        return 1.0

    arrays = {"y_true": [1, 0], "y_pred": [0.87, 0.1], "cost": {"fp": 1, "fn": [0.87, 2]}}
    result = evalkit.score(**arrays, metrics=hits, provenance=True)
    found = result.to_dict()["provenance"]
    assert (found["files"], found["options"]["metric"]) == ([], "hits")
    assert "0.87" not in json.dumps(found)


@pytest.mark.parametrize("address", ["tls://me:p@/ss@host:8786", "tls://host:8786?token=1"])
def test_an_address_loses_its_credentials(address):
    assert _without_credentials(address) == "tls://host:8786"

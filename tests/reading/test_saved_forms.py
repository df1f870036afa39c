"""One table, saved in the ways that programs and people save it."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

TABLE = "id,y_true,y_pred\n1,1,0.9\n2,0,0.6\n3,1,0.5\n4,0,0.1\n"
BRIER = (0.01 + 0.36 + 0.25 + 0.01) / 4


def with_column(name, *cells):
    lines = zip(TABLE.splitlines(), (name, *cells), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


FORMS = {
    "plain": TABLE,
    "bom": "\ufeff" + TABLE,
    "crlf": TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "mixed line ends": TABLE.replace("\n", "\r\n", 2),
    "no last line end": TABLE.rstrip(),
    "tabs": TABLE.replace(",", "\t"),
    "bars": TABLE.replace(",", "|"),
    "decimal commas": TABLE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'y_true,y_pred\n1,"0,9"\n0,"0,6"\n1,"0,5"\n0,"0,1"\n',
    "spaces": TABLE.replace(",", " , "),
    "spaces before quotes": TABLE.replace(",0.", ', "0.').replace("\n", '" \n').replace('d"', "d"),
    "header case": TABLE.replace("id,y_true,y_pred", "ID,Y True,Y-Pred"),
    "unnamed index": TABLE.replace("id", ""),
    "index read back by pandas": TABLE.replace("id", "Unnamed: 0").replace("y_pred", "lr"),
    "index read back by R": TABLE.replace("id", "X").replace("y_pred", "lr"),
    "id by another name": TABLE.replace("id", "PassengerId").replace("y_pred", "lr"),
    "empty lines": TABLE.replace("\n", "\n\n"),
    "line of spaces": TABLE.replace("\n3", "\n  \n3"),
    "empty rows": TABLE.replace("\n3", "\n,,\n3") + ",,\n,,\n",
    "empty columns": TABLE.replace("\n", ",,\n"),
    "separator after the header only": TABLE.replace("y_pred", "y_pred,"),
    "title": "Run 7,,\n,,\n" + TABLE,
    "comments": "# run 7, seed 3\n# 2 folds\n" + TABLE,
    "separator line": "sep=;\n" + TABLE.replace(",", ";"),
    "exponents": TABLE.replace("0.9", "9E-1").replace("\n1,1", "\n1,1.000e+00"),
    "true and false": TABLE.replace(",1,", ",TRUE,").replace(",0,", ",False,"),
    "yes and no": TABLE.replace(",1,", ",Yes,").replace(",0,", ",no,"),
    "minus one": TABLE.replace(",0,", ",-1,"),
    "line break in a cell": with_column("note", '"two\n1,lines"', "b", "c", "d"),
    "quotes within a line": with_column("note", '"Hi" he said', '5" nail', "c", "d") + "\n",
    "long cell": with_column("note", "x" * 3_000_000, "b", "c", "d"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_form(form, value):
    assert value(FORMS[form], "brier") == BRIER


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("preds.csv", content)
        archive.writestr("__MACOSX/._preds.csv", b"\0")
    return packed.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "lz4": lambda content: pa.compress(content, "lz4", asbytes=True),
    "parquet": lambda content: pd.read_csv(io.BytesIO(content)).to_parquet(),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_format_is_known_by_content(packer, value):
    assert value(PACKERS[packer](TABLE.encode()), "brier") == BRIER


@pytest.mark.parametrize("packer", PACKERS)
def test_truncated_file_is_refused(packer, refusal):
    message = refusal(PACKERS[packer](TABLE.encode())[:-20])
    assert message.startswith(("Cannot read p.csv: ", "p.csv is a damaged Parquet file"))


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-8-sig"])
def test_named_encoding(encoding, value):
    table = "실제,예측\n양성,0.9\n음성,0.6\n양성,0.5\n음성,0.1\n".encode(encoding)
    assert value(table, "brier", encoding=encoding, y_true="실제", positive="양성") == BRIER


def test_named_separator(value):
    assert value(TABLE.replace(",", " "), "brier", sep="space") == BRIER


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("1,234.5;1,000.0", {}),
        ("1.234,5;1.000,0", {}),
        ("1\N{NO-BREAK SPACE}234,5;1000", {}),
        ("1'234.5;1'000", {}),
        ("1234.5;1,000", {"decimal": "."}),
        ("\N{MINUS SIGN}0.5;+234", {}),
    ],
)
def test_spellings_of_numbers(cells, options, value):
    assert value(f"y_true;y_pred\n{cells}\n", "mae", **options) == 234.5


def test_standard_input(cli):
    assert cli("score", "-", "-m", "auc", "--format", "value", stdin=TABLE).stdout == "0.75\n"


def test_process_substitution(write):
    write("p.gz", gzip.compress(TABLE.encode()))
    command = '"$0" -m evalkit score <(cat p.gz) -m auc --format value'
    done = subprocess.run(["bash", "-c", command, sys.executable], capture_output=True, check=True)
    assert done.stdout == b"0.75\n"


def test_row_names_as_r_writes_them(value):
    table = '"y_true"\t"y_pred"\n"1"\t1\t0.9\n"2"\t0\t0.6\n"3"\t1\t0.5\n"4"\t0\t0.1\n'
    assert value(table, "auc") == 0.75


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        (["['sea lion']", "['sea']", "[]"], ["['sea', 'lion']", "['sea']", "[]"]),
        (["{'a', 'b'}", "{'b'}", "set()"], ["{'a'}", "{'b'}", "set()"]),
        (["(1, 2)", "(2,)", "()"], ["(1,)", "(2,)", "()"]),
        (["[1, 2]", "[2]", "[]"], ["[np.int64(1)]", "[np.int64(2)]", "[]"]),
        (["[1, 2]", "[1, 2]", "[]"], ["[1.]", "[2. 1.]", "[]"]),
        (['["it\'s"]', "['a, b']", "[]"], ["['it', 's']", "['a, b']", "[]"]),
    ],
    ids=["spaces", "sets", "tuples", "numpy scalars", "float arrays", "quotes and commas"],
)
def test_lists_as_python_prints_them(truth, predicted, value):
    table = pd.DataFrame({"y_true": truth, "y_pred": predicted}).to_csv(index=False)
    assert value(table, "accuracy", task="multilabel") == 2 / 3

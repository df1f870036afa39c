"""Which files a glob or a managed folder stands for."""

from pathlib import Path

import pytest

import evalkit
from evalkit.errors import InputError
from evalkit.tables.source import sources_of
from tests import running

RIGHT, WRONG = "y_true,y_pred\n1,1\n0,0\n", "y_true,y_pred\n1,0\n0,1\n"


pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_a_glob_is_expanded_in_natural_order_unless_it_is_a_name(write):
    for name in ("m10.csv", "m2.csv", "m[2].csv", ".m3.csv"):
        write(name, RIGHT)
    assert [s.path.name for s in sources_of("*[0-9].csv")] == ["m2.csv", "m10.csv"]
    assert [s.path.name for s in sources_of("m[2].csv")] == ["m[2].csv"]
    assert [(s.model, s.path.name) for s in sources_of("a=m1*")] == [("a", "m10.csv")]
    assert [(s.model, s.run) for s in sources_of("a=m*[0-9].csv")] == [("a", 1), ("a", 2)]
    for truth in ("m*", "a=m*"):
        with pytest.raises(InputError, match="takes one file"):
            evalkit.score("m2.csv", truth=truth)
    with pytest.raises(InputError, match="none matches"):
        evalkit.score(Path("z*.csv"))
    assert "is an input" in running.invoke(["tune", "m*.csv", "-o", "m2.csv"]).stderr
    assert "is an input" in running.invoke(["blend", "a=m*.csv", "-o", "m10.csv"]).stderr


def test_a_glob_may_name_the_recipe(write):
    write("p.csv", "y_true,y_pred\n0,0.1\n1,0.2\n")
    evalkit.threshold("p.csv", folds=0).recipe.save("r1.json")
    assert list(evalkit.apply("r*.json", "p*.csv").to_frame().y_pred) == [0, 1]


@pytest.mark.parametrize(
    ("mark", "named"),
    [
        ("data/.hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("data/_spark_metadata/0", "streaming"),
        ("data/_temporary/0/part-1.csv", "_temporary"),
        ("data/k=1/_started_7", "_started_7"),
    ],
)
def test_a_folder_whose_files_are_not_its_rows_is_refused(mark, named, write):
    write("t/data/part-0.csv", RIGHT), write("t/data/_SUCCESS", ""), write(f"t/{mark}", "")
    with pytest.raises(InputError, match=named):
        evalkit.score("t/data")

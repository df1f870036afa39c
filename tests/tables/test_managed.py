"""Delta Lake tables as deltalake writes them, and folders with Databricks' commit files."""

import datetime
import json
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import evalkit
from evalkit import InputError

pytestmark = pytest.mark.usefixtures("in_own_folder")
both_routes = pytest.mark.parametrize("metric", ["mae", "medae"], ids=["streamed", "whole"])


def rows(error, **more):
    return pa.table({"y_true": [1.5, 2.5], "y_pred": [1.5 + error, 2.5 + error], **more})


def scored(metric="mae", by=None):
    return [(row.slice, row.value) for row in evalkit.score("t", metric, by=by).results]


@both_routes
def test_overwritten_and_deleted_rows_do_not_count(metric):
    write_deltalake("t", rows(100, k=["a", "b"]))
    write_deltalake("t", rows(1, k=["a", "b"]), mode="overwrite")
    write_deltalake("t", rows(50, k=["c", "c"]), mode="append")
    DeltaTable("t").delete("k <> 'a'")
    result = evalkit.score("t", metric)
    assert (result.rows, result.results[0].value) == (1, 1)


@both_routes
def test_partitions_are_columns(metric):
    day = [datetime.date(2024, 1, 5)] * 2
    write_deltalake("t", rows(1, k=["a b/%20", None], day=day), partition_by=["day", "k"])
    assert scored(metric, "day,k")[1:] == [
        ({"day": "2024-01-05", "k": "a b/%20"}, 1),
        ({"day": "2024-01-05", "k": ""}, 1),
    ]
    with pytest.raises(InputError, match="part of a Delta Lake table"):
        evalkit.score("t/day=2024-01-05")


@both_routes
@pytest.mark.parametrize("old", ["a", "z"])
def test_a_column_that_was_added_later_is_empty_in_older_files(metric, old):
    write_deltalake("t", rows(1, k=[old] * 2), partition_by=["k"])
    newer = rows(3, k=["m"] * 2, city=["Oslo"] * 2, later=[2.5, 3.5])
    write_deltalake("t", newer, mode="append", schema_mode="merge")
    found = evalkit.score("t", metric, y_pred="y_pred", by="city").results
    assert [(row.slice, row.value) for row in found[1:]] == [
        ({"city": "Oslo"}, 3),
        ({"city": ""}, 1),
    ]
    with pytest.raises(InputError, match="missing"):
        evalkit.score("t", metric, y_pred="later")
    assert evalkit.score("t", metric, y_pred="later", drop_missing=True).results[0].value == 1


def test_a_checkpoint_stands_for_the_versions_before_it():
    write_deltalake("t", rows(100))
    write_deltalake("t", rows(1), mode="overwrite")
    DeltaTable("t").create_checkpoint()
    Path(f"t/_delta_log/{0:020}.json").unlink()
    assert scored() == [(None, 1)]


def test_deletion_vectors_that_are_allowed_but_unused_do_no_harm():
    write_deltalake("t", rows(1), configuration={"delta.enableDeletionVectors": "true"})
    assert scored() == [(None, 1)]


def rewrite_log(change):
    log = Path(f"t/_delta_log/{0:020}.json")
    actions = {k: v for line in log.read_text().splitlines() for k, v in json.loads(line).items()}
    change(actions)
    log.write_text("\n".join(json.dumps({kind: action}) for kind, action in actions.items()))


def use_a_novel_feature(log):
    log["protocol"]["readerFeatures"].append("novel")
    log["protocol"]["writerFeatures"].append("novel")


# The second row is deleted. deltalake reads such vectors, but does not write them.
VECTOR = {
    "storageType": "i",
    "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg0rr91",
    "sizeInBytes": 34,
    "cardinality": 1,
}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda log: log["add"].update(deletionVector=VECTOR), "deletion vectors"),
        (lambda log: log["add"].update(path="../elsewhere.parquet"), "outside its folder"),
        (use_a_novel_feature, "novel"),
        (lambda log: log.pop("metaData"), "(?i:metadata)"),
    ],
)
def test_a_table_whose_files_are_not_its_rows_is_refused(change, reason):
    write_deltalake("t", rows(1), configuration={"delta.enableDeletionVectors": "true"})
    rewrite_log(change)
    with pytest.raises(InputError, match=f"Delta Lake table t: .*{reason}"):
        scored()


def test_column_mapping_is_refused():
    def mapped(log):
        schema = json.loads(log["metaData"]["schemaString"])
        for at, field in enumerate(schema["fields"]):
            other = schema["fields"][1 - at]["name"]
            field["metadata"] = {
                "delta.columnMapping.id": at + 1,
                "delta.columnMapping.physicalName": other,
            }
        settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "2"}
        log["metaData"].update(schemaString=json.dumps(schema), configuration=settings)
        log["protocol"] = {"minReaderVersion": 2, "minWriterVersion": 5}

    write_deltalake("t", rows(1))
    rewrite_log(mapped)
    with pytest.raises(InputError, match=r"(?i)column ?mapping"):
        scored()


@pytest.fixture
def overwritten(write):
    old, new, retried = "part-0-tid-9-a.csv", "part-0-tid-2-b.csv", "part-0-tid-2-c.csv"
    for name, error in ((old, 100), (new, 1), (retried, 50)):
        write(f"t/{name}", f"y_true,y_pred\n1.5,{1.5 + error}\n")
    for job, added, removed in ((9, [old], []), (2, [new], [old])):
        write(f"t/_started_{job}", "")
        write(f"t/_committed_{job}", json.dumps({"added": added, "removed": removed}))


def test_only_the_files_that_databricks_committed_and_kept_are_read(overwritten):
    assert scored() == [(None, 1)]


def test_a_committed_file_that_is_gone_is_refused(overwritten):
    Path("t/part-0-tid-2-b.csv").unlink()
    with pytest.raises(InputError, match=r"lacks 'part-0-tid-2-b\.csv'"):
        scored()


def test_a_commit_file_that_is_cut_short_is_refused(overwritten, write):
    write("t/_committed_2", '{"added":["part')
    with pytest.raises(InputError, match="_committed_2 should list the files"):
        scored()

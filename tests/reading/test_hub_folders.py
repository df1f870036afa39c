"""A hub's model-output folder: a folder for each model, and a file for each round."""

from pathlib import Path

import pandas as pd
import pytest

import evalkit

ROUNDS = ["2024-01-06", "2024-01-13", "2024-01-20"]


@pytest.fixture
def truth(write):
    """Saves the hub. Every quantile of a model misses by 2 or by 6, and one model joined late."""
    write("model-output/README.md", "# Model outputs\n\nOne folder, one model.\n")
    write("model-output/b-late/metadata-b-late.txt", "team_name: b\n")
    for model, miss, rounds in (("a-near", 2, ROUNDS), ("b-late", 6, ROUNDS[1:])):
        Path("model-output", model).mkdir(exist_ok=True)
        for day in rounds:
            cells = {"reference_date": day, "location": "01", "target_end_date": day}
            levels = {"output_type": "quantile", "output_type_id": [0.25, 0.5, 0.75]}
            table = pd.DataFrame(cells | levels | {"value": 100.5 + ROUNDS.index(day) + miss})
            path = f"model-output/{model}/{day}-{model}"
            if day == ROUNDS[-1]:
                table.iloc[:, ::-1].to_parquet(f"{path}.parquet")
            else:
                table.to_csv(f"{path}.csv", index=False)
    rows = "".join(f"{day},01,{100.5 + at}\n" for at, day in enumerate(ROUNDS))
    return write("truth.csv", f"date,location,observation\n{rows}")


def test_each_folder_is_a_model_with_its_own_rounds(values, truth):
    assert values(Path("model-output"), "wis", truth=truth) == {"a-near": 2, "b-late": 6}


def test_one_models_folder_is_read_alone(value, truth):
    assert value(Path("model-output/b-late"), "wis", truth=truth) == 6


def test_another_folder_among_the_models_is_refused(refusal, truth, write):
    write("model-output/old/a.csv", "value\n1\n")
    assert "old is a folder among the shards" in refusal(Path("model-output"), "wis", truth=truth)


def test_the_files_of_a_shells_glob_are_read_as_their_folder(values, truth):
    files = sorted(Path("model-output").glob("*/*"))
    assert values(files, "wis", truth=truth) == {"a-near": 2, "b-late": 6}
    assert values([f for f in files if "b-late" in f.name], "wis", truth=truth).popitem()[1] == 6


def test_blend_pairs_a_hubs_rows_in_any_order():
    cells = {"reference_date": ROUNDS[0], "location": ["01", "01", "01", "02"]}
    levels = {"output_type": ["mean", *["quantile"] * 3], "output_type_id": [None, 0.1, 0.9, 0.1]}
    first = pd.DataFrame(cells | levels | {"value": [5.5, 1.5, 9.5, 20.5]})
    first.to_csv("a.csv", index=False, na_rep="NA")
    other = first.assign(value=first.value + 2)[::-1]
    other.to_parquet("b.parquet", index=False)
    assert [*evalkit.blend(["a.csv", "b.parquet"]).to_frame().value] == [6.5, 2.5, 10.5, 21.5]
    other[1:].to_csv("c.csv", index=False)
    with pytest.raises(evalkit.InputError, match=r"c\.csv has no row for .*location='02'"):
        evalkit.blend(["a.csv", "c.csv"])
    kept = evalkit.blend(["a.csv", "c.csv"], unmatched="drop").to_frame()
    assert [*kept.value] == [6.5, 2.5, 10.5]

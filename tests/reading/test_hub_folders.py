"""A hub's model-output folder: a folder for each model, and a file for each round."""

from pathlib import Path

import pandas as pd
import pytest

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

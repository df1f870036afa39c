"""Columns that would change a mean or its interval without a word."""

import pytest

OPTIONS = {"value": "correct", "strata": "subject"}


@pytest.mark.parametrize("twin", ["Law", "law.", "\uff4caw"])
def test_a_stratum_spelt_in_two_ways_is_a_doubt(score, refusal, twin):
    table = f"id,subject,correct\n1,law,0\n2,law,0\n3,{twin},1\n4,art,1\n"
    assert "spell them alike" in refusal(table, **OPTIONS)
    accepted = score(table, accept="case_variants", **OPTIONS)
    assert accepted.value("correct") == pytest.approx(2 / 3)


def test_an_accent_is_one_letter_however_it_is_encoded(value):
    table = "id,subject,correct\n1,caf\u00e9,0\n2,cafe\u0301,1\n3,art,1\n"
    assert value(table, "correct", **OPTIONS) == 0.75


@pytest.mark.parametrize(("seeds", "told"), [("0123", True), ("0101", False), ("0011", False)])
def test_seeds_that_are_averaged_as_samples_are_pointed_out(notices, seeds, told):
    rows = "".join(f"{n // 2},{seed},{n % 3 > 0}\n" for n, seed in enumerate(seeds))
    assert ("seeds_as_samples" in notices(f"id,seed,correct\n{rows}", value="correct")) == told

import numpy as np
import pyarrow as pa
import pytest

from evalkit.tables.arrow import SortedKeys, surely_distinct, trimmed


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_repeat_is_never_missed(kind):
    generator = np.random.default_rng(0)
    for _ in range(300):
        cells = ["".join(generator.choice([*"01é"], size)) for size in generator.integers(0, 20, 6)]
        assert surely_distinct(pa.array(["x", *cells], kind)[1:]) == (len(set(cells)) == 6)
        assert not surely_distinct(pa.array([*cells, cells[2]], kind))


@pytest.mark.parametrize("pattern", ["{}", "customer-{:09d}", "{}@example.org"])
def test_usual_ids_are_told_apart_across_runs(pattern):
    cells = [pattern.format(number) for number in range(40_000)]
    assert surely_distinct(pa.array(cells))
    assert not surely_distinct(pa.array([*cells, cells[7]]))


@pytest.mark.parametrize("cell", ["7", " 7", "7\t", "\N{NO-BREAK SPACE}7", "a b", ""])
def test_trimmed(cell):
    assert trimmed(pa.array([cell])).to_pylist() == [cell.strip()]


def test_strings_are_matched_by_number_only_where_that_is_sure():
    def one_to_one(ours, theirs):
        return SortedKeys(ours).places_in(SortedKeys(theirs))

    long = ["a" * 8 + middle + "z" * 8 for middle in "12"]
    for cells in (["7", "07", "12"], ["question/1000", "question/2", "x"]):
        assert one_to_one(pa.array(cells), pa.array(cells[::-1])).tolist() == [2, 1, 0]
    for ours, theirs in (("ab", "ac"), ("aab", "aba"), (long[:1], long[1:]), (["\0a"], ["a"])):
        assert one_to_one(pa.array([*ours]), pa.array([*theirs])) is None

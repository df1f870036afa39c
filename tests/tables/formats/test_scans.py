import pytest

from evalkit import parallel
from evalkit.tables.formats import scans
from evalkit.tables.source import Content


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(scans, "_BLOCK_BYTES", 16)
    monkeypatch.setattr(parallel, "SMALLEST_SLICE", 50)


@pytest.mark.parametrize("word", ["Subtotals", "합계"])
def test_a_word_is_found_wherever_the_blocks_end(word):
    for before in range(0, 200, 3):
        text = f"mean\n{'1' * before},{word},{'2' * (200 - before)}"
        content = Content("rows", text.encode())
        assert scans.may_have_word(content, 5, ["total", "합계"])
        assert not scans.may_have_word(content, 5, ["mean"])


def test_each_byte_is_counted_once():
    for size in range(1, 200, 7):
        assert scans.count_quotes(Content("rows", b'"' * size), 1) == size - 1


def test_a_character_may_lie_across_two_blocks():
    for before in range(40):
        assert scans.count_quotes(Content("rows", ("a" * before + "합" * 60).encode()), 0) == 0

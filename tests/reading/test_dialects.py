"""Write a table in a random dialect, and read the same table back."""

import gzip
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from evalkit import InputError
from evalkit.options import Columns, FileFormat
from evalkit.reading import ReadRequirements, read
from evalkit.tables.labels import look_alikes

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    # Every example overwrites the one file.
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@dataclass(frozen=True)
class Dialect:
    sep: str
    decimal: str
    line_end: str
    quote_all: bool
    padding: str
    bom: bool
    title: bool
    shout: bool
    index: bool
    empty_columns: int
    empty_row: str | None
    last_line_end: bool
    compressed: bool

    def cell(self, content):
        text = repr(content).replace(".", self.decimal) if isinstance(content, float) else content
        if self.quote_all or any(mark in text for mark in (self.sep, '"', "\n")):
            text = '"' + text.replace('"', '""') + '"'
        return self.padding + text + self.padding

    def records(self, header, rows):
        """The text above the first row, and then each row's."""
        header = [name.upper().replace("_", " ") if self.shout else name for name in header]
        table = [header, *rows]
        if self.index:
            table = [[str(n) if n else "", *cells] for n, cells in enumerate(table)]
        texts = [self.sep.join(map(self.cell, c)) + self.sep * self.empty_columns for c in table]
        if self.empty_row is not None:
            gap = self.empty_row.replace(",", self.sep * (len(table[0]) + self.empty_columns - 1))
            texts[0] += self.line_end + gap
        if self.title:
            texts[0] = "Run 7, March" + self.line_end * 2 + texts[0]
        return texts

    def saved(self, header, rows):
        text = self.line_end.join(self.records(header, rows)) + self.line_end * self.last_line_end
        content = text.encode("utf-8-sig" if self.bom else "utf-8")
        return gzip.compress(content) if self.compressed else content


dialects = st.builds(
    Dialect,
    sep=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    padding=st.sampled_from(["", " "]),
    empty_columns=st.integers(0, 2),
    empty_row=st.sampled_from([None, "", "  ", ","]),
)
numbers = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e30, max_value=1e30)


def looks_like_rows(text):
    """Such a cell is refused as a stray quote, which tests/tables covers."""
    return "\n" in text and any(text.count(sep) >= 2 for sep in ",;\t|")


names = st.text('ab한é ,;|\t"\n#', max_size=6).filter(lambda text: not looks_like_rows(text))
names = names.map("<{}>".format)
number_rows = st.lists(st.tuples(numbers, numbers, names), max_size=8)


def read_back(path, **columns):
    # Hypothesis also draws the constants of whichever modules are loaded, so its examples depend on
    # the other tests. A cell may be -99, or the sum of the others. Here it is just a number.
    layout = FileFormat(accept="marked_truth,marked_predictions,possible_totals")
    return read(path, Columns(**columns), layout, ReadRequirements(by=["note"])).data


@seeded
@given(dialects, number_rows)
def test_numbers_come_back_exactly(write, dialect, rows):
    # The first row settles whether 1,234 has decimals or thousands.
    rows = [(0.5, 0.25, "<>"), *rows]
    path = write("p.csv", dialect.saved(["y_true", "y_pred", "note"], rows))
    data = read_back(path, task="regression")
    notes = [data.slices["note"].names[code] for code in data.slices["note"].codes]
    assert list(zip(data.truth, data.output.scores, notes, strict=True)) == rows


@seeded
@given(dialects, st.lists(st.tuples(names, names), min_size=1, max_size=8))
def test_labels_come_back_as_typed(write, dialect, pairs):
    pairs = [("a", "a"), *pairs]
    assume(not look_alikes({label for pair in pairs for label in pair}))
    rows = [(true, "x", predicted) for true, predicted in pairs]
    path = write("p.csv", dialect.saved(["y_true", "note", "y_pred"], rows))
    data = read_back(path, task="multiclass")
    found = zip(data.truth, data.output.decisions, strict=True)
    assert [(data.labels[true], data.labels[predicted]) for true, predicted in found] == pairs


@seeded
@given(dialects, number_rows, number_rows, st.sampled_from(["abc", "inf", "NA", "#REF!"]))
def test_bad_cell_is_located_as_an_editor_counts(write, dialect, before, after, bad):
    header, before = ["y_true", "y_pred", "note"], [(0.5, 0.25, "<>"), *before]
    path = write("p.csv", dialect.saved(header, [*before, (0.5, bad, "<>"), *after]))
    above = dialect.line_end.join(dialect.records(header, before)) + dialect.line_end
    with pytest.raises(InputError) as caught:
        read_back(path, task="regression")
    assert f"p.csv, line {len(above.splitlines()) + 1}, column " in str(caught.value)
    assert repr(bad) in str(caught.value)

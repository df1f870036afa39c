"""Rows between two stray quotes are refused, and a note of several lines is one cell."""

import pytest

from evalkit import InputError
from evalkit.options import FileFormat
from evalkit.tables.opening import open_file
from evalkit.tables.source import Content

HEADER = "y_true,y_pred,note\n"


def count_rows(text):
    return len(open_file(Content("p.csv", text.encode()), FileFormat(), {"y_true"}))


@pytest.mark.parametrize("before", [0, 3, 300])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("usual", "swallowed"),
    [
        ("1,0.9,ok", '0,NA,6 inch"'),
        ("1,0.9,ok", ',,6 inch"'),
        ("1,0.9,ok", '?,#DIV/0!,6 inch"'),
        ("1,0.9,ok", 'unsure,0.3,6 inch"'),
        ("1,0.9,ok", '\n1,0.2,\n0,0.1\n1,0.3,6 inch"'),
        ("1, 0.9, ok", '0, 0.3, 6 inch"'),
        ("cat,dog,ok", 'emu,yak,6 inch"'),
        ("cat,dog,ok", 'emu,,\n,yak,6 inch"'),
    ],
)
def test_swallowed_rows_are_refused(usual, swallowed, before, line_end):
    opening = usual.replace("ok", '"5 inch')
    text = HEADER + f"{usual}\n" * before + f"{opening}\n{swallowed}\n{usual}\n"
    with pytest.raises(InputError, match=f"line {before + 2}: a quote"):
        count_rows(text.replace("\n", line_end))


@pytest.mark.parametrize(
    "text",
    [
        'y_true,y_pred,"note\n1,0.9,a\n0,0.2,b"\n1,0.3,c\n',
        'y_true,y_pred,"note\n1,0.9,a\n0,0.2,b"\n',
        'note,y_true,y_pred\n"5 inch,1,0.9\n6 inch",0,0.2\nc,1,0.3\n',
        'y_true,y_pred,note\n"a,b",c,"5 inch\nd,e,6 inch"\n',
        'y_true\n1\n"0\n1"\n0\n\n',
    ],
    ids=["header", "header to end", "first column", "beside a quoted cell", "lone column"],
)
def test_stray_quotes_are_found_anywhere(text):
    with pytest.raises(InputError, match="is not closed until line"):
        count_rows(text)


@pytest.mark.parametrize(
    "note",
    ["a\nb", "Dear Kim,\n\nthanks", "sizes\n10, 20, 30", "well, yes, no\nso, there", "a\n\n", "\n"],
)
@pytest.mark.parametrize("row", ["1,0.9,{}", "cat,dog,{}", "{},1,0.9", "1,{},0.9", "{},1", "a,{}"])
def test_a_note_is_one_cell(note, row):
    header = ",".join(["y_true", "b", "c"][: row.count(",") + 1])
    cells = ["plain", f'"{note}"', "plain"]
    assert count_rows("\n".join([header, *map(row.format, cells)])) == 3


def test_words_where_numbers_belong_are_a_note():
    assert count_rows(HEADER + '1,0.9,"tags\nred,green,blue"\n0,0.2,ok\n') == 2

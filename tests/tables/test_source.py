"""The bytes behind a table."""

import sys

import pytest

from evalkit.tables.source import Content


@pytest.mark.parametrize("rows", [0, 100])
def test_a_stream_for_arrow_holds_nothing_of_pythons(rows):
    content = Content("stdin", b"1,0.5\n" * rows)
    references = sys.getrefcount(content.stored)
    with content.open_native() as stream:
        while_open = sys.getrefcount(content.stored)
        assert while_open == references
        assert stream.read() == content.stored

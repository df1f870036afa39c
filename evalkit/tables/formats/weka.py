"""Weka's distributions, which have one header over all classes and a * on the chosen one."""

import re
from collections.abc import Collection

from evalkit.options import FileFormat
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.source import Content

_HEADER = re.compile(rb"(?m)^(inst#,actual,predicted,error),distribution,*([^\r\n]*)(?=\s*(.*))")
_LABELS = re.compile(rb"(?m)^\d+,([^,]*),([^,]*),")


class DistributionTable(DelimitedTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        text = content.read()
        # A label is its class's position and name, as in 2:oak.
        labels = {label for pair in {*_LABELS.findall(text)} for label in pair}
        by_position = {label.strip(b"'").partition(b":")[0]: label for label in sorted(labels)}

        def name_each_class(header: re.Match[bytes]) -> bytes:
            start, attributes, first_row = header.groups()
            after = attributes.split(b",") if attributes else []
            classes = first_row.rstrip(b",\r").count(b",") - start.count(b",") - len(after)
            positions = (b"%d" % (at + 1) for at in range(classes))
            names = (b"prob_" + by_position.get(at, at + b":?") for at in positions)
            return b",".join([start, *names, *after])

        plain = re.sub(rb",\*(?=\d)", b",", _HEADER.sub(name_each_class, text))
        super().__init__(Content(content.name, plain), layout, expected)

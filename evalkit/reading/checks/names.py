"""Notices about the names of classes and slices."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from evalkit import limits
from evalkit.errors import listed, quoted
from evalkit.predictions import Array
from evalkit.reading.table_roles import JobRoles
from evalkit.results import Notice
from evalkit.schema import Banding, Schema
from evalkit.tables.bands import bands
from evalkit.tables.column import Column
from evalkit.tables.labels import name_order
from evalkit.tables.numbers import without_point_zero


def look_alikes(names: Iterable[str], what: str) -> Iterator[Notice]:
    by_look: dict[str, list[str]] = {}
    for name in names:
        look = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        by_look.setdefault(without_point_zero(" ".join(look.split())), []).append(name)
    if twins := [name for alike in by_look.values() if len(alike) > 1 for name in alike]:
        yield Notice(
            "case_variants",
            f"The {what} {listed(twins)} differ only in case, width, spacing or a final . or .0, "
            "and count as different.",
        )


def about_slices(job: JobRoles, schema: Schema) -> Iterator[Notice]:
    evidence = job.evidence
    for name, place in schema.slices.items():
        if banding := schema.bands.get(name):
            has_gaps = evidence.count(_is_missing, place) > 0
            if banding.quantiles and evidence.count(_merges_bands, place, banding):
                yield Notice(
                    "merged_slices",
                    f"{name} makes fewer than {banding.quantiles:,} slices, because rows with "
                    "the same value stay together.",
                )
        else:
            cells = evidence.ask(_slice_cells, place)
            yield from look_alikes(sorted({*cells} - {""}, key=name_order), "slices")
            has_gaps = "" in cells
        if has_gaps:
            column = quoted(banding.column if banding else name)
            yield Notice("empty_slice", f"Rows with no {column} form a slice of their own.")


def _is_missing(column: Column) -> Array:
    missing = column.missing(is_text=False)
    return np.zeros(0, bool) if missing is None else missing


def _merges_bands(column: Column, banding: Banding) -> Array:
    return np.array([len({*bands(column, banding).names} - {""}) < banding.quantiles])


def _slice_cells(column: Column) -> Counter[str]:
    problem = f"different values are over the limit of {limits.SLICES:,} slices."
    column.refuse_over(limits.SLICES, f"{problem} Name a coarser column, or cut it, as in age@4.")
    slices = column.slices()
    sizes = np.bincount(slices.codes, minlength=len(slices.names)).tolist()
    return Counter(dict(zip(slices.names, sizes, strict=True)))

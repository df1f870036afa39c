"""Notices about the slices of --by."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from evalkit import limits
from evalkit.errors import listed, quoted
from evalkit.predictions import Array
from evalkit.reading.table_roles import JobRoles
from evalkit.results import Notice
from evalkit.schema import Banding, Schema
from evalkit.tables.bands import bands
from evalkit.tables.column import Column
from evalkit.tables.labels import look_alikes, name_order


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
            if twins := look_alikes(sorted({*cells} - {""}, key=name_order)):
                yield Notice(
                    "case_variants",
                    f"The slices {listed(name for alike in twins for name in alike)} differ only "
                    "in case, width, spacing or a final point, and count as different.",
                )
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

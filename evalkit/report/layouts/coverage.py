"""What --coverage adds to a fit's report."""

from evalkit.findings import Findings
from evalkit.report.cells import number
from evalkit.report.document import Table
from evalkit.report.layouts.fitting import basis_name, honest_basis
from evalkit.report.layouts.tabulate import Columns, tabulate
from evalkit.results import SELECTED
from evalkit.sections import CoverageByClass, CoverageByPart, PartCoverage


def outcome(result: Findings) -> str:
    basis = honest_basis(result)
    values = {r.metric: r.value for r in result.results if (r.role, r.basis) == (SELECTED, basis)}
    size = "set_size" if "set_size" in values else "width"
    return (
        f"coverage {number(values['coverage'])} {basis_name(result)}, with a mean {size} of "
        f"{number(values[size])}."
    )


def title(result: Findings, section: CoverageByPart) -> str:
    return f"Coverage by {section.part}, {basis_name(result)}"


def by_part(result: Findings, section: CoverageByPart) -> Table:
    columns: Columns[PartCoverage] = {
        section.part: lambda entry: entry.label,
        "rows": lambda entry: entry.n,
        "coverage": lambda entry: entry.coverage,
        "set_size" if isinstance(section, CoverageByClass) else "width": lambda entry: entry.size,
    }
    return tabulate(title(result, section), section.entries, columns)

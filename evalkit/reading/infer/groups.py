"""Find the rows that belong together and the rows' weights, where no option names them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from evalkit.doubts import Doubt
from evalkit.errors import counted, listed, quoted
from evalkit.findings import Notice
from evalkit.options import Columns
from evalkit.predictions import REGRESSION, VALUES, Array
from evalkit.reading.convert.context import codes_of_groups
from evalkit.reading.evidence import Field
from evalkit.reading.ids import id_codes
from evalkit.reading.infer import column_names
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.series import forecast_roles
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import SERIES, Model, Place
from evalkit.tables.arrow import surely_distinct
from evalkit.tables.column import Column
from evalkit.tables.labels import look_alikes
from evalkit.tables.names import is_unnamed, looks_like_id, name_key

FEWEST_GROUPS = 20
"""Fewer values are fixed kinds of row, such as three stores, and no sample of units."""

_UNITS = {"group", "per", "time", "series", "query"}
_SAMPLE_WEIGHTS = ("sample_weight", "sample_weights", "sampleweight")
_WEIGHT = r"(weights?|wg?ts?)"
_BARE_WEIGHTS = re.compile(_WEIGHT)
_ROW_WEIGHTS = re.compile(
    r"(case|row|record|instance|example|obs(ervation)?|sampl(e|ing)|survey|design|importance|eval"
    rf"|freq(uency)?|ipw?|[pf])[_.]?{_WEIGHT}|{_WEIGHT}_col(umn)?"
)
_COUNTS = re.compile(r"n|counts?|cnt|freq(uency)?|(n|num|number)_?(of_)?(rows|obs|cases|samples)")
_MOST_CROSSED_COLUMNS = 5


def assign_weights(job: JobRoles, columns: Columns) -> None:
    """Take a column such as sample_weight for the weights, since it can mean nothing else."""
    for roles in job.all if columns.weight is None else ():
        for at, name in enumerate(roles.table.header):
            if name_key(name) in _SAMPLE_WEIGHTS and at not in roles.truth:
                roles.by_role.setdefault("weight", at)


def doubt_unused_weights(job: JobRoles, models: Sequence[Model]) -> Iterator[Doubt]:
    """Doubt a column that may say how much each row counts, and that no option has claimed."""
    if job.playing("weight"):
        return
    for roles in job.all:
        unused = [roles.field(at) for at in roles.unused(models)]
        guessed = roles.predicting(model for model in models if model.inferred and model.single)
        for field in (*unused, *map(roles.field, guessed)):
            what = _weighs_as(field, roles, unused, models)
            # Equal weights change nothing, and negative numbers are no weights.
            if what and field.holds_numbers and 0 <= field.profile.low < field.profile.high:
                yield Doubt(
                    "unused_weights",
                    f"{field.where} may hold {what}, or just describe them.",
                    [["--weight", field.name], ["--ignore", field.name]],
                )
                break


def _weighs_as(
    field: Field, roles: TableRoles, unused: Sequence[Field], models: Sequence[Model]
) -> str | None:
    key = name_key(field.name).strip("._")
    if _COUNTS.fullmatch(key):
        return "how often the rows occur" if _is_tally(field, roles, models) else None
    if _BARE_WEIGHTS.fullmatch(key):
        # Among other features, a plain weight is in kilograms.
        others = (other for other in unused if not _BARE_WEIGHTS.fullmatch(name_key(other.name)))
        return None if any(_is_feature(f) for f in others if f != field) else "the rows' weights"
    return "the rows' weights" if _ROW_WEIGHTS.fullmatch(key) else None


def _is_tally(counts: Field, roles: TableRoles, models: Sequence[Model]) -> bool:
    """Whether the other columns are crossed, with a row for each combination of their values."""
    named = (roles.place(at) for at, name in enumerate(roles.table.header) if not is_unnamed(name))
    others = [place for place in named if place != counts.place]
    complete = roles.predicting(models) and (roles.truth or len(roles.evidence.tables) == 1)
    if not complete or len(others) > _MOST_CROSSED_COLUMNS or not counts.preview.whole:
        return False
    first_rows = [*zip(*(roles.table.preview(p.position).cells for p in others), strict=False)]
    if len({*first_rows}) < len(first_rows):
        return False
    return bool(roles.evidence.ask_if_small(_are_crossed, *others))


def _are_crossed(*columns: Column) -> bool:
    repeat = len(columns) == 1 or all(4 * count_values(c) <= 3 * c.size for c in columns)
    return repeat and not _repeats(*columns)


def _is_feature(field: Field) -> bool:
    name, key = field.name, name_key(field.name)
    describes_row = is_unnamed(name) or looks_like_id(name) or read_name(name).kinds
    return not (describes_row or column_names.FOLD_OR_TIME.fullmatch(key)) and field.holds_numbers


def doubt_alike_strata(job: JobRoles) -> Iterator[Doubt]:
    """One row that is spelt otherwise would count as much as a whole stratum."""
    for place in job.playing("strata")[:1]:
        if twins := look_alikes(sorted(job.evidence.ask(_strata, place))):
            yield Doubt(
                "case_variants",
                f"{job.field(place).where} has the strata {listed(twins[0])}, which differ only in "
                "case, width, spacing or a final point. If they are one, spell them alike.",
            )


def _strata(column: Column) -> Counter[str]:
    return Counter(column.slices().names)


def group_candidates(roles: TableRoles, needs: ReadRequirements) -> list[int]:
    """The id-like columns, if the job makes intervals, tests or folds and no option gives units."""
    if not needs.heeds_groups or roles.by_role.keys() & _UNITS:
        return []
    claimed = {*roles.truth, *roles.slices.values(), roles.by_role.get("fold")}
    return [
        at
        for at, name in enumerate(roles.table.header)
        if at not in claimed and (_names_units(name) or [at] == roles.ids)
        if not roles.table.preview(at).fractional
    ]


def _names_units(name: str) -> bool:
    key = name_key(name)
    if key in ("group", "groups", *column_names.OBSERVATIONS):
        return True
    # R's X numbers the rows of the file, and pred_idx numbers a class.
    about_rows = key != "x" and not read_name(name).predicts
    period = column_names.FOLD_OR_TIME.fullmatch(key.rpartition("_")[0])
    return looks_like_id(name) and about_rows and not period


def assign_group(
    job: JobRoles, models: Sequence[Model], columns: Columns, needs: ReadRequirements, task: str
) -> Iterator[Notice]:
    """Of the id-like columns that repeat, the one with the fewest values gives the groups."""
    if not needs.heeds_groups or any(map(job.playing, _UNITS - {"series"})):
        return
    usual = forecast_roles(job, needs).get(SERIES) if needs.history else None
    if series := job.playing("series") or usual:
        _group_by_series(job, series[0], needs)
        return
    repeating = [
        (count, roles, at)
        for roles in job.all
        for at in _unused_candidates(roles, models, needs)
        if (count := _count_groups(roles.field(at), job.truth, task))
    ]
    if not repeating:
        return
    count, roles, at = min(repeating, key=lambda found: found[0])
    roles.by_role["group"], roles.group_inferred, group = at, True, roles.place(at)
    message = (
        f"Rows with one {quoted(group.name)} stay together in intervals, tests and new folds: "
        f"{counted(count, 'group')}."
    )
    folds, truth = job.playing("fold"), [field.place for field in job.truth]
    if needs.fitting and folds and columns.fold is None:
        ask = job.evidence.ask
        # In repeated cross-validation, a fit would be judged on copies of its own rows.
        if ask(_varies_within, group, folds[0]) and not ask(_varies_within, group, *truth):
            for each in job.all:
                each.by_role.pop("fold", None)
            message += f" New folds replace {quoted(folds[0].name)}, which parts such rows."
    yield Notice("grouped_rows", message)


def _group_by_series(job: JobRoles, series: Place, needs: ReadRequirements) -> None:
    """Series are the units, unless they are too few to fill folds or are each to be fitted."""
    fewest = FEWEST_GROUPS if needs.fitting else 2
    fitted_apart = needs.within_series and job.playing("series")
    if not fitted_apart and job.evidence.ask(_count_repeating_values, series) >= fewest:
        roles = next(roles for roles in job.all if roles.number == series.table)
        roles.by_role["group"], roles.group_inferred = series.position, True


def _unused_candidates(
    roles: TableRoles, models: Sequence[Model], needs: ReadRequirements
) -> list[int]:
    candidates = group_candidates(roles, needs)
    # An id of several columns that repeats is kept whole by any one of them.
    if len(roles.ids) > 1 and roles.evidence.ask(_repeats, *map(roles.place, roles.ids)):
        candidates += roles.ids
    unfit = roles.no_groups.union(roles.predicting(models))
    return [at for at in dict.fromkeys(candidates) if at not in unfit]


def _count_groups(field: Field, truth: Sequence[Field], task: str) -> int:
    """How many groups a column makes, or 0 if it makes none."""
    ask, places = field.evidence.ask, [each.place for each in truth]
    count = ask(_count_repeating_values, field.place)
    if count < FEWEST_GROUPS or field.holds_fractions:
        return 0
    if not field.evidence.count(_names_no_resample, field.place):
        return 0
    # A column such as class_id only spells the truth another way.
    spells_truth = task not in (REGRESSION, VALUES) and not ask(
        _varies_within, field.place, *places
    )
    return 0 if spells_truth and count <= ask(count_values, *places) else count


def _count_repeating_values(column: Column) -> int:
    """The number of different values, or 0 if none comes twice."""
    if surely_distinct(column.keys):
        return 0
    absent = column.missing(is_text=True)
    gaps, count = 0 if absent is None else int(absent.sum()), int(codes_of_groups(column).max()) + 1
    return 0 if count == column.size else count - gaps


def count_values(*columns: Column) -> int:
    return int(id_codes(columns).max()) + 1


def _repeats(*columns: Column) -> bool:
    return count_values(*columns) < columns[0].size


def _varies_within(group: Column, *columns: Column) -> bool:
    return count_values(group, *columns) > count_values(group)


def _names_no_resample(column: Column) -> Array:
    return ~column.matching(f"(?i:{column_names.RESAMPLE.pattern})")

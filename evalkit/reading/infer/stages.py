"""The stages of inferring a Schema that predictions, new rows and training tables share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from evalkit.choices import keyed_by_model
from evalkit.doubts import refuse_doubts
from evalkit.errors import InputError, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Names
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, REGRESSION
from evalkit.reading.checks import pairing
from evalkit.reading.checks.cells import check_cells
from evalkit.reading.checks.gaps import settle_gaps
from evalkit.reading.infer.groups import group_candidates
from evalkit.reading.infer.roles import slice_bands
from evalkit.reading.infer.series import forecast_columns, forecast_roles, paired_as_forecasts
from evalkit.reading.infer.stacks import id_columns_for_stack_search
from evalkit.reading.infer.task import may_be_classes
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Classes, Model, Place, Required, Schema
from evalkit.tables.preview import Form
from evalkit.tables.views import FirstRows

_ROLES = ("fold", "weight", "group", "per", "strata", "time", "series", "query", "item")
_ROLE_FORMS: dict[str, Form] = {
    "weight": "number",
    "fold": "coded",
    "per": "coded",
    "strata": "coded",
    "series": "coded",
}


@dataclass
class Inference:
    """What the stages have found so far, which `inspect` shows even if a later one refuses."""

    accept: Names | None
    """The codes of the doubts that the user has accepted."""
    job: JobRoles | None = None
    models: Sequence[Model] = ()
    task: str | None = None
    notices: list[Notice] = field(default_factory=list)

    def note(self, found: Iterable[Notice]) -> None:
        """Record notices, and raise if one is a doubt that is not accepted.

        Raising at once keeps a later stage from blaming a mere effect of the doubt's cause.
        """
        self.notices += refuse_doubts(found, self.accept)


def fetch_in_one_pass(
    job: JobRoles,
    search: Callable[[JobRoles], list[Model]],
    in_lists: Callable[[JobRoles, list[Model]], bool],
    needs: ReadRequirements,
    task: str | None,
) -> None:
    """Find the models on the first rows, then fetch every column that this used in one pass.

    `search` finds the models' columns, and `in_lists` says whether their cells hold lists.
    """
    # Models that came as arrays need no search.
    if all(roles.table.given_models for roles in job.all):
        return
    first = job.backed_by(Rows.first_of(job.evidence))
    guess: list[Model] = []
    with suppress(InputError):
        guess = search(first)
    lists = in_lists(first, guess)
    for roles in first.all:
        assert isinstance(roles.table, FirstRows)
        forms, asked = column_forms(first, roles, guess, needs, task, lists), roles.table.asked
        # If every column is in use, a row of empty cells is a row of empty lists, and must be kept.
        if lists and len(forms) == len(roles.table.header):
            roles.table.whole.keeps_empty_rows = True
        labels = {at: asked[at] for at in roles.truth if asked.get(at) == "coded"}
        job.evidence.prefetch(roles.number, asked | forms | labels)
    # Rows that are not data, such as a repeated header, would mislead the search on all rows, so
    # they are refused first.
    check_cells(job, places_of(guess))


def places_of(models: Iterable[Model]) -> list[Place]:
    return [place for model in models for place in model.places]


def column_forms(
    job: JobRoles,
    roles: TableRoles,
    models: Sequence[Model],
    needs: ReadRequirements,
    task: str | None,
    lists: bool = False,
) -> dict[int, Form]:
    """The columns of one table that will be read, each in the form that the task will ask for."""
    table, maybe_classes = roles.table, may_be_classes(job, needs, task)
    maybe_multiclass = maybe_classes and task != BINARY and needs.first("decisions") is not None
    forms: dict[int, Form] = {}
    for at in (*roles.truth, *roles.predicting(models)):
        preview = table.preview(at)
        if preview.numeric and not maybe_classes:
            forms[at] = "number"
        else:
            forms[at] = (
                "coded"
                if at in roles.truth or (maybe_multiclass and preview.whole)
                else preview.form
            )
    by_class = (p for model in models for p in model.by_class.values() if p.table == roles.number)
    forms |= {p.position: "number" for p in by_class if table.preview(p.position).numeric}
    if lists:
        forms = dict.fromkeys(forms, "text")
    forms = {at: table.preview(at).form for at in roles.extras.values()} | forms
    forms |= dict.fromkeys(roles.slices.values(), "coded")
    for at in forecast_columns(roles, needs).values():
        forms.setdefault(at, "coded")
    reads_ids = len(job.all) > 1 or needs.fitting or not job.truth
    for role, at in (*roles.by_role.items(), *(("id", at) for at in roles.further_ids)):
        if role != "id" or reads_ids:
            forms.setdefault(at, _ROLE_FORMS.get(role, "text"))
    for at in (*group_candidates(roles, needs), *id_columns_for_stack_search(roles, needs)):
        forms.setdefault(at, "text")
    return forms


def settle_rows(
    found: Inference,
    job: JobRoles,
    models: Sequence[Model],
    needs: ReadRequirements,
    lists: bool = False,
    truth_file: bool = False,
) -> tuple[Required, ...]:
    """Pair the tables' rows, and refuse or drop those with missing values.

    Returns the columns in which a missing value drops its row.
    """
    if not (needs.query or paired_as_forecasts(job, needs)):
        found.note(pairing.pair_rows(job, models))
    required = _required(job, models, needs, lists)
    found.note(settle_gaps(job, models, required, needs.gated))
    if not needs.query:
        pairing.refuse_differing_copies(job, models, truth_file, needs.fitting)
    return required if job.anchor.table.layout.drop_missing else ()


def _required(
    job: JobRoles, models: Sequence[Model], needs: ReadRequirements, lists: bool
) -> tuple[Required, ...]:
    """The columns that must have a value in every row. Lists are exempt, as they may be empty."""
    found = [
        Required(place, False)
        for model in models
        for place in model.places
        if place != model.single
    ]
    if not lists:
        holders = [job.anchor] if needs.query else job.all
        truths = (roles.field(at) for roles in holders for at in roles.truth)
        found += [Required(field.place, field.holds_text) for field in truths]
        truth_is_text = not all(field.profile.numeric for field in job.truth)
        for column in (job.field(model.single) for model in models if model.single):
            # Beside a truth of text, "None" may be a class, even if a model predicts nothing else.
            is_text = column.holds_text or (truth_is_text and not column.profile.numeric)
            found.append(Required(column.place, is_text))
    for role in ("weight", "group", "per", "strata", "series", "fold"):
        for column in map(job.field, job.playing(role)[:1]):
            # Outside a fit, a row needs a fold only if --na names a value of the fold column.
            if role != "fold" or needs.fitting or column.has_own_na:
                is_text = role in ("group", "per", "strata", "series") or column.holds_text
                found.append(Required(column.place, is_text))
    found += [Required(place, False) for place in job.playing("time")[:1] if needs.fitting]
    found += [Required(p, True) for role in ("query", "item") for p in job.playing(role)]
    return (*found, *_extras(job, needs).values())


def _extras(job: JobRoles, needs: ReadRequirements) -> dict[str, Required]:
    numeric = {extra.name for metric in needs.metrics for extra in metric.extras if extra.numeric}
    numeric.update(needs.prices)
    fields = {name: job.field(job.holding(name)[0]) for name in needs.extras}
    return {
        name: Required(field.place, name not in numeric and field.holds_text)
        for name, field in fields.items()
    }


def schema_of(
    job: JobRoles,
    task: str,
    classes: Classes,
    models: Sequence[Model],
    required: tuple[Required, ...],
    needs: ReadRequirements,
) -> Schema:
    slices = {
        name: roles.place(roles.slices[name])
        for name in needs.by
        for roles in reversed(job.all)
        if name in roles.slices
    }
    ignored = (
        roles.table.header[at]
        for roles in job.all
        for at in roles.unused(models)
        if roles.table.header[at] and roles.table.preview(at).numeric
    )
    return Schema(
        task=task,
        classes=classes,
        truth=tuple(field.place for field in job.truth),
        targets=classes.labels if task == REGRESSION else (),
        models=tuple(models),
        roles=_roles(job, needs),
        ids=next(iter(job.ids), ()),
        ignored=tuple(dict.fromkeys(ignored)),
        group_inferred=any(roles.group_inferred for roles in job.all),
        slices=slices,
        bands=slice_bands(job, slices),
        extras=_extras(job, needs),
        required=required,
        anchor=job.anchor.number,
        threshold=_threshold(models, needs),
    )


def _roles(job: JobRoles, needs: ReadRequirements) -> dict[str, tuple[Place, ...]]:
    """The columns of each role. Outside a fit, folds are unused and time only groups resamples."""
    roles = {role: places for role in _ROLES if (places := job.playing(role))}
    if not needs.fitting:
        roles.pop("fold", None)
        if (times := roles.pop("time", None)) and needs.resampled:
            roles["period"] = times
    return roles | forecast_roles(job, needs)


def _threshold(models: Sequence[Model], needs: ReadRequirements) -> float | Mapping[str, float]:
    cuts, names = needs.threshold, [model.name for model in models]
    if not isinstance(cuts, Mapping):
        return DEFAULT_THRESHOLD if cuts is None else cuts
    cuts = keyed_by_model(cuts, names, "--threshold")
    if missing := [name for name in names if name not in cuts]:
        raise InputError(
            f"{Flag('--threshold')} has no cut for {listed(missing)}. Name every model, or give "
            "one number for all."
        )
    return cuts

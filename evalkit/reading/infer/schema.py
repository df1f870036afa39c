"""The steps of inference, in order."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from evalkit.choices import keyed_by_model
from evalkit.errors import InputError, listed
from evalkit.options import Columns
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, MULTILABEL, REGRESSION
from evalkit.reading.checks import marks, notices, pairing
from evalkit.reading.checks.gaps import settle_gaps
from evalkit.reading.checks.strays import check_cells
from evalkit.reading.evidence import Evidence
from evalkit.reading.infer import features, pooling
from evalkit.reading.infer.classes import given_labels, settle_classes
from evalkit.reading.infer.encodings import probabilities_for, settle_encodings
from evalkit.reading.infer.fixed import with_fixed_parts
from evalkit.reading.infer.members import check_members, find_members, recipe_classes
from evalkit.reading.infer.models import find_models
from evalkit.reading.infer.roles import assign_roles, slice_bands
from evalkit.reading.infer.task import (
    class_names,
    may_be_classes,
    settle_task,
    stated_task,
    task_of_several,
    truth_in_lists,
)
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.sheets import Sheets
from evalkit.results import Notice
from evalkit.schema import Classes, Model, Required, Schema
from evalkit.tables.first_rows import FirstRows
from evalkit.tables.preview import Form

_ROLES = ("fold", "weight", "group", "per", "time", "query", "item")
_ROLE_FORMS: dict[str, Form] = {"weight": "number", "fold": "coded", "per": "coded"}


def infer(
    evidence: Evidence, columns: Columns, needs: ReadRequirements
) -> tuple[Schema, list[Notice]]:
    """What the tables' columns mean, and what the user should be told about that."""
    columns, needs = with_fixed_parts(evidence, columns, needs)
    sheets = assign_roles(evidence, columns, needs)
    stated = stated_task(columns, needs, len(sheets.truth))
    feature_places = features.feature_places(sheets, needs)

    # A row that is no observation would mislead the search for class columns, so it goes first.
    # Models that came as arrays need no search.
    if not all(sheet.table.given_models for sheet in sheets.all):
        guess = _fetch_in_one_pass(sheets, columns, needs, stated)
        check_cells(sheets, [place for model in guess for place in model.places])
    if len(sheets.truth) > 1 and not needs.features:
        stated = stated or task_of_several(sheets.truth, needs)
    marks.refuse_ignore_mark(sheets, stated or columns.task, given_labels(columns))
    models, told = _find_models(sheets, columns, needs, stated)
    lists = truth_in_lists(sheets, models, needs, stated)
    for sheet in sheets.all:
        evidence.prefetch(sheet.number, _forms(sheets, sheet.number, models, needs, stated))
    told += check_cells(sheets, [*(p for m in models for p in m.places), *feature_places.values()])

    if not needs.query:
        told += pairing.pair_rows(sheets, models)
    required = _required(sheets, models, needs, lists)
    told += settle_gaps(sheets, models, required)
    if not needs.query:
        pairing.refuse_differing_copies(sheets, models, columns.truth is not None, needs.fitting)

    task, classes, models = _settle_meaning(sheets, models, columns, needs, stated, lists)
    if needs.threshold is not None and task not in (BINARY, MULTILABEL):
        raise InputError(f"--threshold is for binary and multilabel tasks, not {task}.")
    found_features, about_features = features.settle_features(sheets, feature_places, needs)
    slices = {
        name: next(s.place(s.slices[name]) for s in sheets.all if name in s.slices)
        for name in needs.by
    }
    schema = Schema(
        task=task,
        classes=classes,
        truth=tuple(field.place for field in sheets.truth),
        targets=classes.labels if task == REGRESSION else (),
        truth_guessed=sheets.anchor.truth_guessed,
        models=tuple(settle_encodings(sheets, models, task, classes, needs, lists)),
        features=found_features,
        roles={
            role: places
            for role in _ROLES
            if (places := sheets.playing(role)) and (role not in ("fold", "time") or needs.fitting)
        },
        ids=next(iter(sheets.ids), ()),
        stacked_by=columns.model,
        slices=slices,
        bands=slice_bands(sheets, slices),
        extras=_extras(sheets, needs),
        required=required if sheets.anchor.table.layout.drop_missing else (),
        anchor=sheets.anchor.number,
        lists=lists,
        probabilities_for=probabilities_for(needs),
        scores_only=needs.fitting or needs.threshold is not None or not needs.labelled,
        threshold=_threshold(models, needs),
    )
    told += [*about_features, *marks.check_marks(sheets, schema, given_labels(columns), stated)]
    told += notices.about_input(sheets, schema, needs)
    return schema, [*told, *pooling.about_pooling(sheets, schema, columns, needs)]


def _threshold(models: Sequence[Model], needs: ReadRequirements) -> float | Mapping[str, float]:
    cuts, names = needs.threshold, [model.name for model in models]
    if not isinstance(cuts, Mapping):
        return DEFAULT_THRESHOLD if cuts is None else cuts
    cuts = keyed_by_model(cuts, names, "--threshold")
    if missing := [name for name in names if name not in cuts]:
        raise InputError(
            f"--threshold has no cut for {listed(missing)}. Name every model, or give one number "
            "for all."
        )
    return cuts


def _find_models(
    sheets: Sheets, columns: Columns, needs: ReadRequirements, task: str | None
) -> tuple[list[Model], list[Notice]]:
    if needs.recipe:
        return find_members(sheets, columns, needs.recipe)
    if needs.features or needs.trained_on:
        return [], []
    names, lists = (
        class_names(sheets, columns, needs, task),
        truth_in_lists(sheets, [], needs, task),
    )
    models = find_models(sheets, columns, names, lists)
    return models, notices.about_inferred_columns(sheets, models, columns)


def _fetch_in_one_pass(
    sheets: Sheets, columns: Columns, needs: ReadRequirements, task: str | None
) -> list[Model]:
    """Try the search for models on the first rows, and fetch what it needs. Returns its guess."""
    first = sheets.backed_by(Rows.first_of(sheets.evidence))
    guess: list[Model] = []
    with suppress(InputError):
        guess, _ = _find_models(first, columns, needs, task)
    for sheet in first.all:
        assert isinstance(sheet.table, FirstRows)
        forms, asked = _forms(first, sheet.number, guess, needs, task), sheet.table.asked
        # A row of nothing but empty lists is a row all the same.
        if truth_in_lists(first, guess, needs, task) and len(forms) == len(sheet.table.header):
            sheet.table.whole.keeps_empty_rows = True
        labels = {at: asked[at] for at in sheet.truth if asked.get(at) == "coded"}
        sheets.evidence.prefetch(sheet.number, asked | forms | labels)
    return guess


def _forms(
    sheets: Sheets, number: int, models: Sequence[Model], needs: ReadRequirements, task: str | None
) -> dict[int, Form]:
    """The columns of one table that will be read, each in the form that the task will ask for."""
    sheet = next(sheet for sheet in sheets.all if sheet.number == number)
    table, of_classes = sheet.table, may_be_classes(sheets, needs, task)
    many_labels = of_classes and task != BINARY and needs.first("decisions") is not None
    forms: dict[int, Form] = {}
    for at in (*sheet.truth, *sheet.predicting(models)):
        preview = table.preview(at)
        if preview.numeric and not of_classes:
            forms[at] = "number"
        else:
            forms[at] = (
                "coded" if at in sheet.truth or (many_labels and preview.whole) else preview.form
            )
    by_class = (p for model in models for p in model.by_class.values() if p.table == number)
    forms |= {p.position: "number" for p in by_class if table.preview(p.position).numeric}
    if truth_in_lists(sheets, models, needs, task):
        forms = dict.fromkeys(forms, "text")
    own_features = features.feature_places(sheets, needs).values()
    forms |= {p.position: table.preview(p.position).form for p in own_features if p.table == number}
    forms = {at: table.preview(at).form for at in sheet.extras.values()} | forms
    forms |= dict.fromkeys(sheet.slices.values(), "coded")
    reads_ids = len(sheets.all) > 1 or needs.keeps_ids or table.small
    for role, at in (*sheet.roles.items(), *(("id", at) for at in sheet.further_ids)):
        if role != "id" or reads_ids:
            forms.setdefault(at, _ROLE_FORMS.get(role, "text"))
    if sheet is sheets.anchor and needs.labelled and (needs.fitting or table.small):
        for at in pooling.observation_columns(sheet):
            forms.setdefault(at, "text")
    return forms


def _required(
    sheets: Sheets, models: Sequence[Model], needs: ReadRequirements, lists: bool
) -> tuple[Required, ...]:
    """The columns in which a gap costs the row. Lists may be empty."""
    found = [
        Required(place, False)
        for model in models
        for place in model.places
        if place != model.single
    ]
    if not lists:
        holders = [sheets.anchor] if needs.query else sheets.all
        truths = (sheet.field(at) for sheet in holders for at in sheet.truth)
        found += [Required(field.place, field.holds_text) for field in truths]
        named = not all(field.profile.numeric for field in sheets.truth)
        for field in (sheets.field(model.single) for model in models if model.single):
            # Where None is a class, a model may well say so in every row.
            is_text = field.holds_text or (named and not field.profile.numeric)
            found.append(Required(field.place, is_text))
    for role in ("weight", "group", "per", "fold"):
        for field in map(sheets.field, sheets.playing(role)[:1]):
            # Outside a fit, folds matter only once --na has named the rows that are in none.
            if role != "fold" or needs.fitting or field.has_own_na:
                found.append(Required(field.place, role in ("group", "per") or field.holds_text))
    found += [Required(place, False) for place in sheets.playing("time")[:1] if needs.fitting]
    found += [Required(p, True) for role in ("query", "item") for p in sheets.playing(role)]
    return (*found, *_extras(sheets, needs).values())


def _extras(sheets: Sheets, needs: ReadRequirements) -> dict[str, Required]:
    numeric = {extra.name for metric in needs.metrics for extra in metric.extras if extra.numeric}
    fields = {name: sheets.field(sheets.holding(name)[0]) for name in needs.extras}
    return {
        name: Required(field.place, name not in numeric and field.holds_text)
        for name, field in fields.items()
    }


def _settle_meaning(
    sheets: Sheets,
    models: list[Model],
    columns: Columns,
    needs: ReadRequirements,
    stated: str | None,
    lists: bool,
) -> tuple[str, Classes, list[Model]]:
    """The task, its classes, and the models with those marked that hold labels."""
    if needs.trained_on:
        return needs.trained_on.task, needs.trained_on.classes, models
    if needs.recipe:
        classes = recipe_classes(needs.recipe)
        return needs.recipe.task, classes, check_members(sheets, models, needs.recipe)
    if needs.features:
        task = features.training_task(sheets, columns, needs, needs.features.classify)
    else:
        task = settle_task(sheets, models, columns, needs, stated, lists)
    if (task == REGRESSION and len(sheets.truth) == 1) or needs.query:
        return task, Classes(), models
    return settle_classes(sheets, models, columns, needs, task, lists)

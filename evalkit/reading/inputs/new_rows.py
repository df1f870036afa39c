"""Read new predictions for a recipe, whose inputs are found by name and never by position."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat, each
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, REGRESSION
from evalkit.reading.checks.cells import check_cells
from evalkit.reading.infer import stages
from evalkit.reading.infer.by_position import refuse_rankings, with_fitted_order
from evalkit.reading.infer.class_columns import ClassNames
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.encodings import settle_encodings
from evalkit.reading.infer.models import find_models, named_after_files
from evalkit.reading.infer.roles import assign_known_id, assign_roles, is_row_number, likely_names
from evalkit.reading.infer.series import has_dated_series
from evalkit.reading.infer.stages import Inference
from evalkit.reading.inputs.fitted_columns import (
    dict_as_table,
    in_shown_order,
    refuse_data_as_header,
    with_column_0_settled,
    with_scores_for_labels,
)
from evalkit.reading.inputs.fitted_inputs import (
    recipe_scale_doubts,
    stand_in_notice,
    stated_scales,
    with_recipe_scales,
)
from evalkit.reading.long_form import with_a_row_a_forecast
from evalkit.reading.pipeline import Reading, open_predictions, reading_of
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import HELD_THE_TRUTH, JobRoles, TableRoles
from evalkit.reading.unstack import unstack_new_rows
from evalkit.schema import Classes, Model
from evalkit.tables.labels import label_key
from evalkit.tables.names import name_key, path_words
from evalkit.tables.source import Inputs

if TYPE_CHECKING:
    from evalkit.steps.recipe import Expectations

_OF_SPLIT = {"oof", "cv", "train", "val", "valid", "validation", "holdout", "test", "pred", "preds"}
"""Words that say which rows a column predicts, and not which model it is of."""


def read_for_recipe(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    expects: "Expectations",
    other_id: Sequence[str] = (),
) -> Reading:
    """The recipe supplies the task, the classes and the models. `other_id` may be the id too."""
    return rows_for_recipe(inputs, columns, layout, expects, other_id)[0]


def rows_for_recipe(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    expects: "Expectations",
    other_id: Sequence[str] = (),
    by: Sequence[str] = (),
    usual_roles: Iterable[tuple[str, str]] = (),
) -> tuple[Reading, Rows]:
    """Also the tables, for further columns. The `usual_roles` are given to columns that exist."""
    needs, found = ReadRequirements(prices=expects.prices, by=by), Inference(layout.accept)
    known_ids = [each(expects.id), other_id]
    known = (*known_ids[0], *other_id, *expects.inputs, *expects.columns, *each(expects.series))
    inputs = dict_as_table(inputs, expects)
    rows = open_predictions(inputs, columns, layout, likely_names(columns, needs, known), needs)
    refuse_rankings(rows)
    rows, columns = with_a_row_a_forecast(rows, columns, needs)
    rows, columns, _ = unstack_new_rows(rows, columns, expects.model)
    asked, columns = columns, with_fitted_order(rows, columns, expects)
    for role, name in (("series", expects.series), *usual_roles):
        if name and any(table.find(name) is not None for table in rows.tables):
            named: dict[str, Any] = {role: getattr(columns, role) or name}
            columns = replace(columns, **named)
    job = assign_roles(rows, columns, needs)
    for roles in job.all:
        _assign_remembered(roles, columns, expects, known_ids)
    if _are_submissions(job, expects):
        for roles in job.all:
            roles.left_out = {at: w for at, w in roles.left_out.items() if w != HELD_THE_TRUTH}
    stages.fetch_in_one_pass(
        job, lambda first: find_members(first, columns, expects)[0], lambda *_: False, needs, None
    )
    models, stand_in, renamed = find_members(job, columns, expects)
    for roles in job.all:
        rows.prefetch(roles.number, stages.column_forms(job, roles, models, needs, None))
    found.note(check_cells(job, stages.places_of(models)))
    for own, name in renamed.items():
        message = f"Took {quoted(own)} for the recipe's input {quoted(name)}."
        found.note([Notice("renamed_input", message)])
    models = [*_as_they_show(found, job, models, asked, expects)]
    required = stages.settle_rows(found, job, models, needs)

    task, classes, needed_by = expects.task, recipe_classes(expects), "the recipe"
    models = check_members(job, models, expects)
    stated = stated_scales(job, models, columns.scale, expects)
    models = [*with_recipe_scales(models, stated, expects)]
    models = [*settle_encodings(job, models, task, classes, needs, False, needed_by, expects.raw)]
    schema = stages.schema_of(job, task, classes, models, required, needs)
    schema = replace(schema, stacked_by=columns.model, probabilities_for=needed_by)
    reading = reading_of(rows, schema, (), keep_ids=True)
    if expects.spread_columns:
        outputs = {name: output.with_point() for name, output in reading.data.models.items()}
        reading = replace(reading, data=replace(reading.data, models=outputs))
    found.note(n for n in reading.notices if n not in rows.notices)
    found.note(recipe_scale_doubts(job, models, reading.data, stated, expects))
    if stand_in is not None:
        table = job.anchor.table
        bare = table.positional or (bool(table.given_models) and stand_in == "y_pred")
        chosen = bare or bool(each(columns.y_pred) or each(columns.proba))
        found.note([stand_in_notice(stand_in, chosen, reading.data, expects)])
    return replace(reading, notices=tuple(found.notices)), rows


def _as_they_show(
    found: Inference,
    job: JobRoles,
    models: Sequence[Model],
    columns: Columns,
    expects: "Expectations",
) -> Iterator[Model]:
    """The members, which were found by name, once their cells have been held against the fit."""
    classes, flagged = _class_names(expects), bool(each(columns.y_pred) or each(columns.proba))
    if not flagged:
        refuse_data_as_header(job, models, classes, expects)
    for model in models:
        model, of_name = with_column_0_settled(job, model, columns, expects)
        model, of_scores = with_scores_for_labels(job, model, classes, flagged, expects)
        model, of_order = in_shown_order(job, model, classes, columns, expects)
        found.note([*of_name, *of_scores, *of_order])
        yield model


def _assign_remembered(
    roles: TableRoles, columns: Columns, expects: "Expectations", known_ids: Sequence[Sequence[str]]
) -> None:
    """Find the id that the recipe remembers, and rule out its truth's column as a prediction."""
    if columns.id is None:
        assign_known_id(roles, known_ids)
    table, flagged = roles.table, each(columns.y_pred) or each(columns.proba)
    reasons = dict.fromkeys(() if flagged else expects.truth, HELD_THE_TRUTH)
    for name, reason in (reasons | {"y_true": "named as the truth"}).items():
        if (at := table.find(name)) is not None:
            roles.left_out[at] = reason
    if "id" not in roles.by_role and not (roles.evidence.tables[1:] and has_dated_series(roles)):
        alike = [at for at in roles.free if is_row_number(roles, at)]
        if len(alike) == 1 and table.header[alike[0]] not in (*expects.inputs, *expects.columns):
            roles.by_role["id"] = alike[0]


def _are_submissions(job: JobRoles, expects: "Expectations") -> bool:
    """Whether the columns with the truth's name hold predictions, as those of a submission do.

    They must be all that each table has. And they cannot be the truth, either because each member
    has a file of them, or because a class is no fraction.
    """
    fields = []
    for roles in job.all:
        named = [roles.field(at) for at, why in roles.left_out.items() if why == HELD_THE_TRUTH]
        if not named or not all(is_row_number(roles, at) for at in roles.free):
            return False
        fields += named
    if len(job.all) > 1 and len(expects.inputs) > 1:
        return True
    fractional_truth = expects.task == REGRESSION or any(g % 1 for g in expects.grades or ())
    return not fractional_truth and all(field.holds_fractions for field in fields)


def recipe_classes(expects: "Expectations") -> Classes:
    spellings = {label_key(label): label for label in expects.headings}
    return Classes(spellings, expects.grades, expects.positive is not None)


def _class_names(expects: "Expectations") -> ClassNames:
    return ClassNames(recipe_classes(expects).spellings, expects.task in (MULTILABEL, REGRESSION))


def _as_plain_score(model: Model, classes: ClassNames) -> Model:
    """Read a model as one plain score, as a recipe that records no sources expects."""
    if model.confidence:
        return Model(model.name, model.confidence)
    lone = model.places[0] if model.by_class and len(model.places) == 1 else None
    return Model(model.name, lone) if lone and not classes.is_plainly_named(lone.name) else model


def find_members(
    job: JobRoles, columns: Columns, expects: "Expectations"
) -> tuple[list[Model], str | None, dict[str, str]]:
    """The recipe's inputs under the recipe's names, and the own name of any that stands in.

    Last come the inputs that were found under another split's name, by that name.
    """
    named = bool(each(columns.y_pred) or each(columns.proba))
    remembered = [
        []
        if named or roles.table.positional or roles.table.given_models
        else _as_remembered(roles, expects)
        for roles in job.predictions
    ]
    models = named_after_files(job, remembered)
    if not all(remembered):
        columns = columns if named else _as_when_fitted(columns, job, expects)
        classes = _class_names(expects) if expects.headings else None
        rest = [m for m in find_models(job, columns, classes) if not remembered[m.places[0].table]]
        if classes and not (named or expects.sources):
            rest = [_as_plain_score(model, classes) for model in rest]
        models = sorted([*models, *rest], key=lambda model: model.places[0].table)
    known = (*expects.inputs, *expects.unused)
    by_path = _names_in_paths(job, models, known)
    by_split = {} if by_path else _names_of_other_split(models, known)
    by_path |= by_split
    members: dict[str, list[Model]] = {}
    for name in expects.inputs:
        found = [*_with_name(name, models, by_path, expects)]
        if not (named or expects.class_columns) and len(job.all) == 1:
            found += _own_column(name, models, job)
        if found:
            runs = [model for model in models if model.name == found[0].name]
            members[name] = [replace(run, name=name) for run in (runs if runs[1:] else found[:1])]
    absent = [name for name in expects.inputs if name not in members]
    if not absent:
        used = {run.places[0] for runs in members.values() for run in runs}
        renamed = {
            m.name: by_split[m.name] for m in models if m.name in by_split and m.places[0] in used
        }
        return [run for runs in members.values() for run in runs], None, renamed
    offered = [*dict.fromkeys(model.name for model in models)]
    if len(expects.inputs) == len(offered) == 1:
        model, (name,) = models[0], absent
        if named or by_path.get(model.name, model.name) not in expects.unused:
            return [replace(run, name=name) for run in models], model.name, {}
    unknown = [name for name in offered if name not in known]
    way_out = (
        f"Name each array, as in {{{quoted(absent[0])}: values}}."
        if job.anchor.table.given_models
        else f"Name a file's model as in {absent[0]}=FILE, or rename its column."
    )
    raise InputError(
        f"The recipe needs the model {listed(absent)}, but the input has only {listed(offered)}."
        f"{suggestion(absent[0], unknown)} {way_out}"
    )


def _as_remembered(roles: TableRoles, expects: "Expectations") -> list[Model]:
    """The models whose columns are all in this table, read as they were for the fit."""
    find, models = roles.table.find, dict[tuple[str, ...], Model]()
    for name, source in expects.sources.items():
        spread = expects.spread_columns.get(name, ())
        names = tuple(dict.fromkeys((*source.names, *spread)))
        places = {each: roles.place(at) for each in names if (at := find(each)) is not None}
        if source.confidence in places and source.column not in places:
            purpose = f"to say what {quoted(source.confidence)} is the confidence in"
            raise roles.table.lacks(str(source.column), purpose)
        if len(places) == len(names):
            ends = tuple(places[column] for column in spread)
            models[names] = Model(
                name.rpartition(":")[2] if len(roles.evidence.tables) > 1 else name,
                places.get(source.column or ""),
                {label_key(label): places[column] for label, column in source.by_class.items()},
                places.get(source.confidence or ""),
                quantiles=dict(zip(expects.levels, ends, strict=False)),
                bounds=ends if expects.reads_bounds else (),
            )
    # Members that came from a file each share their columns, so this table could be any of them.
    sources = [(own, expects.spread_columns.get(name)) for name, own in expects.sources.items()]
    shared = len(sources) > 1 and all(source == sources[0] for source in sources)
    return [replace(m, name=m.places[0].name) if shared else m for m in models.values()]


def _as_when_fitted(columns: Columns, job: JobRoles, expects: "Expectations") -> Columns:
    """Take the columns that the recipe was fitted on as predictions, if every table has them."""
    tables = [roles.table for roles in job.all]
    lacking = any(table.find(name) is None for table in tables for name in expects.columns)
    # y_pred may hold decisions beside class columns, which the usual search sorts out.
    if lacking or expects.columns in ((), ("y_pred",)) or tables[0].given_models:
        return columns
    if len(expects.columns) == 1:
        return replace(columns, y_pred=expects.columns)
    if tables[0].positional and len(tables[0].header) == len(expects.columns):
        return columns
    return replace(columns, proba=expects.columns, labels=expects.headings)


def _with_name(
    name: str, models: Sequence[Model], by_path: dict[str, str], expects: "Expectations"
) -> Iterator[Model]:
    """The models that bear a member's name, surest first."""
    yield from (model for model in models if model.name == name)
    free = [model for model in models if model.name not in (*expects.inputs, *expects.unused)]
    alike = [model for model in free if name_key(model.name) == name_key(name)]
    for found in (alike, [model for model in free if by_path.get(model.name) == name]):
        yield from found if len({model.name for model in found}) == 1 else ()


def _own_column(name: str, models: Sequence[Model], job: JobRoles) -> list[Model]:
    """A column of that name which the usual search passed over, as it does beside y_pred."""
    at = job.anchor.table.find(name)
    if at is None or any(model.by_class and model.name == name for model in models):
        return []
    return [Model(name, job.anchor.place(at))]


def _names_in_paths(job: JobRoles, models: Sequence[Model], known: Sequence[str]) -> dict[str, str]:
    """The known name that each file's path holds, if the paths are alike in all else.

    Fewer files share more words: of lgb_a, lgb_b and lr, the first two alone are named a and b.
    """
    names, rests = {}, set()
    for model in models:
        table = model.places[0].table
        source = job.evidence.sources[table]
        alone = sum(other.places[0].table == table for other in models) == 1
        if source.path is None or source.model is not None or not alone:
            continue
        path = _spaced(str(source.path))
        if name := max((name for name in known if _spaced(name) in path), key=len, default=None):
            names[model.name] = name
            rests.add(path.replace(_spaced(name), " ", 1))
    return names if len(rests) == 1 else {}


def _names_of_other_split(models: Sequence[Model], known: Sequence[str]) -> dict[str, str]:
    """The known name that each model has but for its split, as test_lgb has oof_lgb."""

    def rest(name: str) -> tuple[str, ...]:
        return tuple(word for word in path_words(name_key(name)) if word not in _OF_SPLIT)

    names, offered = {}, {name_key(model.name) for model in models}
    for own in (model.name for model in models if model.name not in known):
        alike, says = [name for name in known if rest(name) == rest(own)], read_name(own)
        # A bare `price` beside the fit's `oof_price` is more likely a feature, and y_test a truth.
        is_model = says.names_method or (says.stem and len(rest(own)) < len(path_words(own)))
        if is_model and len(alike) == 1 and name_key(alike[0]) not in offered:
            names[own] = alike[0]
    return names


def _spaced(path: str) -> str:
    return f" {' '.join(path_words(path))} "


def check_members(job: JobRoles, models: Sequence[Model], expects: "Expectations") -> list[Model]:
    """Refuse a member whose columns are not of the shape that the recipe was fitted on."""
    for model in models:
        table, name = job.field(model.places[0]).table.name, quoted(model.name)
        if expects.class_columns and not model.by_class and model.name not in expects.labelled:
            noun = "target" if expects.targets else "class"
            raise InputError(
                f"{table}: the recipe needs a column for each {noun} ({listed(expects.headings)}) "
                f"of the model {name}. Name them with {Flag('--proba')}."
            )
        if (
            expects.task == BINARY
            and not (model.by_class or model.confidence)
            and not _scores_positive(model, expects)
        ):
            raise InputError(
                f"{table}: which class does {quoted(model.places[0].name)} score? The recipe was "
                f"fitted on {listed(expects.columns) or 'class columns'}. Name the column after "
                f"one of {listed(expects.labels)}."
            )
        if expects.task == ORDINAL and model.by_class and not expects.class_columns:
            raise InputError(
                f"The recipe takes one score a row for {name}. Pass {Flag('--y-pred')}."
            )
    return [
        replace(m, single=None)
        if m.by_class
        else replace(m, holds_labels=m.name in expects.labelled or bool(m.confidence))
        for m in (_with_needed_spread(job, model, expects) for model in models)
    ]


def _with_needed_spread(job: JobRoles, model: Model, expects: "Expectations") -> Model:
    """The model with only the quantiles or bounds that the steps read. It must have those."""
    absent = [f"{level:g}" for level in expects.levels if level not in model.quantiles]
    wanted = ""
    if absent:
        wanted = f"the quantile{'s' * (len(absent) > 1)} at {listed(absent, show=str)}"
    elif expects.reads_bounds and not model.bounds:
        wanted = "the low and high bounds"
    elif not (expects.spread_columns or model.point_places):
        wanted = "a point prediction"
    if wanted:
        source = expects.sources.get(model.name)
        known = expects.spread_columns.get(model.name) or (source and each(source.column))
        raise InputError(
            f"{job.field(model.places[0]).table.name}: the recipe needs {wanted} of the model "
            f"{quoted(model.name)}." + (f" It was fitted on {listed(known)}." if known else "")
        )
    quantiles = {level: model.quantiles[level] for level in expects.levels}
    return replace(model, quantiles=quantiles, bounds=model.bounds if expects.reads_bounds else ())


def _scores_positive(model: Model, expects: "Expectations") -> bool:
    """Whether a column that names no class can be taken for the positive class's."""
    source = expects.sources.get(model.name)
    if source and source.by_class and expects.positive not in source.by_class:
        return False
    classes, (name, *others) = _class_names(expects), expects.columns or ("",)
    named = not others and (expects.sources or classes.is_plainly_named(name))
    lone = classes.class_of(name) if named else None
    return expects.positive is not None and lone in (None, label_key(expects.positive))

"""Find each model's columns, and name the models."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from string import digits

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.options import Columns, each, split_names
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.by_position import given_models, models_by_position
from evalkit.reading.infer.class_columns import (
    ClassNames,
    find_class_columns,
    match_named_columns,
    named_by_chance,
    prefix_of,
    sum_to_one,
)
from evalkit.reading.infer.class_order import (
    as_negative_class_score,
    in_order_of_label,
    in_unnamed_class_columns,
)
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.column_names import may_have_quantiles, names_prediction, read_name
from evalkit.reading.infer.label_and_score import (
    as_label_with_score,
    join_labels_and_scores,
    predicted_labels,
    with_confidence,
)
from evalkit.reading.infer.model_columns import Shortlist, choose_columns, is_further_model
from evalkit.reading.infer.non_models import describes_rows
from evalkit.reading.table_roles import HELD_THE_TRUTH, JobRoles, TableRoles
from evalkit.schema import Key, Model
from evalkit.tables.names import name_key, names_from_paths


def flagged_reason() -> str:
    """The `reason` of a model whose columns the user named."""
    return f"named by {Flag('--y-pred')} or {Flag('--proba')}"


def find_models(
    job: JobRoles, columns: Columns, classes: ClassNames | None, lists: bool = False
) -> list[Model]:
    """`classes` is None when the truth cannot be classes. With `lists`, cells may hold them."""
    return named_after_files(job, [*_in_each_table(job, columns, classes, lists)])


def _in_each_table(
    job: JobRoles, columns: Columns, classes: ClassNames | None, lists: bool = False
) -> Iterator[list[Model]]:
    flagged = each(columns.y_pred) or each(columns.proba)
    for roles in job.predictions:
        search = _Search(roles, job, columns, classes, lists, {})
        if roles.table.given_models:
            yield _with_any_quantiles(search, _given) if columns.quantiles else _given(search)
            continue
        find = _flagged if flagged else _unflagged
        models = [] if columns.quantiles else models_by_position(roles, columns, classes)
        if classes and roles.table.lists and not (lists and _may_list_items(roles, classes)):
            from evalkit.reading.infer.list_columns import models_in_lists

            models = models_in_lists(roles, columns, classes)
        models = models or _with_any_quantiles(search, find)
        if classes and not (classes.multilabel or lists):
            join = with_confidence if flagged or not job.truth else join_labels_and_scores
            models = join(roles, models, classes)
        if classes and not flagged:
            _refuse_lone_confidence(roles, models, classes)
        used = {*roles.predicting(models)}
        # The trial run on the first rows shares the old dictionary, so it is replaced, not changed.
        ruled_out = {at: why for at, why in search.left_out.items() if at not in used}
        roles.left_out = roles.left_out | ruled_out
        yield [replace(model, reason=_reason(model, bool(flagged))) for model in models]


def _may_list_items(roles: TableRoles, classes: ClassNames) -> bool:
    """A truth with no more distinct cells than a row has scores holds a class in each."""
    return not classes.truth or any(len(classes.keys) > len(c.positions) for c in roles.table.lists)


def _reason(model: Model, flagged: bool) -> str:
    if model.confidence:
        return "a predicted label and the confidence in it"
    if flagged:
        return flagged_reason()
    if model.spread_places:
        return model.reason
    if model.label_beside_score:
        return "a predicted label and the scores that it follows"
    if model.by_class:
        return "named after a class"
    return "holds what a prediction would" if model.inferred else "named as a prediction"


def _refuse_lone_confidence(
    roles: TableRoles, models: Sequence[Model], classes: ClassNames
) -> None:
    lone = (model.single for model in models if model.single and not model.label_beside_score)
    for field in (roles.field(place.position) for place in lone):
        called_so = "confidence" in read_name(field.name).kinds
        if called_so and classes.truth and relations.could_be_confidence(field, len(classes.keys)):
            raise InputError(
                f"{field.where} seems to be the confidence in a predicted label, but no column is "
                f"named as that label. Name it with {Flag('--y-pred')}, and the confidence with "
                f"{Flag('--proba')}.",
                [["--y-pred", "COLUMN", "--proba", field.name]],
            )


def named_after_files(job: JobRoles, found: Sequence[list[Model]]) -> list[Model]:
    """`found` holds the models of each table."""
    models = [
        replace(model, name=name if len(of_file) == 1 else f"{name}:{model.name}")
        if name
        else model
        for name, of_file in zip(file_names(job.predictions), found, strict=True)
        for model in of_file
    ]
    for place in (place for model in models for place in model.places):
        job.field(place).table.refuse_twin(place.position)
    runs = [(model.name, job.evidence.sources[model.places[0].table].run) for model in models]
    for (name, run), count in Counter(runs).items():
        if count > 1 or (run and (name, None) in runs):
            raise InputError(
                f"Two models are called {quoted(name)}. Give each file once, or name them, as in "
                "old=a.csv new=b.csv."
            )
    return models


def file_names(tables: Sequence[TableRoles], always: bool = False) -> list[str | None]:
    """A lone file has no name unless `always` asks, and its runs have none: its columns do."""
    names = [roles.source.model for roles in tables]
    unnamed = [at for at, own in enumerate(tables) if names[at] is None and not own.source.run]
    if unnamed and (len(tables) > 1 or (always and tables[0].source.path)):
        paths = [tables[at].table.name for at in unnamed]
        for at, name in zip(unnamed, names_from_paths(paths), strict=True):
            names[at] = name
    return names


@dataclass(frozen=True, eq=False)
class _Search:
    """One table to find models in, and what is known by then."""

    roles: TableRoles
    job: JobRoles
    columns: Columns
    classes: ClassNames | None
    lists: bool
    left_out: dict[int, str]
    """Filled in as the search goes. A column in it may yet be the score behind a label."""

    @property
    def named_like_truth(self) -> list[int]:
        """Outside the truth file, a column with the truth's name may be the prediction."""
        return self.roles.truth if self.columns.truth is not None else []


def _given(search: _Search) -> list[Model]:
    return given_models(search.roles, search.columns, search.classes)


def _with_any_quantiles(search: _Search, find: Callable[[_Search], list[Model]]) -> list[Model]:
    """What `find` finds, once the columns of quantiles and bounds have gone to their models."""
    roles, columns = search.roles, search.columns
    hinted = columns.quantiles or may_have_quantiles(roles.table.header)
    if not hinted or search.lists or "query" in roles.by_role:
        return find(search)
    from evalkit.reading.infer.quantiles import models_with_quantiles

    def find_without(hidden: Mapping[int, str], y_pred: Sequence[str]) -> list[Model]:
        rest = replace(roles, left_out={**roles.left_out, **hidden})
        return find(replace(search, roles=rest, columns=replace(columns, y_pred=y_pred or None)))

    return models_with_quantiles(roles, columns, search.classes, find_without) or find(search)


def _in_class_columns(roles: TableRoles, group: Mapping[Key, int], name: str = "y_pred") -> Model:
    return Model(name, by_class={key: roles.place(at) for key, at in group.items()})


def _flagged(search: _Search) -> list[Model]:
    """The models that --y-pred and --proba name."""
    roles, columns, classes = search.roles, search.columns, search.classes
    if models := _flagged_by_prefix(search):
        return models
    table, multilabel = roles.table, classes is not None and classes.multilabel
    spared = roles.reserved.union([] if multilabel and search.named_like_truth else roles.truth)
    singles = table.select(each(columns.y_pred), "--y-pred", spared)
    proba = table.select(each(columns.proba), "--proba", spared)
    if not search.named_like_truth and (both := {*singles, *proba}.intersection(roles.truth)):
        raise InputError(
            f"{table.name}: the column {quoted(table.header[min(both)])} is named as both the "
            "truth and a prediction."
        )
    if classes and multilabel:
        by_label = match_named_columns(table, proba or singles, classes, classes.keys)
        return [_in_class_columns(roles, by_label)]
    if (
        columns.y_pred
        and [table.header[at] for at in (*singles, *proba)] == ["0"]
        and search.job.truth
    ):
        # pandas calls any unnamed column 0, so only --proba makes it that of class 0.
        return [roles.model(singles[0])]
    if len(proba) + bool(singles) == 1:
        return [_single(roles, at, classes, singles) for at in singles or proba]
    if classes is None:
        raise InputError(
            f"{Flag('--proba')} needs a truth of classes. For numbers, use {Flag('--y-pred')} "
            "alone."
        )
    if len(singles) > 1 and len(singles) != len(proba):
        raise InputError(
            f"{Flag('--proba')} describes one model, or gives a score for each label that "
            f"{Flag('--y-pred')} names."
        )
    if len(singles) > 1:
        pairs = zip(singles, proba, strict=True)
        return [_with_scores(search, classes, [label], [score]) for label, score in pairs]
    return [_with_scores(search, classes, singles, proba)]


def _with_scores(
    search: _Search, classes: ClassNames, singles: Sequence[int], proba: Sequence[int]
) -> Model:
    """One model, from its columns of scores and at most one column of decisions."""
    roles, columns, table = search.roles, search.columns, search.roles.table
    names_no_class = len(proba) == 1 and classes.split(table.header[proba[0]]) is None
    positive, label = classes.positive(columns.positive), roles.field((singles or proba)[0])
    pair = (
        as_label_with_score(label, roles.field(proba[0]), classes, vouched=True)
        if names_no_class and label.has_labels
        else None
    )
    # Two labels that are a cut of the score show whose score it is. One label alone does not.
    if pair and (pair.confidence or positive is None or len(label.labels) == 2):
        return pair
    if names_no_class and positive is not None:
        by_class = {positive: proba[0]}
    else:
        try:
            by_class = match_named_columns(table, proba, classes, [*given_labels(columns)] or None)
        except InputError:
            if model := _by_figures(search, classes, [*singles, *proba]):
                return model
            raise
    name = _name_of_group(roles, classes, proba)
    scores = _in_class_columns(roles, by_class, name or "y_pred")
    if not singles:
        return scores
    scores = _with_classes_by_label(roles, scores, [label], classes)
    own = name is None or name_key(label.name) == "y_pred"
    return replace(scores, name=label.name if own else scores.name, single=label.place)


def _by_figures(search: _Search, classes: ClassNames, positions: Sequence[int]) -> Model | None:
    """Match flagged columns to classes by their values, where their names do not say."""
    fields = [*map(search.roles.field, positions)]
    with suppress(InputError):
        if classes.truth and not given_labels(search.columns):
            model = in_unnamed_class_columns(fields, classes.truth, classes)
            return model if model and len(model.places) == len(fields) else None
    return None


def _name_of_group(roles: TableRoles, classes: ClassNames, positions: Sequence[int]) -> str | None:
    """What the model in these class columns is called when no flag names them."""
    with suppress(InputError):
        for name, group in find_class_columns(roles, classes).items() if positions[1:] else ():
            if {*group.values()} == {*positions}:
                return name
    return None


def _flagged_by_prefix(search: _Search) -> list[Model]:
    """--y-pred rf names the model in rf_cat, rf_dog and rf_fox."""
    roles, wanted = search.roles, split_names(search.columns.y_pred)
    literal = any("*" in name or roles.table.find(name) is not None for name in wanted)
    if search.classes is None or literal or each(search.columns.proba):
        return []
    groups = {name_key(model.name): model for model in _grouped(roles, search.classes)}
    found = [groups[name_key(name)] for name in wanted if name_key(name) in groups]
    return found if len(found) == len(wanted) else []


def _unflagged(search: _Search) -> list[Model]:
    """The models of a table, when no option names them."""
    roles, classes = search.roles, search.classes
    if models := _by_convention(search) or _among_the_rest(search):
        return models
    if not search.named_like_truth:
        way_out = (
            f"Name the predictions with {Flag('--y-pred')}, or the class columns with "
            f"{Flag('--proba')}."
        )
        truth = [roles.table.header[at] for at in roles.truth]
        if truth and not search.columns.y_true and name_key(truth[0]) != "y_true":
            way_out += (
                f" The truth was taken to be {listed(truth)}; {Flag('--y-true')} names another."
            )
        header = roles.table.header
        if names := [header[at] for at, why in roles.left_out.items() if why == HELD_THE_TRUTH]:
            raise InputError(
                f"{roles.table.name}: {listed(names)} held the truth when the recipe was fitted, "
                f"and no other column has predictions. Name them with {Flag('--y-pred')}.",
                [["--y-pred", ",".join(names)]],
            )
        if classes and classes.multilabel:
            wanted = listed(classes.shown.values())
            way_out = (
                f"Give a column for each of {wanted}, or name them in order with {Flag('--proba')}."
            )
        lacking = roles.table.lacks("y_pred", "and no other column of predictions", way_out, truth)
        raise InputError(str(lacking), [["--y-pred", _only_score(roles) or "COLUMN"]])
    if classes and classes.multilabel:
        by_label = match_named_columns(roles.table, search.named_like_truth, classes, None)
        return [_in_class_columns(roles, by_label)]
    return [roles.model(roles.truth[0])]


def _only_score(roles: TableRoles) -> str | None:
    """A name such as `anomaly_score` is worth offering where no other column has numbers."""
    numeric = [field.name for field in map(roles.field, roles.free) if field.holds_numbers]
    return numeric[0] if len(numeric) == 1 and read_name(numeric[0]).scores else None


def _single(roles: TableRoles, at: int, classes: ClassNames | None, among: list[int]) -> Model:
    """A column named after one of two classes holds that class's probability."""
    name = roles.table.header[at]
    key = classes.class_of(name) if classes and len(classes.keys) <= 2 else None
    if classes is None or key is None or not roles.field(at).holds_numbers:
        return roles.model(at)
    if _is_numbered_model(roles, at, classes, among):
        return roles.model(at)
    return _in_class_columns(roles, {key: at}, name)


def _is_numbered_model(roles: TableRoles, at: int, classes: ClassNames, among: list[int]) -> bool:
    """y_pred_1 is a model beside y_pred_2, or when named with a y_pred_0 that is not its rest."""
    header = roles.table.header
    stem = header[at].rstrip(digits)
    alike = {other for other in (*among, *roles.free) if header[other].rstrip(digits) == stem}
    if stem == header[at]:
        return False
    if any(classes.class_of(header[other]) is None for other in alike):
        return True
    named = alike.intersection(among)
    probabilities = all(roles.field(other).profile.within_unit for other in named)
    return len(named) > 1 and probabilities and not sum_to_one(roles, named)


def _grouped(roles: TableRoles, classes: ClassNames) -> list[Model]:
    header = roles.table.header
    return [
        _in_class_columns(roles, group, name if len(group) > 1 else header[min(group.values())])
        for name, group in find_class_columns(roles, classes).items()
    ]


def _by_convention(search: _Search) -> list[Model]:
    """A column called y_pred, and columns that are named after the classes."""
    roles, classes = search.roles, search.classes
    y_pred = roles.table.find("y_pred", as_typed=False)
    y_pred = None if y_pred in roles.truth else y_pred
    if classes and classes.multilabel:
        return _grouped(roles, classes)
    grouped = _likely_groups(roles, classes, y_pred) if classes else []
    if classes and classes.truth and len(grouped) == 1 and not search.lists:
        grouped = [
            _with_classes_by_label(roles, grouped[0], [*predicted_labels(roles, classes)], classes)
        ]
    if y_pred is None:
        return [*grouped, *_beside_class_columns(search, grouped)] if grouped else []
    scores = grouped[0] if len(grouped) == 1 else Model("")
    main = replace(scores, name=roles.table.header[y_pred], single=roles.place(y_pred))
    return [main] if grouped else [main, *_beside_y_pred(search, roles.field(y_pred))]


def _beside_y_pred(search: _Search, y_pred: Field) -> list[Model]:
    """`y_pred_naive` and `ARIMA` are models here too, as they are beside `predicted`."""
    fields = _candidates(search)
    names = {field: read_name(field.name) for field in fields}
    rivals = [f for f, name in names.items() if name.names_method or (name.predicts and name.stem)]
    if not rivals or search.lists or len(search.job.truth) != 1:
        return []
    (truth,), classes = search.job.truth, search.classes
    chosen = choose_columns(fields, truth, classes).fields

    def is_variant(field: Field) -> bool:
        alike = (
            names[field].kind == "prediction" and field.holds_fractions == y_pred.holds_fractions
        )
        return alike and relations.beats_chance(field, truth)

    return [
        search.roles.model(field.place.position, inferred=True)
        for field in rivals
        if field in chosen and (is_further_model(field, truth, classes) or is_variant(field))
        if not relations.is_copy_of(field, y_pred)
    ]


def _with_classes_by_label(
    roles: TableRoles, model: Model, labels: list[Field], classes: ClassNames
) -> Model:
    fields = [roles.field(place.position) for place in model.by_class.values()]
    return in_order_of_label(model, fields, [*filter(relations.holds_labels, labels)], classes)


def _beside_class_columns(search: _Search, grouped: Sequence[Model]) -> list[Model]:
    """Of two classes, another model needs only one column, which is named after its method."""
    roles, classes = search.roles, search.classes
    if not (classes and classes.truth and len(classes.keys) == 2):
        return []
    taken = [*map(roles.field, roles.predicting(grouped))]
    return [
        roles.model(field.place.position, inferred=True)
        for field in _candidates(search)
        if field not in taken and is_further_model(field, classes.truth, classes)
        if field.holds_fractions and not any(relations.is_copy_of(field, own) for own in taken)
    ]


def _candidates(search: _Search) -> list[Field]:
    roles, anchor = search.roles, search.job.anchor
    free = [at for at in roles.free if not roles.table.is_partition(at)]
    if anchor not in search.job.predictions:
        # What the truth file also has describes the rows, and is no prediction.
        free = [at for at in free if anchor.table.find(roles.table.header[at]) is None]
    return [*map(roles.field, free)]


def _among_the_rest(search: _Search) -> list[Model]:
    """The models of a table that has no y_pred and no class columns."""
    roles, classes, header = search.roles, search.classes, search.roles.table.header
    if classes and classes.multilabel:
        return []
    truths = [*map(roles.field, roles.truth)] if not search.named_like_truth else []
    truth = next(iter(truths or search.job.truth), None)
    if truth is None or search.lists:
        shortlist = _without_comparing(_candidates(search), classes, search.lists)
    else:
        shortlist = choose_columns(_candidates(search), truth, classes, "query" in roles.by_role)
    search.left_out.update({f.place.position: why for f, why in shortlist.left_out.items()})
    fields = shortlist.fields
    if truth and not search.lists:
        if classes is None:
            _refuse_class_columns_as_values(roles, truth)
        elif (model := in_unnamed_class_columns(fields, truth, classes)) or (
            len(fields) == 1 and (model := as_negative_class_score(fields[0], truth, classes))
        ):
            return [model]
    return [roles.model(f.place.position, not names_prediction(f.name, header)) for f in fields]


def _without_comparing(
    fields: Sequence[Field], classes: ClassNames | None, lists: bool
) -> Shortlist:
    """Lists cannot be held against the truth, and new rows have none: a recipe picks by name."""
    shortlist = Shortlist(fields)
    shortlist.explain(describes_rows)
    if lists:
        shortlist.drop_unless_all(
            lambda f: not read_name(f.name).predicts, "not named as a prediction"
        )
        shortlist.drop_unless_all(lambda f: not f.holds_text, "holds no lists")
    else:
        shortlist.drop(
            lambda f: not (f.holds_numbers or (classes and classes.are_in(f))),
            "holds no predictions",
        )
    return shortlist


def _refuse_class_columns_as_values(roles: TableRoles, truth: Field) -> None:
    """A metric of numbers would score each class's probability as a model of its own."""
    if not (truth.profile.whole and truth.few_values):
        return
    groups = {}
    with suppress(InputError):
        groups = find_class_columns(roles, ClassNames(truth.first_spellings))
    for group in groups.values():
        if len(group) > 1 and sum_to_one(roles, group.values()):
            raise InputError(
                f"{roles.table.name}: {listed(roles.table.header[at] for at in group.values())} "
                "are probabilities of classes, not predicted numbers. Use a metric of classes, "
                f"pass {Flag('--task', 'ordinal')} if they are grades, or name the models with "
                f"{Flag('--y-pred')}."
            )


def _likely_groups(roles: TableRoles, classes: ClassNames, y_pred: int | None) -> list[Model]:
    """The class columns that can be taken for scores although no option names them."""
    grouped, likely = _grouped(roles, classes), []
    rivals = {*roles.free} - {*roles.predicting(grouped)}
    for model in grouped:
        group = {key: place.position for key, place in model.by_class.items()}
        prefix = prefix_of(roles.table, group, classes)
        usual = classes.is_class_prefix(prefix)
        if (usual and prefix) or not named_by_chance(roles, group, prefix, y_pred, rivals):
            likely.append(replace(model, inferred=not usual))
    return likely

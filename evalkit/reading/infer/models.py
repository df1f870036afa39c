"""Find each model's columns, and name the models."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from string import digits

from evalkit.errors import InputError, listed, quoted
from evalkit.frozen import frozen
from evalkit.options import Columns, each, split_names
from evalkit.reading.infer.class_columns import (
    ClassNames,
    find_class_columns,
    match_named_columns,
    named_by_chance,
    prefix_of,
    sum_to_one,
)
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.infer.fixed import given_models, models_by_position
from evalkit.reading.infer.label_and_score import join_labels_and_scores, paired, with_confidence
from evalkit.reading.infer.relations import shares_classes
from evalkit.reading.infer.remaining import remaining_models
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.results import Notice
from evalkit.schema import Key, Model
from evalkit.tables.names import name_key, names_from_paths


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
        if roles.table.given_models:
            yield given_models(roles, columns, classes)
            continue
        search = _Search(roles, job, columns, classes, lists)
        find = _flagged if flagged else _unflagged
        models = models_by_position(roles, columns, classes) or find(search)
        if classes is None or classes.multilabel or lists or not classes.conventions:
            yield models
        elif flagged or not job.truth:
            yield with_confidence(roles, models, classes)
        else:
            yield _without_features(job, join_labels_and_scores(roles, models, classes))


def named_after_files(job: JobRoles, found: Sequence[list[Model]]) -> list[Model]:
    """`found` holds the models of each table."""
    models = [
        replace(model, name=name if len(of_file) == 1 else f"{name}:{model.name}")
        if name
        else model
        for name, of_file in zip(_file_names(job.predictions), found, strict=True)
        for model in of_file
    ]
    for place in (place for model in models for place in model.places):
        job.field(place).table.refuse_twin(place.position)
    for name, count in Counter(model.name for model in models).items():
        if count > 1:
            raise InputError(
                f"Two models are called {quoted(name)}. Give each file once, or name them, as in "
                "old=a.csv new=b.csv."
            )
    return models


def _file_names(tables: Sequence[TableRoles]) -> list[str | None]:
    names = [roles.source.model for roles in tables]
    unnamed = [at for at, name in enumerate(names) if name is None]
    if len(tables) > 1 and unnamed:
        paths = [tables[at].table.name for at in unnamed]
        for at, name in zip(unnamed, names_from_paths(paths), strict=True):
            names[at] = name
    return names


@frozen()
class _Search:
    """One table to find models in, and what is known by then."""

    roles: TableRoles
    job: JobRoles
    columns: Columns
    classes: ClassNames | None
    lists: bool

    @property
    def named_like_truth(self) -> list[int]:
        """Outside the truth file, a column with the truth's name may be the prediction."""
        return self.roles.truth if self.columns.truth is not None else []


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
    if len(proba) + bool(singles) == 1:
        return [_single(roles, at, classes, singles) for at in singles or proba]
    if classes is None:
        raise InputError("--proba needs a truth of classes. For numbers, use --y-pred alone.")
    if len(singles) > 1:
        raise InputError("--proba describes one model, so --y-pred can name only its decisions.")
    names_no_class = len(proba) == 1 and classes.split(table.header[proba[0]]) is None
    positive, label = classes.positive(columns.positive), roles.field((singles or proba)[0])
    pair = (
        paired(label, roles.field(proba[0]), classes)
        if names_no_class and label.has_labels
        else None
    )
    # Two labels that are a cut of the score show whose score it is. One label alone does not.
    if pair and (pair.confidence or positive is None or len(label.labels) == 2):
        return [pair]
    if names_no_class and positive is not None:
        by_class = {positive: proba[0]}
    else:
        by_class = match_named_columns(table, proba, classes, [*given_labels(columns)] or None)
    scores = _in_class_columns(roles, by_class)
    return [replace(roles.model(singles[0]), by_class=scores.by_class) if singles else scores]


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
    if models := _by_convention(roles, classes) or remaining_models(
        roles, search.job, search.columns, classes, search.lists
    ):
        return models
    if not search.named_like_truth:
        way_out = "Name the predictions with --y-pred, or the class columns with --proba."
        truth = [roles.table.header[at] for at in roles.truth]
        if truth and roles.truth_guessed:
            way_out += f" The truth was taken to be {listed(truth)}; --y-true names another."
        if classes and classes.multilabel:
            names = [*classes.shown.values()]
            if not truth and all(roles.table.find(name) is not None for name in names):
                raise InputError(
                    f"{roles.table.name}: {listed(names)} held the truth when the recipe was "
                    "fitted. If they hold predictions here, say so with --y-pred.",
                    [["--y-pred", ",".join(names)]],
                )
            wanted = listed(names)
            way_out = f"Give a column for each of {wanted}, or name them in order with --proba."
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


def _by_convention(roles: TableRoles, classes: ClassNames | None) -> list[Model]:
    y_pred = roles.table.find("y_pred", as_typed=False)
    y_pred = None if y_pred in roles.truth else y_pred
    if classes and classes.multilabel:
        return _grouped(roles, classes)
    grouped = _likely_groups(roles, classes, y_pred) if classes else []
    if y_pred is None:
        return grouped
    scores = grouped[0] if len(grouped) == 1 else Model("")
    return [replace(scores, name=roles.table.header[y_pred], single=roles.place(y_pred))]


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


def _without_features(job: JobRoles, models: list[Model]) -> list[Model]:
    """Once a label and its score are found, a column of counts such as `age` is a feature."""
    if not any(model.label_beside_score for model in models):
        return models

    def is_feature(model: Model) -> bool:
        if not model.inferred or len(model.places) > 1 or read_name(model.name).predicts:
            return False
        field = job.field(model.places[0])
        return field.profile.whole and not shares_classes(job.truth[0], field)

    return [model for model in models if not is_feature(model)]


def about_inferred_columns(
    job: JobRoles, models: Sequence[Model], columns: Columns
) -> list[Notice]:
    """Say what was taken for what, wherever neither a flag nor the usual names said so."""
    inferred, notices = [model for model in models if model.inferred], []
    if names := dict.fromkeys(place.name for model in inferred for place in model.places):
        taken = "the predictions" if 1 in (len(names), len(inferred)) else "models"
        message = f"Took {listed(names, 20)} as {taken}. Choose with --y-pred."
        notices.append(Notice("inferred_models", message))
    parts = [f"{quoted(job.truth[0].name)} as the truth"] * job.anchor.truth_guessed
    for model in models:
        first, last = (quoted(model.places[at].name) for at in (0, -1))
        if model.confidence:
            parts.append(f"{last} as the confidence in {first}")
        elif model.single and len(model.by_class) == 1 and not columns.proba:
            parts.append(f"{last} as the score behind {first}")
        elif job.anchor.truth_guessed and not (model.inferred or columns.y_pred or columns.proba):
            parts.append(f"{listed((place.name for place in model.places), 4)} as a prediction")
    if parts:
        message = f"Took {listed(dict.fromkeys(parts), 6, str)}. Choose with --y-true and --y-pred."
        notices.append(Notice("inferred_columns", message))
    lone = (model.places[0].name for model in models if model.by_class and len(model.places) == 1)
    if "0" in lone and not columns.proba:
        message = (
            "The column '0' was read as the probability of class 0. If that is only the name "
            "that pandas gave it, and it scores the positive class, rename it y_pred."
        )
        notices.append(Notice("column_named_0", message))
    return notices

"""Settle a task's classes, their order and the positive one, and which models hold labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from evalkit import limits
from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag
from evalkit.options import Columns, split_names
from evalkit.predictions import BINARY, MULTICLASS, ORDINAL, RANKING, Array
from evalkit.reading.checks.cells import refuse_stray_words
from evalkit.reading.checks.labels import numbering_shift
from evalkit.reading.evidence import Field
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Classes, Key, Model, Spellings
from evalkit.tables.column import Column
from evalkit.tables.labels import (
    BINARY_WITH_TIES,
    ONE,
    ZERO,
    all_numbers,
    all_whole,
    class_finder,
    distinct_code_spellings,
    evident_pair,
    in_order,
    label_key,
    look_alike_key,
    without_position,
)
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.profile import LabelProfile, cell_counts


def binary_classes(
    fields: Sequence[Field], known: Spellings, models: Sequence[Model], columns: Columns
) -> Classes:
    if len(known) > 2:
        _refuse_third_class(fields, known)
    positive = None if columns.positive is None else _find_positive(str(columns.positive), known)
    stated = [] if positive is None else [positive]
    evident = evident_pair([*known, *stated])
    for key in (*(evident or ()), *stated):
        known.setdefault(key, str(columns.positive if key == positive else key))
    if len(known) == 1:
        other = f"not {next(iter(known.values()))}"
        known = {other: other} | known
    if positive is None:
        # If only one class has a column of scores, that class is likely the positive one.
        lone = {key for model in models if len(model.by_class) == 1 for key in model.by_class}
        positive = evident[1] if evident else lone.pop() if len(lone) == 1 else None
    keys = sorted(known, key=lambda key: key == positive)
    return Classes({key: known[key] for key in keys}, positive_known=positive is not None)


def _find_positive(text: str, known: Spellings) -> Key:
    key = label_key(text)
    alike = [k for k, spelling in known.items() if spelling.casefold() == text.strip().casefold()]
    alike = alike or [k for k in known if without_position(k) == key]
    if key not in known and len(alike) == 1:
        return alike[0]
    if key not in known and len(known) == 2:
        raise InputError(
            f"{Flag('--positive', quoted(text))} is not a class: they are "
            f"{listed(known.values())}." + suggestion(text, known.values())
        )
    return key


def _refuse_third_class(fields: Sequence[Field], known: Spellings) -> None:
    """Refuse a third class. The intended two are 0 and 1, or else the truth's two commonest."""
    truth = fields[0]
    counts: Counter[str] = truth.evidence.ask(cell_counts, truth.place)

    def standing(key: Key) -> tuple[bool, int, bool]:
        rows = sum(counts[text] for text in truth.labels.get(key, ()))
        return key in (ZERO, ONE) and rows > 0, rows, key in fields[-1].labels

    main = sorted(known, key=standing, reverse=True)[:2]
    first, second = (quoted(known[key]) for key in known if key in main)
    several = (
        f"For several classes, use {Flag('--task', 'multiclass')} and a metric such as f1_macro."
    )
    find = class_finder(known)
    for field in fields:
        others = ((key, text) for key, text in field.first_spellings.items() if key not in main)
        if odd_labels := [key for key, text in others if find(text) not in main]:
            way_out = several
            if field.labels[odd_labels[0]][0].casefold() in MISSING_WORDS:
                way_out = (
                    f"If it marks a missing value, name it with {Flag('--na')} and add "
                    f"{Flag('--drop-missing')}."
                )
            elif truth.labels.keys() == {ZERO, ONE} and field.labels.keys() == {ONE, ONE + 1}:
                way_out = (
                    "The predictions count classes from 1, and the truth from 0. Subtract 1, as "
                    f"{Flag('--labels', '0')},1 does."
                )
            elif field is not truth and field.profile.numeric:
                way_out += f" For scores, set {Flag('--threshold')}."
            elif field.labels.keys() == BINARY_WITH_TIES or odd_labels == [-ONE]:
                way_out = (
                    "If it marks a tie or an unlabelled row, leave those out with "
                    f"{Flag('--na', quoted(f'{field.name}={known[odd_labels[0]]}'))} "
                    f"{Flag('--drop-missing')}."
                )
            field.refuse_labels(
                f"{{}} is a third class in a binary task, beside {first} and {second}. {way_out}",
                *odd_labels,
            )
    raise InputError(f"A binary task has two classes, not {listed(known.values())}. {several}")


def require_positive(classes: Classes, models: Sequence[Model], needs: ReadRequirements) -> None:
    """Go on without a positive class only when no value could depend on it."""
    dependent = next((metric.name for metric in needs.metrics if metric.needs_positive), None)
    for model in models:
        if len(model.by_class) < 2 and not model.holds_labels:
            dependent = dependent or f"the score in {quoted(model.places[0].name)}"
    if needs.cuts or needs.threshold is not None:
        dependent = dependent or "a threshold"
    if dependent:
        first, second = map(quoted, classes.labels)
        numbers = f", or for measurements set {Flag('--task', 'regression')}" * all_numbers(
            classes.order
        )
        raise InputError(
            f"Which class is positive, {first} or {second}? The meaning of {dependent} depends on "
            f"it. Name it with {Flag('--positive')}{numbers}.",
            [["--positive", label] for label in classes.labels],
        )


def given_labels(columns: Columns) -> Spellings:
    given = columns.labels
    texts = split_names(given) if given is None or isinstance(given, str) else list(map(str, given))
    by_key: dict[Key, list[str]] = {}
    for text in texts:
        by_key.setdefault(label_key(text), []).append(text)
    # Two spellings of one number, as 1.1 and 1.10 are, can only be told apart as text.
    codes = {
        text
        for alike in by_key.values()
        if len(distinct_code_spellings(alike)) > 1
        for text in alike
    }
    spellings = {text if text in codes else label_key(text): text for text in texts}
    if len(spellings) < len(texts) or len(texts) == 1:
        raise InputError(
            f"{Flag('--labels')} takes two or more different classes, not {listed(texts)}."
        )
    return spellings


def listed_labels(fields: Iterable[Field]) -> Spellings:
    """The labels in columns of lists, each as first spelt."""
    found = sum((f.evidence.ask(LabelProfile.of_items, f.place) for f in fields), LabelProfile(0))
    if found.count > limits.CLASSES:
        raise InputError(f"The lists hold {found.count:,} labels; the limit is {limits.CLASSES:,}.")
    return {key: texts[0] for key, texts in found.spellings.items()}


def settle_classes(
    job: JobRoles,
    models: list[Model],
    columns: Columns,
    needs: ReadRequirements,
    task: str,
    lists: bool,
    regressors: bool = False,
) -> tuple[Classes, list[Model]]:
    """The task, its classes, and the models with those marked that hold labels."""
    truth, given = job.truth[0], given_labels(columns)
    named = {key: str(key) for model in models for key in model.by_class}
    if len(job.truth) > 1:
        return Classes({label_key(f.name): f.name for f in job.truth}), models
    if lists:
        return _of_lists(job, models, task, named, given, needs)

    stated = [] if columns.positive is None else [label_key(columns.positive)]
    vouched = {*named, *given, *stated}
    known = {*truth.labels, *vouched}
    if task == MULTICLASS and columns.task is None:
        _refuse_measurements(truth)
    shifts = {model.name: _shift(job, model, given, task) for model in models}
    labelled = {
        model.name: field
        for model in models
        if model.single and not shifts[model.name]
        if _holds_labels(field := job.field(model.single), task, known, needs) or model.confidence
    }
    models = [
        replace(m, holds_labels=m.name in labelled or bool(shifts[m.name]), shift=shifts[m.name])
        for m in models
    ]
    fields = [truth, *labelled.values()]
    for field in labelled.values():
        _refuse_other_vocabulary(truth, field)
    if columns.task is None:
        way_out = (
            f"Correct the cell, name it with {Flag('--na')} and {Flag('--drop-missing')} or, if "
            f"it is a class, set {Flag('--task')} or {Flag('--labels')}."
        )
        refuse_stray_words(fields, vouched, way_out)

    seen = _with_predicted(named | _seen_in([truth]), _seen_in(fields[1:]))
    if task == BINARY:
        classes = binary_classes(fields, _plain_classes(seen, given), models, columns)
        if not classes.positive_known:
            require_positive(classes, models, needs)
    elif task == ORDINAL:
        continuous = regressors or (not named and not all(m.holds_labels for m in models))
        classes = graded_classes(seen, given, fill_gaps=continuous)
    else:
        classes = Classes(_plain_classes(seen, given))
    return classes, models


def _shift(job: JobRoles, model: Model, given: Spellings, task: str) -> int:
    """Predictions that are one off the classes of --labels are moved onto them."""
    if not (given and model.single and len(model.places) == 1):
        return 0
    field = job.field(model.single)
    shift = numbering_shift(job.truth[0], field, task)
    # Of two classes, 0 and 1 are the positive class's scores.
    if not shift or (task == BINARY and shift > 0) or field.labels.keys() <= given.keys():
        return 0
    return shift


def _of_lists(
    job: JobRoles,
    models: list[Model],
    task: str,
    named: Spellings,
    given: Spellings,
    needs: ReadRequirements,
) -> tuple[Classes, list[Model]]:
    """The truth's cells are lists. So are the predictions, unless they have a column a label."""
    if all(len(model.by_class) > 1 for model in models):
        return Classes(_plain_classes(named | listed_labels(job.truth), named)), models
    models = [Model(model.name, model.places[0], holds_labels=True) for model in models]
    fields = [job.field(model.places[0]) for model in models]
    _require_lists(job.truth[0], fields, needs)
    if task == RANKING:
        return Classes(), models
    seen = _with_predicted(listed_labels(job.truth), listed_labels(fields))
    spellings = _plain_classes(seen, given)
    if not spellings:
        raise InputError(f"{job.anchor.table.name}: every list is empty.")
    return Classes(spellings), models


def _require_lists(truth: Field, predictions: Sequence[Field], needs: ReadRequirements) -> None:
    """Refuse scores, and any fit, where the predictions are read as lists of items."""
    scores = [field for field in predictions if field.holds_numbers and field.profile.has_fractions]
    if scores and not truth.evidence.ask(LabelProfile.of_items, truth.place).count:
        raise InputError(
            f"{truth.table.name}: the truth, {quoted(truth.name)}, is empty in every row. Fill it "
            f"in, or name another column with {Flag('--y-true')}."
        )
    if needs.fitting:
        raise InputError("Lists of items hold no scores to fit. Give a column a class or label.")
    for field in scores:
        # Codes such as 250.1 look like scores where no row lists more than one.
        if field.label_count <= limits.CLASSES and _mostly_among(field, listed_labels([truth])):
            continue
        field.refuse(
            "{} is a score, not a list of items with spaces between. For a row an item, pass "
            f"{Flag('--query')} and {Flag('--item')}; for a column a class, {Flag('--proba')}.",
            _is_fraction,
        )


def _mostly_among(field: Field, labels: Spellings) -> bool:
    fractions = [key for key in field.labels if isinstance(key, Decimal) and key % 1]
    return 2 * sum(key in labels for key in fractions) > len(fractions)


def _seen_in(fields: Sequence[Field]) -> Spellings:
    """The labels of the columns, each as first spelt."""
    seen: Spellings = {}
    for field in fields:
        for key, text in field.first_spellings.items():
            seen.setdefault(key, text)
    return seen


def _with_predicted(known: Spellings, predicted: Spellings) -> Spellings:
    """A predicted label is a further class, unless it is another spelling of just one class."""
    find, further = class_finder(known), dict[Key, Key]()
    for key in in_order(predicted):
        if key not in known and find(predicted[key]) not in known:
            further.setdefault(look_alike_key(key) if isinstance(key, str) else key, key)
    return known | {key: predicted[key] for key in further.values()}


def _plain_classes(seen: Spellings, given: Spellings) -> Spellings:
    keys = list(given) or in_order(seen)
    if len(keys) > limits.CLASSES:
        raise InputError(f"There are {len(keys):,} classes; the limit is {limits.CLASSES:,}.")
    return {key: seen.get(key) or given[key] for key in keys}


def graded_classes(seen: Spellings, given: Spellings, fill_gaps: bool) -> Classes:
    """With `fill_gaps`, every whole number between the grades is a grade too."""
    if not given and not all_numbers(seen):
        raise InputError(
            f"The grades {listed(seen.values())} have no evident order. List them from lowest to "
            f"highest with {Flag('--labels')}."
        )
    spellings = _plain_classes(seen, given)
    keys = list(spellings)
    if fill_gaps and not given and all_whole(keys):
        lowest, highest = int(keys[0]), int(keys[-1])
        if highest - lowest < limits.GRADES:
            keys = [Decimal(grade) for grade in range(lowest, highest + 1)]
    if len(keys) > limits.GRADES:
        raise InputError(
            f"The truth has {len(keys):,} different grades; the limit is {limits.GRADES:,}. If "
            "they are measurements, use a regression metric such as rmse."
        )
    on_scale = all_numbers(keys) and keys in (in_order(keys), in_order(keys)[::-1])
    keys = in_order(keys) if on_scale else keys
    grades = tuple(map(float, keys if on_scale else range(len(keys))))
    return Classes({key: spellings.get(key, str(key)) for key in keys}, grades)


def _holds_labels(field: Field, task: str, known: set[Key], needs: ReadRequirements) -> bool:
    """Whether a prediction column holds class labels rather than scores."""
    if not field.profile.numeric:
        return True
    if task == ORDINAL and needs.fitting:
        return False
    if field.profile.fractional:
        numbers = {key for key in known if not isinstance(key, str)}
        # Fractions are labels only where the classes are fractions too, like half stars.
        shared = not all_whole(numbers) and (field.few_values or task == MULTICLASS)
        if task != MULTICLASS:
            return shared and {*field.labels} <= known
        if not (shared and known.intersection(field.labels)):
            field.refuse(
                "{} is a score, not a class. Several classes need a column each "
                f"({Flag('--proba')}); for measurements or grades, set "
                f"{Flag('--task', 'regression')} or ordinal.",
                _is_fraction,
            )
        return True
    if task == BINARY:
        return field.few_values and _are_labels({*field.labels}, known, needs)
    return task == MULTICLASS or all_numbers(known) or {*field.labels} <= known


def _is_fraction(column: Column) -> Array:
    return column.values() % 1 > 0


def _are_labels(values: set[Key], known: set[Key], needs: ReadRequirements) -> bool:
    """Whole numbers beyond two numbered classes are either scores, or labels with a third class."""
    if values <= known:
        return True
    if needs.scores_only or values <= {ZERO, ONE} or not all_numbers(known):
        return False
    if needs.metrics:
        return needs.first("decisions") is not None
    return len(values - known) == 1 and len(values) > 1


def _refuse_other_vocabulary(truth: Field, field: Field) -> None:
    true, find = truth.labels, class_finder(truth.labels)
    predicted = {find(key) if isinstance(key, str) else key for key in field.labels}
    if len(true) > 1 and true.keys().isdisjoint(predicted) and not all_numbers({*true, *predicted}):
        field.refuse(
            f"{{}} is not a class of the truth ({listed(_seen_in([truth]).values())}), nor is any "
            "other prediction. Spell the classes alike in both, and write scores as bare numbers."
        )


def _refuse_measurements(truth: Field) -> None:
    """Fractions as classes are fine while they recur, like half stars."""
    if truth.profile.fractional and not truth.few_values:
        raise InputError(
            f"{truth.where} holds measurements, not classes. Use a regression metric such as rmse "
            f"or, if they are classes, {Flag('--task', 'multiclass')}."
        )

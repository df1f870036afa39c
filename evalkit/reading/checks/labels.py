"""Labels whose spelling or numbering leaves a doubt about which class they are."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import MULTICLASS, ORDINAL, RANKING, REGRESSION, Array
from evalkit.reading.evidence import Field
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Key, Schema
from evalkit.tables.column import Column
from evalkit.tables.labels import class_finder, distinct_code_spellings, in_order, look_alikes
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.profile import LabelProfile

_LABELS_TO_OFFER = 30
ROWS_TO_TELL = 10
"""In fewer rows, a pattern that looks like a mistake may well be chance."""

Spelt = Mapping[Key, list[str]]


def check_labels(
    job: JobRoles, schema: Schema, given: Collection[Key], stated_task: str | None
) -> Iterator[Notice]:
    """`given` are the classes of --labels, which settle how each is spelt."""
    if len(job.truth) != 1 or schema.task == RANKING:
        return
    truth = job.truth[0]
    if not (schema.lists or given):
        yield from _about_numbering(truth, job, schema, stated_task)
    if schema.task == REGRESSION:
        return
    for model in (model for model in schema.models if model.shift):
        change = "Added 1 to" if model.shift > 0 else "Subtracted 1 from"
        message = (
            f"{change} the classes that {quoted(model.name)} predicts, to match {Flag('--labels')}."
        )
        yield Notice("read_spellings", message)
    fields = [job.field(m.places[0]) for m in schema.models if m.holds_labels and not m.shift]
    true, *predicted = (_spellings(field, schema) for field in (truth, *fields))
    if not given:
        yield from _about_twins(truth, true, schema)
    find = class_finder(schema.classes.order)
    words = sorted({key for each in (true, *predicted) for key in each if isinstance(key, str)})
    if merged := [word for word in words if find(word) != word]:
        shown = [f"{quoted(t)} as {quoted(schema.classes.spellings[find(t)])}" for t in merged]
        yield Notice("read_spellings", f"Read {listed(shown, show=str)}.")
    if schema.lists:
        return
    if stated_task is None and not given:
        yield from _about_lists(truth, schema.classes.labels)
    in_truth = {*map(find, _texts(true))}
    unseen = {find(text): text for each in predicted for text in sorted(_texts(each))}
    unseen = {key: text for key, text in unseen.items() if key not in in_truth}
    for field, own in zip(fields, predicted, strict=True):
        words = [word for word in missing_words(own) if find(word) in unseen and word not in given]
        if words:
            yield Doubt(
                "na_as_class",
                f"{field.where} has {listed(words)}, which the truth never has. If it marks a "
                f"missing prediction, name it with {Flag('--na')}. As a class, it counts as a "
                "wrong answer.",
                ways_out=[flags_to_drop_marks(field, *words)],
            )
    if unseen:
        _refuse_garbled({*unseen.values()}, {*_texts(true)})
        names = listed(sorted(unseen.values()))
        yield Notice("unseen_class", f"Predicted, but never the truth: {names}.")


def _refuse_garbled(unseen: set[str], true: set[str]) -> None:
    """A Windows encoding that suits one file turns `Süd` of a UTF-8 file into `SÃ¼d`."""
    for names, others in (unseen, true), (true, unseen):
        for name in sorted(name for name in names if not name.isascii()):
            misread = {name.encode().decode(f"cp{page}", "replace") for page in range(1250, 1259)}
            if garbled := misread & others:
                raise InputError(
                    f"The labels {quoted(name)} and {quoted(min(garbled))} are one word in two "
                    f"encodings. {Flag('--encoding')} holds for every file, so save them all as "
                    "UTF-8."
                )


def flags_to_drop_marks(field: Field, *marks: object) -> list[str]:
    """The arguments that leave out the rows with one of these values."""
    flags = (word for mark in marks for word in ("--na", f"{field.name}={mark}"))
    return [*flags, "--drop-missing"]


def _spellings(field: Field, schema: Schema) -> Spelt:
    if schema.lists:
        return field.evidence.ask(LabelProfile.of_items, field.place).spellings
    return field.labels


def _texts(spellings: Spelt) -> list[str]:
    return [text for texts in spellings.values() for text in texts]


def missing_words(labels: Iterable[Key]) -> list[str]:
    """Those of the labels that usually stand for a missing value."""
    return sorted(k for k in labels if isinstance(k, str) and k.casefold() in MISSING_WORDS)


def _about_twins(truth: Field, true: Spelt, schema: Schema) -> Iterator[Doubt]:
    """The truth's own classes that are nearly one: cat and Cat, or 1.1 and 1.10."""
    spelt = {
        key: distinct_code_spellings(true.get(key, [name]))
        for key, name in schema.classes.spellings.items()
    }
    keys = in_order(spelt)
    apart = [text for key in keys for text in spelt[key]]
    if twins := look_alikes(key for key in in_order(true) if isinstance(key, str)):
        spares = {name for alike in twins for name in sorted(alike, key=_plainness)[1:]}
        yield Doubt(
            "case_variants",
            f"{truth.where} has {listed(twins[0])}, which differ only in case, width, spacing or "
            f"a final point. List the classes with {Flag('--labels')}: one spelling makes them "
            "one class, and both keep them apart.",
            ways_out=_offers([text for text in apart if text not in spares], apart),
        )
    several = [spelt[key] for key in keys if len(spelt[key]) > 1]
    if several and schema.task != ORDINAL:
        yield Doubt(
            "merged_labels",
            f"{truth.where} has {listed(several[0])}, which are one number, but may be different "
            f"codes. To keep them apart, list all classes with {Flag('--labels')}.",
            ways_out=_offers(apart),
        )


def _plainness(name: str) -> tuple[int, bool]:
    return len(name), not name.islower()


def _offers(*choices: Sequence[str]) -> list[list[str]]:
    """--labels for each choice of classes that a person would type."""
    return [
        ["--labels", ",".join(labels)]
        for labels in choices
        if 1 < len(labels) <= _LABELS_TO_OFFER and not any("," in label for label in labels)
    ]


def _about_lists(truth: Field, names: Sequence[str]) -> Iterator[Doubt]:
    known = {*names}
    for name in names:
        items = name.split()
        if len(items) > 1 and (known.issuperset(items) or all(map(str.isdigit, items))):
            yield Doubt(
                "lists_as_classes",
                f"{truth.where}: {quoted(name)} may be one class, or a list of labels. Say which "
                f"with {Flag('--task')}.",
                ways_out=[["--task", "multilabel"], ["--task", "multiclass"]],
            )
            return


def _about_numbering(
    truth: Field, job: JobRoles, schema: Schema, stated_task: str | None
) -> Iterator[Doubt]:
    if stated_task == REGRESSION:
        return
    # In a binary task, 0 and 1 may be the positive class's scores, whatever the classes are.
    for field in (job.field(m.single) for m in schema.models if m.single and not m.scale):
        if shift := numbering_shift(truth, field, schema.task):
            low, high = (
                int(truth.profile.low),
                int(max(truth.profile.high, field.profile.high + shift)),
            )
            classes = [str(number) for number in range(low, high + 1)[: _LABELS_TO_OFFER + 1]]
            task = ["--task", MULTICLASS] if schema.task == REGRESSION else []
            yield Doubt(
                "shifted_classes",
                f"{field.where} counts the classes from {field.profile.low:g}, and the truth "
                f"{quoted(truth.name)} from {low}. If they number the same classes, list the "
                f"truth's with {Flag('--labels')}.",
                ways_out=[[*offer, *task] for offer in _offers(classes)],
            )


def numbering_shift(truth: Field, field: Field, task: str) -> int:
    """1 or -1, if predicted classes start one off the truth's, and match it better once moved."""
    true, own, count = truth.profile, field.profile, truth.evidence.count
    if not (true.whole and own.whole and true.low < true.high and {true.low, own.low} == {0, 1}):
        return 0
    shift = int(true.low - own.low)
    if not (own.high < true.high if shift > 0 else own.high == true.high + 1):
        return 0
    moved, unmoved = (count(_matches, truth.place, field.place, by) for by in (shift, 0))
    # Counts and ratings are off by one now and then, but not in most rows.
    least = true.rows / 2 if task == REGRESSION or true.rows < ROWS_TO_TELL else 0
    return shift if moved > max(least, unmoved) else 0


def _matches(truth: Column, predicted: Column, shift: float) -> Array:
    return np.equal(truth.values(), predicted.values() + shift)

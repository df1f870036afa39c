"""Fit every member on every fold, here or in workers, and gather the out-of-fold predictions."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.predictions import Output, Predictions, reassemble
from evalkit.progress import track
from evalkit.scale.processes import LocalWorkers
from evalkit.steps.folds import Split
from evalkit.training.cache import Cache, code_fingerprints
from evalkit.training.config.imports import LIBRARIES
from evalkit.training.config.members import Member
from evalkit.training.fit.task import FitOutcome, FitTask, TrainingData, fit_member

Finished = Generator[tuple[FitTask, FitOutcome], None, None]
Executor = Callable[[TrainingData, Sequence[FitTask]], Finished]
"""Yields each task with its outcome, in any order."""

# A worker takes seconds to import scikit-learn, so a short job is done before more could start.
_SMALL_TABLE_CELLS = 100_000
_WORTH_MORE_WORKERS_SECONDS = 8.0


def run_locally(workers: LocalWorkers, inputs: TrainingData, tasks: Sequence[FitTask]) -> Finished:
    """This process does fits too, until the work proves long enough for a worker on each core."""

    def describe(task: FitTask) -> str:
        return f"fitting {quoted(task.name)} on {inputs.describe(task)}"

    waiting = iter(tasks)
    finished: SimpleQueue[tuple[FitTask, FitOutcome] | Exception] = SimpleQueue()
    small = not workers.jobs_given and inputs.features.size < _SMALL_TABLE_CELLS
    remaining, seconds, busy_workers = Counter(task.name for task in tasks), dict[str, float](), 0
    while remaining.total():
        expected = sum(remaining[name] * each for name, each in seconds.items())
        if workers.most > 1 and (not small or expected > _WORTH_MORE_WORKERS_SECONDS):
            small = False
            workers.start(remaining.total())
        for worker in workers.started[busy_workers:]:
            fits = worker.run_each(inputs, waiting, describe)
            threading.Thread(target=_collect, args=(fits, finished), daemon=True).start()
            busy_workers += 1
        if (small or not busy_workers) and finished.empty() and (task := next(waiting, None)):
            finished.put((task, fit_member(inputs, task)))
        if isinstance(answer := finished.get(), Exception):
            raise answer
        task, outcome = answer
        remaining[task.name] -= 1
        seconds[task.name] = outcome.fit_seconds + outcome.predict_seconds
        yield task, outcome


def fit_on_same_code(inputs: TrainingData, task: FitTask) -> FitOutcome:
    """Fit on a cluster's worker, unless its libraries or its copy of the user's code differ."""
    for here, wanted in zip(
        code_fingerprints(task.member, inputs.importer), task.code, strict=False
    ):
        if here != wanted:
            package = wanted.split()[0]
            found = f"other code in {quoted(package)} than this machine"
            if package in LIBRARIES:
                found = f"{here}, and this machine has {wanted}"
            raise InputError(
                f"For {quoted(task.name)}, a worker has {found}. Give all the same version, and "
                "restart the workers."
            )
    return fit_member(inputs, task)


def _collect(
    fits: Iterable[tuple[FitTask, FitOutcome]],
    finished: SimpleQueue[tuple[FitTask, FitOutcome] | Exception],
) -> None:
    try:
        for fit in fits:
            finished.put(fit)
    except Exception as error:
        finished.put(error)


_MOST_WARNINGS = 5
_ADVICE = {"ConvergenceWarning": " Try `scale: true`, or a larger max_iter."}


@dataclass(frozen=True)
class Trained:
    out_of_fold: dict[str, Output]
    of_new_rows: dict[str, Output]
    rounds: dict[str, list[int]]
    """The best round in each fold, for the members that stop early."""
    notices: list[Notice]
    costs: dict[str, tuple[float, float]]
    """Each member's seconds of fitting and of predicting, summed over the folds."""
    fits: int
    cached: int


def train(
    members: Mapping[str, Member], inputs: TrainingData, execute: Executor, cache: Path | None
) -> Trained:
    folds = range(len(inputs.splits))
    folds_to_fit = [*folds, *([] if inputs.new_rows is None else [None])]
    code = {name: code_fingerprints(member, inputs.importer) for name, member in members.items()}
    # Fold by fold, so that a member that cannot be fitted shows early.
    tasks = [
        FitTask(name, members[name], fold, code[name]) for fold in folds_to_fit for name in members
    ]
    done, cached = _run(tasks, inputs, execute, Cache(cache, inputs) if cache else None)

    def output(name: str, fold: int | None) -> Output:
        return Output(done[name, fold].scores, probabilities=members[name].classifies)

    rows = [split.held_out for split in inputs.splits]
    by_member = {name: [done[name, fold] for fold in folds] for name in members}
    classifies = any(member.classifies for member in members.values())
    absent = absent_classes(inputs.data, inputs.splits) if classifies else ()
    return Trained(
        {name: reassemble([(rows[f], output(name, f)) for f in folds]) for name in members},
        {name: output(name, None) for name in members if None in folds_to_fit},
        {
            name: [fit.best_round for fit in fits if fit.best_round]
            for name, fits in by_member.items()
            if members[name].stopping
        },
        [*absent, *_warnings(by_member), *_out_of_rounds(by_member)],
        {
            name: (sum(f.fit_seconds for f in fits), sum(f.predict_seconds for f in fits))
            for name, fits in by_member.items()
        },
        len(tasks),
        cached,
    )


def _run(
    tasks: Sequence[FitTask], inputs: TrainingData, execute: Executor, cache: Cache | None
) -> tuple[dict[tuple[str, int | None], FitOutcome], int]:
    """Every task's outcome, and how many were in the cache."""
    done = {(t.name, t.fold): found for t in tasks if cache and (found := cache.load(t))}
    waiting = [task for task in tasks if (task.name, task.fold) not in done]
    with (
        closing(execute(inputs, waiting)) as finished,
        closing(track(finished, "Training", len(waiting))) as tracked,  # type: ignore[type-var]
    ):
        for task, outcome in tracked:
            if cache:
                cache.save(task, outcome)
            done[task.name, task.fold] = outcome
    return done, len(tasks) - len(waiting)


def absent_classes(data: Predictions, splits: Sequence[Split]) -> Iterator[Notice]:
    absent: set[int] = set()
    for split in splits:
        seen = data.truth[split.training_rows()]
        absent.update(np.setdiff1d(data.truth[split.held_out], seen).tolist())
    if absent:
        which = "All rows" if data.times is None else "The earliest rows"
        yield Notice(
            "class_not_trained",
            f"{which} of {listed(data.labels[at] for at in sorted(absent))} are in one fold. The "
            "members that predict that fold never saw such a class, and give it probability 0.",
        )


def _warnings(by_member: Mapping[str, Sequence[FitOutcome]]) -> Iterator[Notice]:
    """A notice for each different warning, not for each fit that gave it."""
    members_by_warning: dict[str, list[str]] = {}
    for name, fits in by_member.items():
        texts = [warning for fit in fits for warning in fit.warnings]
        for warning in {text.partition(":")[0]: text for text in texts[::-1]}.values():
            members_by_warning.setdefault(warning, []).append(name)
    for warning, names in list(members_by_warning.items())[:_MOST_WARNINGS]:
        advice = _ADVICE.get(warning.partition(":")[0], "")
        yield Notice("estimator_warning", f"From {listed(names)}, {warning}.{advice}")
    if rest := list(members_by_warning.values())[_MOST_WARNINGS:]:
        names = list(dict.fromkeys(name for names in rest for name in names))
        message = f"{counted(len(rest), 'more warning')} came from {listed(names)}."
        yield Notice("estimator_warning", message)


def _out_of_rounds(by_member: Mapping[str, Sequence[FitOutcome]]) -> Iterator[Notice]:
    for name, fits in by_member.items():
        if count := sum(fit.ran_out for fit in fits):
            yield Notice(
                "out_of_rounds",
                f"In {count} of {len(fits)} folds, {quoted(name)} reached its last round before "
                "early stopping ended it. Raise n_estimators (max_iter), or the learning rate.",
            )

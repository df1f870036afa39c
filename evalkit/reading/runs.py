"""Several files under one name are runs of one model: kept apart to be scored, or else averaged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import Array, Output, Predictions
from evalkit.reading.convert.predictions import convert
from evalkit.reading.rows import Rows
from evalkit.schema import Model, Schema
from evalkit.tables.source import Source
from evalkit.tables.views import ModelRows

_FEWEST_TO_COMPARE = 30
_UNRELATED = 0.2
"""Two predictions of the same rows are expected to have a higher correlation than this."""


def convert_with_runs(rows: Rows, schema: Schema) -> Predictions:
    """The Schema has a Model for each run, and those of one name become one Output."""
    runs: dict[str, list[Model]] = {}
    for model in schema.models:
        runs.setdefault(model.name, []).append(model)
    for name, own in runs.items():
        _refuse_unlike(rows, name, own)
    keys = {
        name: [f"{name}, run {at}" for at in range(1, len(own) + 1)] if own[1:] else [name]
        for name, own in runs.items()
    }
    apart = [
        replace(model, name=key)
        for name, own in runs.items()
        for model, key in zip(own, keys[name], strict=True)
    ]
    if isinstance(cuts := schema.threshold, Mapping):
        cuts = {key: cuts[name] for name in runs for key in keys[name]}
    data = convert(rows, replace(schema, models=tuple(apart), threshold=cuts))
    return replace(data, models={n: _gathered([data.models[k] for k in keys[n]]) for n in runs})


def _refuse_unlike(rows: Rows, name: str, runs: Sequence[Model]) -> None:
    tables = [model.places[0].table for model in runs]
    given = rows.sources[tables[0]]
    every = [at for at, s in enumerate(rows.sources) if s.run and s.model == given.model]
    if lacking := [rows.tables[at].name for at in every if at not in tables]:
        raise InputError(
            f"{rows.tables[tables[0]].name} has the model {quoted(name)}, and {listed(lacking)} "
            f"has not. The runs of {quoted(given.model or name)} must have the same columns; "
            f"{Flag('--y-pred')} names the ones to use."
        )


def _gathered(runs: Sequence[Output]) -> Output:
    if len(runs) == 1:
        return runs[0]
    tied = any(run.unordered for run in runs)
    unordered = (
        _gathered([replace(r.unordered or r, unordered=None) for r in runs]) if tied else None
    )
    return replace(Output.of_runs(runs), unordered=unordered)


def averaged(data: Predictions, schema: Schema) -> tuple[Predictions, Schema]:
    """Each model's mean prediction, as if that had been its one file."""
    firsts: dict[str, Model] = {}
    for model in schema.models:
        first = firsts.setdefault(model.name, model)
        if (first.scale, first.probabilities) != (model.scale, model.probabilities):
            raise InputError(
                f"The files of {quoted(model.name)} hold different kinds of score ({first.scale} "
                f"and {model.scale}), which have no mean. Save them alike, or state their kind "
                f"with {Flag('--scale')}."
            )
    models = {name: _mean(name, output) for name, output in data.models.items()}
    return replace(data, models=models), replace(schema, models=tuple(firsts.values()))


def _mean(name: str, output: Output) -> Output:
    if not output.runs:
        return output
    if len({(run.levels, run.spread is None) for run in output.runs}) > 1:
        raise InputError(
            f"The files of {quoted(name)} do not all hold the same quantiles, so they have no "
            "mean. Save them alike, or give each file a name of its own."
        )
    scores, spreads = [run.scores for run in output.runs], [run.spread for run in output.runs]
    spread = None if output.spread is None else np.mean(np.array(spreads), axis=0)
    mean = Output(probabilities=output.probabilities, quantiles=output.quantiles)
    if spread is not None and all(own is None for own in scores):
        return mean.with_spread(spread)
    if not all(isinstance(own, np.ndarray) and own.shape == scores[0].shape for own in scores):
        raise InputError(
            f"The files of {quoted(name)} do not all hold the same scores, and labels have no "
            "mean. Give their probabilities, or give each file a name of its own."
        )
    return replace(mean, scores=np.mean(scores, axis=0)).with_spread(spread)


def doubt_other_rows(name: str, runs: Sequence[Array]) -> Iterator[Doubt]:
    """For files with neither ids nor a truth, where only the values can show a wrong pairing."""
    first, *others = (run.reshape(len(run), -1)[:, -1] for run in runs)
    if any(are_unrelated(first, other) for other in others):
        yield Doubt(
            "unrelated_runs",
            f"The files of {quoted(name)} have no id, and their predictions do not rise "
            "together, so they may be of different rows. To read parts of one table, such as "
            f"out-of-fold predictions, put them in a directory and give {name}=DIRECTORY.",
        )


def are_unrelated(first: Array, other: Array) -> bool:
    """Whether there are rows enough to show that two predictions do not rise together."""
    if len(first) < _FEWEST_TO_COMPARE:
        return False
    return bool(np.cov(first, other)[0, 1] < _UNRELATED * first.std() * other.std())


def about_shared_files(rows: Rows) -> Iterator[Notice]:
    """A glob such as lgb_*.csv also matches the files of lgb_tuned."""
    owners: dict[object, Source] = {}
    for source, table in zip(rows.sources, rows.tables, strict=True):
        first = owners.setdefault(source.path, source)
        stacked = isinstance(table, ModelRows)
        if (
            source.path
            and not stacked
            and first.model != source.model
            and (first.run or source.run)
        ):
            name = quoted(str(first.model if first.run else source.model))
            yield Notice(
                "shared_runs",
                f"{source.path} counts as a run of {name}, and is given a second time too. Check "
                "that the glob matches only that model's runs.",
            )
            return


def about_averages(data: Predictions, schema: Schema) -> Iterator[Notice]:
    runs = {name: output.runs for name, output in data.models.items() if output.runs}
    for name, own in runs.items() if not (schema.ids or schema.truth) else ():
        yield from doubt_other_rows(name, [run.scores for run in own if run.scores is not None])
    if runs:
        yield averaged_notice({name: len(own) for name, own in runs.items()})


def averaged_notice(counts: Mapping[str, int]) -> Notice:
    each = (f"{count} files of {quoted(name)}" for name, count in counts.items())
    return Notice("averaged_runs", f"Averaged the predictions in the {listed(each, 6, str)}.")

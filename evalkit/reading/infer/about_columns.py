"""Say which columns were taken for what, and doubt a choice that the file does not settle."""

from collections.abc import Iterator, Sequence

from evalkit.doubts import Doubt
from evalkit.errors import listed, quoted
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.infer.model_columns import BY_FORM
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.results import Notice
from evalkit.schema import Model
from evalkit.tables.names import name_key


def about_columns(
    job: JobRoles, models: Sequence[Model], columns: Columns, gated: bool
) -> list[Notice]:
    told = [*_what_was_taken(job, models, columns)]
    if not (columns.y_pred or columns.proba):
        told += _doubt_column_named_0(job, models)
    for roles in job.predictions if gated else ():
        told += _doubt_columns_left_out(roles, models)
    return told


def _what_was_taken(job: JobRoles, models: Sequence[Model], columns: Columns) -> Iterator[Notice]:
    """Wherever neither a flag nor the names y_true and y_pred said so."""
    inferred = [model for model in models if model.inferred]
    if names := dict.fromkeys(place.name for model in inferred for place in model.places):
        taken = "the predictions" if 1 in (len(names), len(inferred)) else "models"
        yield Notice(
            "inferred_models",
            f"Took {listed(names, 20)} as {taken}. Choose with {Flag('--y-pred')}.",
        )
    truth = job.truth[0].name
    evident = columns.y_true or columns.truth is not None or name_key(truth) == "y_true"
    parts = [] if evident else [f"{quoted(truth)} as the truth"]
    for model in models:
        first, last = (quoted(model.places[at].name) for at in (0, -1))
        if model.confidence:
            parts.append(f"{last} as the confidence in {first}")
        elif model.single and len(model.by_class) == 1 and not columns.proba:
            parts.append(f"{last} as the score behind {first}")
        elif parts and not (evident or model.inferred or columns.y_pred or columns.proba):
            parts.append(f"{listed((place.name for place in model.places), 4)} as a prediction")
    if parts:
        message = (
            f"Took {listed(dict.fromkeys(parts), 6, str)}. Choose with {Flag('--y-true')} and "
            f"{Flag('--y-pred')}."
        )
        yield Notice("inferred_columns", message)


def _doubt_column_named_0(job: JobRoles, models: Sequence[Model]) -> Iterator[Doubt]:
    lone = (model.places[0] for model in models if model.by_class and len(model.places) == 1)
    if place := next((place for place in lone if place.name == "0"), None):
        yield Doubt(
            "column_named_0",
            f"{job.field(place).where} may hold the positive class's score, under the name that "
            f"pandas gives any unnamed column ({Flag('--y-pred')}), or the probability of class 0 "
            f"({Flag('--proba')}).",
            [["--y-pred", "0"], ["--proba", "0"]],
        )


def _doubt_columns_left_out(roles: TableRoles, models: Sequence[Model]) -> Iterator[Doubt]:
    """A model whose output is broken looks like a feature, and must not slip past a gate."""
    header, used = roles.table.header, roles.predicting(models)
    unsure = [at for at, why in roles.left_out.items() if why in BY_FORM and at not in used]
    if not unsure:
        return
    names, ways_out = [header[at] for at in unsure], []
    if len(roles.evidence.tables) == 1 and all(len(model.places) == 1 for model in models):
        ways_out = [["--y-pred", ",".join(header[at] for at in sorted([*used, *unsure]))]]
    reasons = listed((f"{quoted(header[at])} ({roles.left_out[at]})" for at in unsure), 6, str)
    yield Doubt(
        "unsure_column",
        f"{roles.table.name}: the gate would not judge {reasons}. Pass over such columns with "
        f"{Flag('--ignore')}, or name all the models with {Flag('--y-pred')}.",
        [["--ignore", ",".join(names)], *ways_out],
    )

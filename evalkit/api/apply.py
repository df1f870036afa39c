"""Replay a recipe on new predictions."""

from collections.abc import Sequence

from evalkit.api.public import takes
from evalkit.api.signatures import ApplyOptions
from evalkit.errors import InputError
from evalkit.evaluation.jobs.apply import Applied, apply_recipe
from evalkit.evaluation.outputs.recipe import Recipe
from evalkit.files import protect
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat, part
from evalkit.reading import Reading
from evalkit.reading.new_rows import read_for_recipe
from evalkit.reading.submission import Submission
from evalkit.tables.source import only_match


@takes(ApplyOptions)
def apply(options: ApplyOptions) -> Applied:
    """Run a recipe's steps on predictions that need no truth. Members are found by name.

    `like` is a sample submission whose header and order of ids the output takes. Raises InputError
    on bad input.

    Example:
        >>> import evalkit
        >>> fit = evalkit.threshold(y_true=["no", "yes"] * 25, y_pred=[0.1, 0.3] * 25)
        >>> evalkit.apply(fit.recipe, y_pred=[0.35, 0.05]).to_frame()["y_pred"].tolist()
        ['yes', 'no']
    """
    if options.top is not None and options.top < 1:
        raise InputError(f"{Flag('--top')} must be 1 or more, not {options.top}.")
    if options.scores and (options.top or options.like is not None):
        raise InputError(
            f"{Flag('--scores')} adds a column to the decisions, and {Flag('--top')} and "
            f"{Flag('--like')} write other columns. Run apply once for each."
        )
    given = only_match(options.recipe, "The recipe")
    recipe = given if isinstance(given, Recipe) else Recipe.load(given)
    for path in recipe._files:
        protect(path)
    like, ids = options.like, options.id or recipe._expects.id
    sample = None if like is None else Submission.read(like, part(options, FileFormat), ids)
    reading = _read(recipe, options, [c.name for c in sample.ids] if sample else [])
    return apply_recipe(recipe, reading, sample, options.top, options.scores)


def _read(recipe: Recipe, options: ApplyOptions, ids: Sequence[str]) -> Reading:
    """`ids` names further columns that may be the id."""
    columns = Columns(
        y_pred=options.y_pred,
        proba=options.proba,
        labels=options.labels,
        scale=options.scale,
        id=options.id,
        model=options.model,
    )
    layout = part(options, FileFormat)
    return read_for_recipe(options.predictions, columns, layout, recipe._expects, ids)

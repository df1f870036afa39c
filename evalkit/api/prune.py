"""Which members earn their place?"""

from evalkit.api.public import takes
from evalkit.api.signatures import PruneOptions
from evalkit.choices import one_of
from evalkit.evaluation.fitting.ensemble import METHODS
from evalkit.evaluation.jobs.prune import PruneResult, load_members, select_members
from evalkit.evaluation.options.training import Training
from evalkit.metrics import parse_metric, parse_metrics
from evalkit.options import Columns, FileFormat, Folding, part, split_names
from evalkit.steps.selection import SelectionOptions


@takes(PruneOptions)
def prune(options: PruneOptions) -> PruneResult:
    """Select the members of a soft-voting ensemble, and judge the selection on held-out folds.

    Takes out-of-fold predictions, or the path of a models.yaml and the `data` to train its members
    on. `tolerance` takes the smallest ensemble within that much of the best. Raises InputError on
    bad input.

    Example:
        >>> import evalkit
        >>> members = {"low": [0, 1, 2] * 20, "high": [2, 3, 4] * 20, "wild": [9, 0, 5] * 20}
        >>> fit = evalkit.prune(y_true=[1, 2, 3] * 20, y_pred=members, metrics="rmse")
        >>> fit.steps[0]["weights"]
        {'low': 0.5, 'high': 0.5}
    """
    method, folding = one_of(options.method, METHODS, "--method"), part(options, Folding)
    training = part(options, Training)
    asked = parse_metrics(options.metrics)
    # Made now, with a stand-in metric, so that a bad option is refused before any training.
    search = SelectionOptions(
        parse_metric("logloss"), options.tolerance, options.max_size, options.seed
    )
    columns, layout = part(options, Columns), part(options, FileFormat)
    members = load_members(
        options.predictions,
        options.data,
        asked,
        options.require,
        training,
        folding,
        columns,
        layout,
    )
    return select_members(members, method, search, folding, split_names(options.ablate))

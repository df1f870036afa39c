"""Cut a great many members down to as many as a blend can weigh against each other."""

import numpy as np

from evalkit.predictions import Predictions
from evalkit.steps.blends.member_ranges import fit_members, rescale_members
from evalkit.steps.blends.sample import BlendRows
from evalkit.steps.blends.signed import stacked

_MOST_ROWS = 4_000


def shortlist(data: Predictions, most: int, seed: int) -> list[str]:
    """If the members are too many, greedily keep those whose mean has the least squared error."""
    if len(names := list(data.models)) <= most:
        return names
    rows = data.drop_zero_weights().sample(_MOST_ROWS, seed)
    truth = rows.indicators().astype(float) if rows.has_class_scores() else rows.true_values()
    weights = rows.relative_weights()
    # Each class's score counts as a row of its own.
    weights, scores = weights.repeat(truth[0].size), stacked(rows, names).reshape(-1, len(names))
    sample = BlendRows(tuple(names), scores, truth.ravel(), weights)
    errors = rescale_members(fit_members(sample), scores.T) - sample.truth
    errors *= np.sqrt(weights)
    costs, kept = np.square(errors).sum(axis=1), []
    for _ in range(most):
        kept.append(at := int(costs.argmin()))
        costs += 2 * (errors @ errors[at])
        costs[at] = np.inf
    return [names[at] for at in sorted(kept)]

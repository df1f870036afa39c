"""Input that could mean two things: it is refused until the user settles it or accepts it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Names, split_names

DOUBTS = {
    "unsure_column": "under a gate, a column would be left out only for the form of its values",
    "column_named_0": "a lone column `0` may score class 0, or be one that pandas did not name",
    "pooled_models": "the same rows come for each value of a column that may name models",
    "restarted_ids": "under `--value`, rows with one id differ in their subject or question",
    "pooled_seeds": "an interval or gate would pool seeds that cannot be read as runs",
    "several_filters": "a log of lm-evaluation-harness scores each example under several filters",
    "unused_weights": "a column such as `weight` or `count` may say how much each row counts",
    "dropped_predictions": "under a gate, `--drop-missing` would drop rows that a model missed",
    "possible_totals": "a row may hold the sum, the mean or another summary of the others",
    "marked_truth": "the truth or a `--value` has a value such as -999 that nothing comes near",
    "marked_predictions": "a model has a value such as -1, -999 or 0 that may mean no prediction",
    "raw_scores_cut": "scores that are no probabilities would be cut at 0.5",
    "cut_out_of_range": "`--threshold` seems to be on another scale than the scores",
    "na_as_class": "a model predicts a word such as `NA`, which is never the truth",
    "lists_as_classes": "the cells of the truth may be lists of labels",
    "list_separator": "the items of a list may be parted by `;` or `|`",
    "no_hits": "a model ranks no item that the truth has in any row",
    "decimal_points": "between semicolons, no cell tells whether `1.200` is 1.2 or 1200",
    "case_variants": "classes of the truth, or strata, differ only in letter case or the like",
    "merged_labels": "the truth has two spellings of one number, such as `1.1` and `1.10`",
    "shifted_classes": "the predictions count classes from 0 and the truth from 1, or the reverse",
    "changed_scale": "`apply` gets another kind of scores than the recipe was fitted on",
    "renamed_input": "`apply` or `blend` gets a model of another name, and with unlike values",
    "averaged_labels": "`blend` gets whole numbers that may be classes",
    "mixed_scales": "`blend` gets files on different scales, such as shares and percentages",
    "unrelated_runs": "files to be averaged under one name have no id, and unrelated values",
    "groups_split": "a fit's fold column splits the groups of `--per`, and there are 20 or more",
    "overlapping_forecasts": "groups share observations, or `--time` spans under six windows",
    "drifting_target": "in training, the target drifts along a date",
    "leaking_feature": "in training, a feature may give the target away",
}
"""Each code, and when it arises. The manual's table is written from this one."""


@dataclass(frozen=True)
class Doubt(Notice):
    """The code that finds one goes on as if the file meant what it says, and returns the doubt."""

    ways_out: Sequence[Sequence[str]] = field(default=(), compare=False)
    """The arguments that give each other reading, the likeliest first."""

    @property
    def readings(self) -> list[Sequence[str]]:
        return [*self.ways_out, ["--accept", self.code]]


def accepted_codes(accept: Names | None) -> list[str]:
    codes = [code.casefold().replace("-", "_") for code in split_names(accept)]
    for code in codes:
        if code not in DOUBTS:
            raise InputError(
                f"{Flag('--accept')} takes the code of a doubt, and {quoted(code)} is "
                f"none.{suggestion(code, DOUBTS)} The codes are "
                f"{listed(DOUBTS, len(DOUBTS), str)}."
            )
    return codes


def refuse_doubts(notices: Iterable[Notice], accept: Names | None) -> list[Notice]:
    """The notices, unless one is a doubt that --accept does not name."""
    codes, notices = accepted_codes(accept), list(notices)
    for doubt in notices:
        if isinstance(doubt, Doubt) and doubt.code not in codes:
            raise InputError(doubt.message, doubt.readings, doubt.code)
    return notices

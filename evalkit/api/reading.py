"""Read a job's predictions as its options say."""

from collections.abc import Sequence
from dataclasses import replace

from evalkit.api.signatures import (
    CalibrateOptions,
    CompareOptions,
    ScoreOptions,
    ThresholdOptions,
    TuneOptions,
)
from evalkit.evaluation.options.given_cuts import parse_threshold
from evalkit.metrics import Metric
from evalkit.options import Columns, FileFormat, each, part, slice_columns
from evalkit.reading import Reading, ReadRequirements, read


def read_predictions(
    options: CalibrateOptions | CompareOptions | ThresholdOptions | TuneOptions,
    needs: ReadRequirements,
) -> Reading:
    needs = replace(needs, gated=needs.gated or bool(each(options.require)))
    return read(options.predictions, part(options, Columns), part(options, FileFormat), needs)


def scoring_requirements(
    options: ScoreOptions | CompareOptions, metrics: Sequence[Metric], gated: bool, resampled: bool
) -> ReadRequirements:
    """What must be read to judge predictions as they are, with nothing fitted."""
    return ReadRequirements(
        metrics,
        by=slice_columns(options.by),
        query=options.query,
        item=options.item,
        threshold=parse_threshold(options.threshold),
        gated=gated,
        resampled=resampled,
    )

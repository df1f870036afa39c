"""Read a command's predictions as its options say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalkit.commands.options import (
    CalibrateOptions,
    CompareOptions,
    PruneOptions,
    ScoreOptions,
    ThresholdOptions,
    TuneOptions,
)
from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.options import (
    Columns,
    FileFormat,
    Rates,
    each,
    part,
    slice_columns,
)
from evalkit.reading import Reading, ReadRequirements, read
from evalkit.stats.gates import parse_amounts

_CUTS_EXAMPLE = "prod=0.25,new=0.4"


def read_predictions(
    options: CalibrateOptions | CompareOptions | PruneOptions | ThresholdOptions | TuneOptions,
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


def parse_threshold(given: Rates | None) -> float | dict[str, float] | None:
    """One cut for all models, or a cut for each by its name."""
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        return parse_amounts(given, "--threshold", _CUTS_EXAMPLE)
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError):
        raise InputError(
            f"{Flag('--threshold')} takes a number, or one for each model, as in {_CUTS_EXAMPLE}; "
            f"it is {quoted(str(given))}."
        ) from None

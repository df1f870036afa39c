"""Blend, calibrate and decide, cross-fitted as one chain."""

from evalkit.api.public import takes
from evalkit.api.reading import read_predictions
from evalkit.api.signatures import TuneOptions
from evalkit.evaluation.fitting.decision_options import DecisionOptions
from evalkit.evaluation.fitting.run import FitResult
from evalkit.evaluation.fitting.stages import StageMethods
from evalkit.evaluation.jobs.tune import tune_chain
from evalkit.metrics.regions import REGION_METRICS
from evalkit.options import Covering, Folding, part, split_names
from evalkit.reading import ReadRequirements


@takes(TuneOptions)
def tune(options: TuneOptions) -> FitResult:
    """Fit the stages that can matter for the first metric, refitting them all inside each fold.

    Left alone, a stage tries its usual method (caruana, auto, exact) and changes nothing unless
    that helps. Naming a method pins it, and "none" skips the stage. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> members = {"shy": [0.1, 0.2, 0.3, 0.4] * 25, "noise": [0.6, 0.4, 0.4, 0.6] * 25}
        >>> fit = evalkit.tune(y_true=[0, 0, 1, 1] * 25, y_pred=members, metrics="f1")
        >>> fit.value("f1")
        1.0
        >>> fit.recipe.predict({"shy": [0.1, 0.4], "noise": [0.6, 0.6]}).tolist()
        [0, 1]
    """
    methods = StageMethods.parse(options.blend, options.calibrate, options.threshold)
    folding, covering = part(options, Folding), part(options, Covering)
    decision = DecisionOptions.parse(
        options.metrics,
        options.require,
        options.subject_to,
        options.confidence,
        options.cost,
        REGION_METRICS,
    )
    cuts = decision.decides or bool(decision.constraints)
    needs = ReadRequirements(
        decision.mentioned, fitting=True, raw_scores=methods.calibrate != "none", cuts=cuts
    )
    reading = read_predictions(options, needs)
    return tune_chain(reading, methods, decision, folding, covering, split_names(options.ablate))

"""Time one call of `score` on arrays beside the matching call of scikit-learn, in one process."""

import math
import time
from functools import partial
from statistics import median

import numpy as np
from sklearn import metrics

import evalkit
from benchmarks.timing import print_header, print_row

# For each number of rows: how many rounds to take, and the target for the ratio of the times.
SIZES = {1_000: (201, 1.0), 1_000_000: (7, 0.5)}
# For these, scikit-learn does little but the arithmetic, while `score` still checks its input.
OWN_TARGETS = {("accuracy", 1_000): 1.5, ("rmse", 1_000): 1.5, ("rmse", 1_000_000): 1.0}


def races(rows):
    """Each metric, with scikit-learn's function, the truth and the predictions."""
    random = np.random.default_rng(0)
    classes = (random.random(rows) < 0.2).astype(np.int64)
    scores = 1 / (1 + np.exp(2 - 2 * classes - random.normal(size=rows)))
    decisions, amounts = (scores >= 0.5).astype(np.int64), random.normal(size=rows)
    return [
        ("auc", metrics.roc_auc_score, classes, scores),
        ("f1", metrics.f1_score, classes, decisions),
        ("logloss", metrics.log_loss, classes, scores),
        ("logloss", metrics.log_loss, classes, scores.astype(np.float32)),
        ("accuracy", metrics.accuracy_score, classes, decisions),
        ("rmse", metrics.root_mean_squared_error, amounts, amounts + random.normal(size=rows)),
    ]


def score(metric, truth, predictions):
    return evalkit.score(y_true=truth, y_pred=predictions, metrics=metric).value(metric)


def milliseconds(call):
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    started = time.process_time()
    call()
    return 1000 * (time.process_time() - started)


def main():
    print_header("metric", "predictions", "rows", "evalkit", "scikit-learn", "time ratio", "target")
    for rows, (rounds, usual_target) in SIZES.items():
        for metric, function, *arrays in races(rows):
            ours, theirs = partial(score, metric, *arrays), partial(function, *arrays)
            if not math.isclose(ours(), theirs(), rel_tol=1e-6):
                raise SystemExit(f"The answers for {metric} differ: {ours()} and {theirs()}.")
            times = [(milliseconds(ours), milliseconds(theirs)) for _ in range(rounds)]
            medians = (f"{median(side):.2f} ms" for side in zip(*times, strict=True))
            ratio = median(own / other for own, other in times)
            target = OWN_TARGETS.get((metric, rows), usual_target)
            print_row(metric, arrays[1].dtype, f"{rows:,}", *medians, f"{ratio:.2f}", target)


if __name__ == "__main__":
    main()

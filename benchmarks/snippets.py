"""What users would run instead of evalkit: snippets.py NAME FILE. Each prints its answer as JSON.

They run in environments of their own, and each imports only what it uses.
"""

import json
import sys
from importlib import import_module


def sklearn_auc(path):
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    frame = pd.read_csv(path)
    return roc_auc_score(frame.y_true, frame.y_pred)


def rapidstats_auc(path):
    import polars as pl
    from rapidstats.metrics import roc_auc

    frame = pl.read_csv(path)
    return roc_auc(frame["y_true"], frame["y_pred"])


def rapidstats_bootstrap(path):
    import polars as pl
    from rapidstats import Bootstrap

    frame = pl.read_csv(path)
    return Bootstrap(iterations=1000, seed=0).average_precision(frame["y_true"], frame["y_pred"])


def sklearn_grid(path):
    """In sample only, where evalkit also cross-fits."""
    import pandas as pd
    from sklearn.metrics import f1_score

    frame = pd.read_csv(path)
    return max(f1_score(frame.y_true, frame.y_pred >= i / 100) for i in range(1, 100))


def autogluon_caruana(path):
    import pandas as pd
    from autogluon.core.metrics import roc_auc
    from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection

    frame = pd.read_csv(path)
    truth, members = frame.pop("y_true").to_numpy(), [frame[name].to_numpy() for name in frame]
    selection = EnsembleSelection(ensemble_size=25, problem_type="binary", metric=roc_auc)
    selection.fit(members, truth)
    return roc_auc(truth, selection.predict_proba(members))


def sklearn_voting(path):
    """Backward pruning on accuracy, refitting a soft vote for each subset, on all cores."""
    import pandas as pd
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import VotingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_score
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    frame = pd.read_csv(path)
    target, folds = frame.pop("y"), PredefinedSplit(frame.pop("fold"))
    kept = {
        "lr": LogisticRegression(),
        "knn": KNeighborsClassifier(),
        "tree": DecisionTreeClassifier(random_state=0),
        "nb": GaussianNB(),
        "svm": CalibratedClassifierCV(SVC(), ensemble=False),
    }

    def accuracy(without=None):
        vote = VotingClassifier([m for m in kept.items() if m[0] != without], voting="soft")
        return cross_val_score(vote, frame, target, cv=folds, n_jobs=-1).mean()

    best = accuracy()
    while len(kept) > 1:
        tried = {name: accuracy(name) for name in kept}
        name = max(tried, key=tried.get)
        if tried[name] <= best:
            break
        best = tried[name]
        del kept[name]
    return best


def scipy_paired(*paths):
    import pandas as pd
    from scipy.stats import ttest_rel

    both = pd.merge(*map(pd.read_csv, paths), on="id")
    return list(ttest_rel(both.rouge_y, both.rouge_x).confidence_interval())


def scipy_paired_logs(*paths):
    import pandas as pd
    from scipy.stats import ttest_rel

    logs = (pd.read_json(path, lines=True)[["doc_id", "acc"]] for path in paths)
    both = pd.merge(*logs, on="doc_id")
    return list(ttest_rel(both.acc_y, both.acc_x).confidence_interval())


def utilsforecast_mase(*paths, library="pandas"):
    from utilsforecast.losses import mase

    forecasts, history = map(import_module(library).read_csv, paths)
    return float(mase(forecasts, ["ETS"], 7, history)["ETS"].mean())


def utilsforecast_wis(path, library="pandas"):
    import numpy as np
    from utilsforecast.losses import mqloss

    levels, frame = np.arange(10, 100, 10), import_module(library).read_csv(path)
    losses = mqloss(frame, {"ETS": [f"q{level}" for level in levels]}, levels / 100)
    return 2 * float(losses["ETS"].mean())


def utilsforecast_mase_polars(*paths):
    return utilsforecast_mase(*paths, library="polars")


def utilsforecast_wis_polars(path):
    return utilsforecast_wis(path, library="polars")


def parse_only(*paths):
    """The floor: Arrow reads the files, and nothing else happens."""
    if paths[0].endswith(".jsonl"):
        from pyarrow.json import read_json as read
    else:
        from pyarrow.csv import read_csv as read

    return sum(read(path).num_rows for path in paths)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))

"""Write the sample files, most from the datasets of scikit-learn. See README.md here."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri, softmax
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
    train_test_split,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

HERE = Path(__file__).parent


def save(name, columns):
    pd.DataFrame(columns).to_csv(HERE / name, index=False, float_format="%.6g", lineterminator="\n")


def folds_for(strata):
    folds = np.empty(len(strata), int)
    splits = StratifiedKFold(5, shuffle=True, random_state=0).split(strata, strata)
    for number, (_, held_out) in enumerate(splits):
        folds[held_out] = number
    return folds


def out_of_fold(model, features, target, folds, method="predict_proba"):
    return cross_val_predict(model, features, target, cv=PredefinedSplit(folds), method=method)


def logistic(**parameters):
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, **parameters))


def tumours():
    """Is a tumour malignant? From its ten mean measurements."""
    data = load_breast_cancer(as_frame=True)
    features = data.data.iloc[:, :10].rename(columns=lambda name: name[5:].replace(" ", "_"))
    malignant = 1 - data.target
    folds = folds_for(malignant)
    sizes = pd.cut(features["radius"], [0, 12.5, 15, np.inf], labels=["small", "medium", "large"])
    rows = {"id": features.index, "size": sizes, "y_true": malignant}
    for name, columns in (("preds.csv", features), ("preds_lean.csv", features.iloc[:, :1])):
        save(name, rows | {"y_pred": out_of_fold(logistic(), columns, malignant, folds)[:, 1]})


def eights():
    """Is a digit an 8? From the left half of its image, which makes it hard."""
    digits = load_digits()
    features, eight = digits.images[:, :, :4].reshape(-1, 32), (digits.target == 8).astype(int)
    train, test = map(
        np.sort, train_test_split(np.arange(len(eight)), random_state=0, stratify=eight)
    )
    folds = folds_for(eight[train])
    models = {
        "lr": logistic(class_weight="balanced"),
        "knn": KNeighborsClassifier(15),
        "nb": GaussianNB(var_smoothing=0.05),
        "rf": RandomForestClassifier(100, min_samples_leaf=3, random_state=0),
        "et": ExtraTreesClassifier(100, min_samples_leaf=2, random_state=0),
    }
    for name, model in models.items():
        scores = out_of_fold(model, features[train], eight[train], folds)[:, 1]
        columns = {"id": train, "fold": folds, "y_true": eight[train], "y_pred": scores}
        save(f"eights/oof_{name}.csv", columns)
        if name == "rf":
            save("oof.csv", columns)
        scores = model.fit(features[train], eight[train]).predict_proba(features[test])[:, 1]
        save(f"eights/test_{name}.csv", {"id": test, "y_pred": scores})
    save("eights/sample_submission.csv", {"id": test, "is_eight": 0})
    save("eights/solution.csv", {"id": test, "is_eight": eight[test]})


def digit_classes():
    """Which digit is it? From the top quarter of its image."""
    digits = load_digits()
    features, target = digits.data[:600, :16], digits.target[:600]
    folds = folds_for(target)
    scores = out_of_fold(logistic(C=30), features, target, folds).round(5)
    columns = {f"proba_{digit}": scores[:, digit] for digit in range(10)}
    save("digits.csv", {"id": range(len(target)), "fold": folds, "y_true": target, **columns})


def grades():
    """How far did diabetes progress, in five equally common grades?"""
    features, progress = load_diabetes(return_X_y=True)
    grade = pd.qcut(progress, 5, labels=False) + 1
    folds = folds_for(grade)
    scores = out_of_fold(Ridge(0.5), features, grade, folds, "predict")
    save("grades.csv", {"id": range(len(grade)), "fold": folds, "y_true": grade, "y_pred": scores})


def training_tables():
    """Diabetes a year on, as measured and with a slipped decimal in 1 row of 25; and eights."""
    diabetes = load_diabetes(as_frame=True, scaled=False)
    patients = {"id": diabetes.data.index, **diabetes.data}
    save("training/diabetes.csv", patients | {"progression": diabetes.target})
    typos = diabetes.target.where(diabetes.target.index % 25 > 0, diabetes.target * 10)
    save("training/diabetes_typos.csv", patients | {"progression": typos})

    digits = load_digits()
    pixels = pd.DataFrame(digits.images[:, :, 1:4].reshape(-1, 24)).add_prefix("pixel")
    save("data.csv", {"id": pixels.index, **pixels, "eight": 1 * (digits.target == 8)})


def contest(name, truth, members, known, blank):
    """A competition's files. The first `known` rows are for training, and the rest its test."""
    (HERE / name).mkdir(exist_ok=True)
    save(f"{name}/train.csv", truth[:known])
    save(f"{name}/sample_submission.csv", truth[known:][["id"]].assign(**blank))
    for member, predicted in members.items():
        rows = truth[["id"]].join(predicted.round(4))
        save(f"{name}/oof_{member}.csv", rows[:known])
        save(f"{name}/test_{member}.csv", rows[known:])


def crops():
    """Made up: which of five crops suits a field? Each model sees the odds through noise."""
    random, names = np.random.default_rng(0), ["barley", "maize", "oats", "rice", "wheat"]
    logits = random.normal(0, 1.5, (400, 5))
    grown = np.take(names, (logits + random.gumbel(size=logits.shape)).argmax(axis=1))
    members = {
        member: pd.DataFrame(softmax(random.normal(logits, noise), axis=1), columns=names)
        for member, noise in {"gbm": 1.2, "net": 1.5}.items()
    }
    truth = pd.DataFrame({"id": range(400), "crop": grown})
    contest("crops", truth, members, 350, {"crop": "barley maize oats"})


def essays():
    """Made up: three marks for an essay. Each model is better at another of them."""
    random, names = np.random.default_rng(0), ["cohesion", "syntax", "grammar"]
    merit = random.normal(3, 0.6, (250, 1)) + random.normal(0, 0.3, (250, 3))
    marks = pd.DataFrame(np.clip((2 * merit).round() / 2, 1, 5), columns=names)
    members = {
        member: pd.DataFrame(random.normal(merit, noise), columns=names)
        for member, noise in {"gbm": [0.3, 0.5, 0.7], "net": [0.6, 0.5, 0.3]}.items()
    }
    contest("essays", marks.reset_index(names="id"), members, 200, dict.fromkeys(names, 3.0))


def stocks():
    """Made up: how will a stock do, in five steps? There are 30 stocks in each of 31 eras."""
    random = np.random.default_rng(0)
    gain = random.normal(size=930)
    eras = [f"era{row // 30 + 1}" for row in range(930)]
    truth = pd.DataFrame(
        {"id": range(930), "era": eras, "target": (gain + 2).round().clip(0, 4) / 4}
    )
    members = {
        member: pd.DataFrame({"prediction": 0.5 + 0.05 * random.normal(skill * gain)})
        for member, skill in {"gbm": 0.35, "net": 0.3}.items()
    }
    contest("stocks", truth, members, 900, {"prediction": 0.5})


def payments():
    """Made up: is a payment a fraud? The new model sees the risk through less noise."""
    random, rows = np.random.default_rng(0), 2000
    risk = random.normal(-4.5, 2, rows)
    columns = {
        "id": range(rows),
        "amount": random.lognormal(4.5, 1, rows).round(2),
        "y_true": 1 * (random.random(rows) < expit(risk)),
    }
    noises = {"prod": 1.5, "new": 0.5}
    scores = {name: expit(random.normal(risk, noise)).round(4) for name, noise in noises.items()}
    save("payments.csv", columns | scores)


def churn():
    """Made up: will a customer leave? The columns are named as in a spreadsheet."""
    random, rows = np.random.default_rng(0), 2000
    habits = random.normal(size=(rows, 5))
    price, tenure, calls, usage, _ = habits.T
    left = random.random(rows) < expit(-2 + price - tenure + 1.5 * calls * usage)
    models = {
        "Logistic": logistic(),
        "Forest": RandomForestClassifier(100, min_samples_leaf=10, random_state=0),
        "Neighbours": KNeighborsClassifier(50),
    }
    columns = {"Customer ID": range(1001, 1001 + rows), "Actual Churn": np.where(left, "yes", "no")}
    for name, model in models.items():
        columns[name] = out_of_fold(model, habits, left, folds_for(left))[:, 1].round(3)
    save("churn.csv", columns)


def answers():
    """Synthetic: two language models' marks on 300 questions, and how long each answer took."""
    random, rows = np.random.default_rng(0), 300
    subjects = np.repeat(["history", "law", "maths"], rows // 3)
    ease = random.normal(0.5, 3, rows)
    for name, gain, seconds in (("prod", 0, 0), ("new", 1.5 * (subjects != "law"), 0.1)):
        columns = {
            "id": range(rows),
            "subject": subjects,
            "correct": random.random(rows) < expit(ease + gain),
            "latency": random.lognormal(seconds, 0.4, rows).round(2),
        }
        save(f"answers/{name}.csv", columns)


def seeds():
    """Synthetic: three models, each trained with three seeds, and their marks on 200 questions."""
    random, subjects = (
        np.random.default_rng(0),
        np.repeat(["history", "law", "maths"], [120, 50, 30]),
    )
    ease = random.normal(0, 3, len(subjects)) + 2 * (subjects == "history")
    for model, skill in (("small", -1.5), ("medium", 0), ("large", 0.3)):
        for seed in (1, 2, 3):
            right = random.random(len(ease)) < expit(ease + random.normal(skill, 0.15))
            columns = {"id": range(len(ease)), "subject": subjects, "correct": right.astype(int)}
            save(f"seeds/{model}_{seed}.csv", columns)


def code_samples():
    """Synthetic: ten attempts at each of 60 programming problems."""
    random, problems, attempts = np.random.default_rng(0), 60, 10
    passed = random.random((problems, attempts)) < random.beta(0.5, 1, (problems, 1))
    ids = np.repeat([f"problem/{at}" for at in range(problems)], attempts)
    save("answers/code.csv", {"task_id": ids, "passed": passed.ravel()})


def harness_logs():
    """Synthetic: 80 sums for each of two models, laid out as lm-evaluation-harness logs them."""
    random = np.random.default_rng(0)
    sums, ease = random.integers(10, 99, (80, 2)).tolist(), random.normal(0, 3, 80)
    for model, skill in (("small", 0), ("large", 2)):
        lines = []
        for at, (a, b) in enumerate(sums):
            right, doc = random.random() < expit(ease[at] + skill), {"question": f"{a} + {b} ="}
            record = {
                "doc_id": at,
                "doc": doc,
                "target": str(a + b),
                "filtered_resps": [str(a + b + (0 if right else 10))],
                "filter": "none",
                "metrics": ["exact_match"],
                "doc_hash": hashlib.sha256(json.dumps(doc).encode()).hexdigest()[:16],
                "exact_match": float(right),
            }
            lines.append(json.dumps(record) + "\n")
        (HERE / "answers" / f"samples_{model}.jsonl").write_text("".join(lines), newline="\n")


def store_sales():
    """Synthetic: ten stores' daily sales, and two models' forecasts for the week after each cutoff.

    Both models are too sure of themselves, and one store's sales jump without warning.
    """
    random, stores, past, weeks = np.random.default_rng(0), 10, 56, 13
    days = pd.date_range("2024-01-01", periods=past + 7 * weeks)
    weekly = np.array([0.85, 0.8, 0.9, 1, 1.2, 1.35, 0.9])[days.weekday]
    level = np.geomspace(30, 900, stores)[random.permutation(stores), None]
    level = level * np.exp(random.normal(0, 0.04, (stores, len(days))).cumsum(axis=1))
    level[3, past + 60 :] *= 1.5
    sales = (level * weekly * random.lognormal(0, 0.05, level.shape)).round().astype(int)
    table = pd.DataFrame(
        {
            "unique_id": np.repeat([f"store_{at + 1:02}" for at in range(stores)], len(days)),
            "ds": np.tile(days, stores),
            "day": np.tile(range(len(days)), stores),
            "y": sales.ravel(),
        }
    )
    save("forecasts/history.csv", table[table.day < past].drop(columns="day"))

    ahead = np.arange(7 * weeks) % 7 + 1
    cutoffs = np.arange(past, len(days)) - ahead
    table = table[table.day >= past].drop(columns="day")
    table.insert(2, "cutoff", np.tile(days[cutoffs], stores))
    for model, noise, sureness in (("ETS", 0.07, 0.028), ("LGBM", 0.06, 0.018)):
        point = level[:, cutoffs] * weekly[past:] * random.lognormal(0, noise, (stores, len(ahead)))
        table[model] = point.ravel().round(1)
        for side, share in (("lo", 95), ("lo", 80), ("hi", 80), ("hi", 95)):
            reach = ndtri(0.5 + share / 200) * sureness * np.sqrt(ahead + 6)
            bound = point * np.exp(reach if side == "hi" else -reach)
            table[f"{model}-{side}-{share}"] = bound.ravel().round(1)
    latest = table.cutoff == table.cutoff.max()
    save("forecasts/backtest.csv", table[~latest])
    save("forecasts/next_week.csv", table[latest].drop(columns="y"))


def forecast_hub():
    """Synthetic: two teams' quantiles of weekly admissions, laid out as a hubverse hub has them."""
    random, levels = np.random.default_rng(0), [0.05, 0.25, 0.5, 0.75, 0.95]
    weeks = pd.date_range("2024-01-06", periods=12, freq="7D")
    wave = 1 + 3 * np.exp(-(((np.arange(len(weeks)) - 5) / 3) ** 2))
    observed, forecasts = [], []
    for location, size in (("north", 40), ("south", 150), ("west", 90)):
        admitted = random.poisson(size * wave)
        observed += [(location, *pair) for pair in zip(weeks, admitted, strict=True)]
        for team, noise in (("delta", 0.08), ("sigma", 0.16)):
            for made, horizon in np.ndindex(len(weeks) - 2, 2):
                due, spread = made + horizon + 1, np.sqrt(horizon + 1)
                centre = size * wave[due] * random.lognormal(0, noise * spread)
                task = (team, weeks[made], location, horizon + 1, weeks[due], "quantile")
                values = centre * np.exp(0.11 * spread * ndtri(levels))
                forecasts += [(*task, *pair) for pair in zip(levels, values.round(1), strict=True)]
    task = ["model_id", "reference_date", "location", "horizon", "target_end_date"]
    output = ["output_type", "output_type_id", "value"]
    save("forecasts/hub.csv", pd.DataFrame(forecasts, columns=task + output))
    truth = pd.DataFrame(observed, columns=["location", "target_end_date", "observation"])
    save("forecasts/hub_truth.csv", truth)


def production():
    """Synthetic: a fraud model's scores before its launch, and in eight weeks after it.

    In the last two weeks there is more fraud, and no label has come yet.
    """
    random = np.random.default_rng(3)

    def draw(odds):
        chance = expit(random.normal(odds, 1.6))
        return (random.random(len(odds)) < chance).astype(int), (chance**1.5).round(5)

    fraud, score = draw(np.full(4000, -3.0))
    save("production/oof.csv", {"id": range(4000), "y_true": fraud, "y_pred": score})
    days = np.arange(4480) // 80
    fraud, score = draw(np.where(days < 42, -3.0, -2.2))
    live = pd.DataFrame({"id": 4000 + np.arange(len(days)), "y_true": fraud, "y_pred": score})
    live.insert(1, "day", pd.Timestamp("2025-01-06") + pd.to_timedelta(days, unit="D"))
    save("production/live.csv", live.drop(columns="y_true"))
    save("production/labels.csv", live.loc[days < 42, ["id", "y_true"]])


if __name__ == "__main__":
    (HERE / "eights").mkdir(exist_ok=True)
    (HERE / "answers").mkdir(exist_ok=True)
    (HERE / "seeds").mkdir(exist_ok=True)
    (HERE / "forecasts").mkdir(exist_ok=True)
    (HERE / "production").mkdir(exist_ok=True)
    tumours()
    eights()
    digit_classes()
    grades()
    training_tables()
    crops()
    essays()
    stocks()
    payments()
    churn()
    answers()
    seeds()
    code_samples()
    harness_logs()
    store_sales()
    forecast_hub()
    production()

"""How metrics are named, and the facts declared beside them."""

import math
import re
from collections import Counter

import numpy as np
import pytest

from evalkit.errors import InputError
from evalkit.metrics import REGISTRY, USUAL, parse_metric, parse_metrics
from evalkit.metrics.cost import cost_metric
from evalkit.predictions import TASKS


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("roc_auc", "auc", ()),
        ("log_loss", "logloss", ()),
        ("mean_absolute_error", "mae", ()),
        ("mean_f1", "f1_samples", ()),
        (" ROC-AUC ", "auc", ()),
        ("Average Precision", "average_precision", ()),
        ("precision", "precision", ()),
        ("precision@5", "precision@5", (5,)),
        ("MAP @ 10.0", "map@10", (10,)),
        ("fbeta_score@.50", "fbeta@0.5", (0.5,)),
        ("pinball@1e-5", "pinball@1e-05", (1e-5,)),
        ("gain@10%", "gain@0.1", (0.1,)),
        ("Lift @ 0.7 %", "lift@0.007", (0.007,)),
        ("net-benefit@20%", "net_benefit@0.2", (0.2,)),
        ("ece", "ece@15", (15,)),
        ("mrr", "mrr", ()),
        ("mrr@3", "mrr@3", (3,)),
    ],
)
def test_a_spelling_gives_the_canonical_name(text, name, arguments):
    metric = parse_metric(text)
    assert (metric.name, metric.arguments) == (name, arguments)
    assert parse_metric(name) == metric


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("acuracy", "There is no metric 'acuracy'. Did you mean 'accuracy'?"),
        ("ndgc@10", "Did you mean 'ndcg@k'?"),
        ("zzz", "There is no metric 'zzz'. `evalkit metrics` lists them all."),
        ("", "There is no metric ''."),
        ("auc@3", "The metric auc takes no parameter. Leave out '@3'."),
        ("auc@3\n4", r"Leave out '@3\n4'."),
        *[(f"map{k}", "write map@k") for k in ("", "@", "@k", "@0", "@2.5", "@inf", "@nan")],
        ("mrr@", "write mrr@k"),
        ("gain@10", "write gain@q, where q is a share of the rows, such as 0.1 or 10%."),
        *[(f"lift{q}", "write lift@q") for q in ("", "@0", "@%", "@101%", "@-5%", "@5%%")],
        ("net_benefit@1", "write net_benefit@t"),
        ("map@10%", "write map@k"),
        ("fbeta@0", "write fbeta@b"),
        ("pinball@1.5", "write pinball@q, where q is a quantile from 0 to 1."),
        ("ece@10001", "a whole number from 1 to 10,000"),
    ],
)
def test_a_bad_spelling_says_the_way_out(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_metric(text)


def test_no_spelling_names_two_metrics():
    spelt = Counter(
        (name, bool(entry.parameter))
        for entry in REGISTRY.values()
        for name in (entry.name, *entry.aliases)
    )
    assert [name for name, times in spelt.items() if times > 1] == []


def test_a_list_keeps_its_order_and_drops_repeats():
    metrics = parse_metrics(["f1, roc_auc", "auc,ece", "ece@15"])
    assert [metric.name for metric in metrics] == ["f1", "auc", "ece@15"]


def test_an_extra_metric_can_be_named_anywhere_in_a_list():
    cost = cost_metric({"fp": 1})
    assert parse_metrics("f1,cost", iter([cost])) == [parse_metric("f1"), cost]


@pytest.mark.parametrize("task", TASKS)
def test_the_usual_metrics_declare_their_task(task):
    assert [metric.name for metric in parse_metrics(USUAL[task]) if task not in metric.tasks] == []


def test_every_metric_has_a_definition_on_one_line():
    assert [key for key, m in REGISTRY.items() if len(m.definition.splitlines()) != 1] == []


def test_merit_is_higher_for_better_and_lowest_for_undefined():
    values = np.array([0.2, math.nan, math.inf])
    assert parse_metric("auc").merit(values).tolist() == [0.2, -math.inf, -math.inf]
    assert parse_metric("rmse").merit(values).tolist() == [-0.2, -math.inf, -math.inf]

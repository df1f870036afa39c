"""What people and their tools call columns."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from evalkit import limits
from evalkit.tables.names import name_key

ROLES = {"id": ("id",), "fold": ("fold", "kfold", "fold_id", "cv_fold", "outer_fold")}
"""The names that give a column a role without a flag."""

WEIGHTS = ("weight", "sample_weight")
NEVER_MODELS = (*ROLES["id"], *ROLES["fold"], *WEIGHTS)

CLASS_PREFIXES = ("", "y_pred", "proba", ".pred", "prob", "probability", "y_proba", "y_prob")
"""What stands before a class's name in the header of that class's column."""

TEXT_CLASS_PREFIXES = ("pred", "p", "score", "prediction", "logit")
"""These count only before text: pred_0 and pred_1 are as likely two models as two classes."""

_METHODS = re.compile(
    r"(auto|s)?arimax?|ets|prophet|(bi)?lstm|gru|[acdr]?nn|mlp|transformer|naive|ensemble"
    r"|xgb(oost)?|lgbm?|lightgbm|catboost|gbm|gbdt|lr|logreg|logistic|rf|knn|sv[cmr]|ridge|lasso"
    r"|regress(ion|or)|classifier|boosting|randomforest|decisiontree|holtwinters|persistence"
    r"|blend|stacking|voting|bagging|adaboost|extratrees|elasticnet|\w*bert\w?|gpt"
)
"""A word that makes a column a model without `pred`, if it holds what a prediction would."""

_CONTENDERS = re.compile(
    r"(.*_)?baseline(_model)?|model_.+|(pred|oof)_.+_model|(best|base|final|current)_model"
    r"|(old|new|prod|champion|challenger|candidate|ours)(_model)?(_v_\d+)?"
)
"""Whole names, such as `champion`, that make a column a model as a method's does."""

FOLD_OR_TIME = re.compile(
    r"(.*_)?(k?fold|year|quarter|month|week|day|weekday|hour|minute|date|timestamp|epoch|seed"
    r"|repeat|iteration)(_(no|num|number|of_.*))?|time|step|horizon|iter|rowindex"
)
"""These describe a row, if they hold no fractions."""

TUNING_PARAMETER = re.compile(
    r"param_.*|penalty|mixture|mtry|min_n|trees|tree_depth|learn(ing)?_rate|cost_complexity"
    r"|neighbors|hidden_units|max_depth|n_estimators|nrounds|n\.trees|shrinkage|\.iter"
)
"""What tidymodels, caret and scikit-learn call the settings that they write beside predictions."""

OBSERVATIONS = (".row", "rowindex", "row_index", "row_ids", "row_id")
"""What resampling tools call an observation's number, which repeats with the resampling."""

RESAMPLE = re.compile(r"(fold|repeat|rep|resample|bootstrap|slice)_?\d+.*|train/test_split")
"""The cells of an `id` that names the resample and not the row, as that of tidymodels does."""

TRUTH_STANDS_BEFORE = ("prediction_label", "scored_labels", ".config", "label")
"""PyCaret, Azure ML and tidymodels put the truth just before these, whatever it is called."""

COUNTERS = ("obs", "inst#", "row_ids", "no", "#", "n")
"""These number the rows, if their cells run 1, 2, 3 and so on."""

TIMES = ("ds", "cutoff")
"""Nixtla's dates, which may be numbers and are then neither models nor features."""

OWN_LABELS = ("label", "response")
"""Beside a truth of another name, these may be the model's decisions."""

SIDE_OUTPUT = re.compile(
    r"(.*_)?(top_?[2-9]|(q|p|quantile)_?(?!50)\d\d|(q_?0?|0)\.(?!50?(_|$))\d+)(_.*)?"
)
"""A model's second choice, or a quantile other than the median."""

_MAY_BE_QUANTILE = re.compile(
    r"(?i)(?<![a-z])(q|p|quantile|percentile)[\W_]?\d|0?[.,]\d|\d ?%"
    r"|lower|upper|(?<![a-z])(lo|hi|low|high|lwr|upr|lb|ub)(?![a-z])|(?-i:Low|High)"
)

EARLIER = frozenset({"lag", "prev", "previous", "last", "prior"})
"""Words for an earlier value, which a forecast follows closely though it is not the truth."""

SPREADS = "std sd se var variance uncertainty unc interval threshold margin entropy"
"""Words for how sure a model is. Of a rare class, such figures rise with the truth too."""

RESCALED = frozenset({"log", "ln", "scaled", "norm", "normalized", "normalised"})
"""Of two columns that say the same, the one with such a word was made from the other."""

CENTRES = ("mean", "median")
"""Words that a point prediction's name may have where those of its bounds have lo and hi."""

WORDS = {
    "error": "error err residual resid diff difference delta ae ape mae mape mse rmse loss",
    "correct": "correct match hit ok wrong incorrect misclassified",
    "bound": "lower upper lo hi low high lwr upr lb ub min max",
    "aside": f"{SPREADS} time date timestamp horizon step length len count rank lag prev previous "
    "accuracy",
    "probability": "prob proba probability probabilities softmax phat yprob",
    "confidence": "confidence conf",
    "negative": "negative neg no non not",
    "score": "p score logit",
    "prediction": "pred predict predicted prediction yhat hat ypred forecast forecasted oof fitted "
    "estimate estimated scored",
    "truth": "true truth actual gold gt groundtruth obs observed ytrue ytest real expected "
    "measured 실제 실제값 정답",
    "weak truth": "target label y class classes outcome",
    "twin": "idx index id numeric num encoded enc code int",
    "filler": "is ground value name test val valid validation raw top1 positive pos model pct "
    "percent of the",
}
"""The words of each kind of column. A plural counts as its singular."""

PHRASES = {
    "y test": "truth",
    "y val": "truth",
    "y valid": "truth",
    "correct label": "truth",
    "correct answer": "truth",
    "correct class": "truth",
    "p value": "aside",
    "hat": "aside",
    "forecast date": "aside",
    "forecast origin": "aside",
    "prediction date": "aside",
    "raw prediction": "aside",
    "match probability": "probability",
    "experimental": "truth",
    "decision function": "score",
    "decision score": "score",
    "decision value": "score",
}
"""Whole names that mean something other than their words do."""

_KIND_OF = {word: kind for kind, words in WORDS.items() for word in words.split()}
_PREDICTED = re.compile(r"predi(?!ctor|cate|ab)|previs|progno(?!sis)|pronos|예측|预测|予測")
"""How the word for a prediction starts in other languages."""
_WORD = re.compile(r"(?i:top1)(?!\d)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_QUALIFIERS = ("error", "correct", "bound", "aside")


class Name(NamedTuple):
    """What a header says. `Predicted Load (MW)` is a prediction whose stem is load and mw."""

    kinds: frozenset[str]
    stem: frozenset[str]
    """The words that say what the column is about, as opposed to the part that it plays."""
    names_method: bool = False
    """As `xgb`, `ARIMA` and `model_b` do."""

    @property
    def kind(self) -> str | None:
        """The part that it plays. A qualifier, as in `pred_low`, is for the figures to confirm."""
        if self.kinds & {"probability", "confidence"}:
            return "probability"
        # In `true_score`, the score is what is being predicted.
        if "truth" in self.kinds and "prediction" not in self.kinds:
            return "truth"
        return next((k for k in ("score", "prediction", "weak truth") if k in self.kinds), None)

    @property
    def scores(self) -> bool:
        return self.kind in ("probability", "score")

    @property
    def predicts(self) -> bool:
        return self.scores or self.kind == "prediction"

    @property
    def qualified(self) -> bool:
        return not self.kinds.isdisjoint(_QUALIFIERS)

    @property
    def only_qualifies(self) -> bool:
        """Whether it names no subject, as `lower_95` and `std` do not."""
        return self.qualified and all(w.isdigit() or read_name(w).qualified for w in self.stem)


def _kind_of(word: str) -> str | None:
    known = _KIND_OF.get(word) or _KIND_OF.get(word.removesuffix("s"))
    return known or ("prediction" if _PREDICTED.match(word) else None)


def words_of(header: str) -> list[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", header))
    return [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFC", bare))]


@lru_cache(limits.COLUMNS)
def read_name(header: str) -> Name:
    """Names are compared as words, whatever their case, order, accents, plurals or separators."""
    words = words_of(header)
    if kind := PHRASES.get(" ".join(words)):
        return Name(frozenset([kind]), frozenset())
    kinds = {word: _kind_of(word) for word in words}
    if words[:1] == ["max"] and {"probability", "confidence"} & {*kinds.values()}:
        kinds["max"] = "confidence"
    stem = (word for word, kind in kinds.items() if kind in (None, "negative", *_QUALIFIERS))
    spellings = (*words, *name_key(header).split("_"), "".join(words))
    method = any(map(_METHODS.fullmatch, spellings)) or bool(_CONTENDERS.fullmatch("_".join(words)))
    found = frozenset(filter(None, kinds.values()))
    return Name(found, frozenset(stem), method and not found & {"truth", "twin", *_QUALIFIERS[:2]})


def names_prediction(name: str, header: Iterable[str]) -> bool:
    """mlr3's `response` counts only beside its `row_ids` or `truth`: elsewhere it is an outcome."""
    if name_key(name) == "response":
        return not {"row_ids", "truth"}.isdisjoint(map(name_key, header))
    return read_name(name).predicts


def may_have_quantiles(header: Iterable[str]) -> bool:
    """A quick test, which spares most tables the search for quantiles and bounds."""
    return sum(bool(_MAY_BE_QUANTILE.search(name)) for name in header) > 1


def is_harness_log(header: Iterable[str]) -> bool:
    """Whether these are the fields that lm-evaluation-harness writes with --log_samples."""
    names = {*header}
    return "doc_id" in names and (
        "filtered_resps" in names
        or ("metrics" in names and not names.isdisjoint(("filter", "doc_hash", "resps", "target")))
    )

"""What people and their tools call columns. Names are given as `name_key` spells them."""

import re

ROLES = {"id": ("id",), "fold": ("fold", "kfold")}
"""The names that give a column a role without a flag."""

WEIGHTS = ("weight", "sample_weight")
NEVER_MODELS = (*ROLES["id"], *ROLES["fold"], *WEIGHTS)

CLASS_PREFIXES = ("", "y_pred", "proba", ".pred", "prob", "probability", "y_proba", "y_prob")
"""What stands before a class's name in the header of that class's column."""

TEXT_CLASS_PREFIXES = ("pred", "p", "score", "prediction", "logit")
"""These count only before text: pred_0 and pred_1 are as likely two models as two classes."""

MODEL_NAMES = ("model", "system", "method", "algorithm", "algo", "learner", "run", "arm")
MODEL_COLUMN = re.compile(rf"\.?({'|'.join(MODEL_NAMES)})s?(_?(name|id|type|desc))?")
"""A column that says which model a row belongs to. The earlier names are the likelier."""

OBSERVATIONS = (".row", "rowindex", "row_index", "row_ids", "row_id")
"""What resampling tools call an observation's number, which repeats with the resampling."""

RESAMPLE = re.compile(r"(fold|repeat|rep|resample|bootstrap|slice)_?\d+.*|train/test_split")
"""The cells of an `id` that names the resample and not the row, as that of tidymodels does."""

SPLIT_COLUMN = re.compile(r"(data_?)?(split|set|subset|partition|type)(_?(name|type))?|phase|stage")
TRAINING = re.compile(r"train(ing)?(_?(set|data))?|in_sample")
"""A column that says which part of the data a row is in, and its word for the training rows."""

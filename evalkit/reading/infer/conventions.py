"""What people and their tools call columns. Names are given as `name_key` spells them."""

ROLES = {"id": ("id",), "fold": ("fold", "kfold")}
"""The names that give a column a role without a flag."""

WEIGHTS = ("weight", "sample_weight")
NEVER_MODELS = (*ROLES["id"], *ROLES["fold"], *WEIGHTS)

CLASS_PREFIXES = ("", "y_pred", "proba", ".pred", "prob", "probability", "y_proba", "y_prob")
"""What stands before a class's name in the header of that class's column."""

TEXT_CLASS_PREFIXES = ("pred", "p", "score", "prediction", "logit")
"""These count only before text: pred_0 and pred_1 are as likely two models as two classes."""

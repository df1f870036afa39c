"""Train the members in models.yaml on a table, giving out-of-fold predictions."""

FIT_FUNCTION = "evalkit.training.fit.task:fit_member"
"""What a local worker runs. It is named in text, so that starting one imports no scikit-learn."""

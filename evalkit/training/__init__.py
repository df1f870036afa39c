"""models.yaml and a table to out-of-fold predictions. scikit-learn lives here."""

FIT_FUNCTION = "evalkit.training.fit.task:fit_member"
"""What a local worker runs. It is named in text, so that starting one imports no scikit-learn."""

"""models.yaml and a table to out-of-fold predictions. scikit-learn lives here."""

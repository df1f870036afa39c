"""evalkit inside scikit-learn: a scorer for any metric, and ensembles that tune themselves."""

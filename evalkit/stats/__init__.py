"""Uncertainty and verdicts: intervals, resampling, paired tests and gates."""

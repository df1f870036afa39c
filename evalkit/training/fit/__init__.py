"""Fit one member on one fold: preprocessing, early stopping, boosting and calibration."""

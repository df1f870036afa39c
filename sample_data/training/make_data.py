"""Write the tables here from the datasets that ship with scikit-learn.

Diabetes: Efron, Hastie, Johnstone and Tibshirani (2004). Digits: E. Alpaydin, through the UCI
Machine Learning Repository.
"""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_diabetes, load_digits

HERE = Path(__file__).parent


def save(name, frame):
    frame.to_csv(HERE / name, index_label="id", float_format="%.6g", lineterminator="\n")


def diabetes():
    """How far has the disease gone after a year? The copy has a slipped decimal in 1 row of 25."""
    data = load_diabetes(as_frame=True, scaled=False)
    patients = data.data.assign(progression=data.target)
    save("diabetes.csv", patients)
    patients.loc[::25, "progression"] *= 10
    save("diabetes_typos.csv", patients)


def eights():
    """Is a digit an 8, as one in ten is? From columns 2 to 4 of its 8 by 8 pixels."""
    digits = load_digits()
    pixels = pd.DataFrame(digits.images[:, :, 1:4].reshape(-1, 24)).add_prefix("pixel")
    save("eights.csv", pixels.assign(eight=(digits.target == 8).astype(int)))


if __name__ == "__main__":
    diabetes()
    eights()

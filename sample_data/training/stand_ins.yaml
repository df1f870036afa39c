# Smooth stand-ins for MAE, against squared error. With diabetes_typos.csv or diabetes.csv.
target: progression
metric: mae
models:
  - &booster
    name: squared
    class: lightgbm.LGBMRegressor
    params: {max_depth: 2}
  - {<<: *booster, name: fair, objective: fair}
  - {<<: *booster, name: pseudo_huber, objective: pseudo_huber}

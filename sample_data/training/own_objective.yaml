# An objective from losses.py. With diabetes.csv and --allow-import losses.
target: progression
metric: pinball@0.9
models:
  - &booster
    name: squared
    class: xgboost.XGBRegressor
    params: {max_depth: 2, learning_rate: 0.1}
  - {<<: *booster, name: expectile, objective: "losses:upper_expectile"}

# Each booster with its default 100 rounds, and stopped on MAE. With diabetes.csv.
target: progression
metric: mae
models:
  - {name: lgbm, class: lightgbm.LGBMRegressor}
  - name: lgbm_stopped
    class: lightgbm.LGBMRegressor
    early_stopping: &stopping {metric: mae, rounds: 20}
  - {name: xgb, class: xgboost.XGBRegressor}
  - {name: xgb_stopped, class: xgboost.XGBRegressor, early_stopping: *stopping}
  - {name: hist, class: HistGradientBoostingRegressor}
  - {name: hist_stopped, class: HistGradientBoostingRegressor, early_stopping: *stopping}

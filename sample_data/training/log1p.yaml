# Squared error on log1p(y) is RMSLE. With diabetes.csv.
target: progression
metric: rmsle
models:
  - {name: plain, class: Ridge}
  - {name: logged, class: Ridge, target_transform: log1p}

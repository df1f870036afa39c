# Focal loss for rare positives, against log loss. With ../data.csv.
target: eight
metric: [average_precision, logloss]
models:
  - &booster
    name: plain
    class: lightgbm.LGBMClassifier
    params: {max_depth: 3}
  - {<<: *booster, name: focal, objective: {name: focal, gamma: 2}}
  - {<<: *booster, name: focal_calibrated, objective: focal, calibrate: sigmoid}

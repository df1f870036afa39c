target: eight
metric: logloss
models:
  - name: lr
    class: LogisticRegression
    scale: true
  - name: knn
    class: KNeighborsClassifier
    params: {n_neighbors: 15}
  - name: tree
    class: DecisionTreeClassifier
    params: {min_samples_leaf: 10}
  - name: nb
    class: GaussianNB
    params: {var_smoothing: 0.05}
  - name: et
    class: ExtraTreesClassifier
    params: {n_estimators: 50}

target: y
metric: accuracy
models:
  - {name: lr, class: LogisticRegression}
  - {name: knn, class: KNeighborsClassifier}
  - {name: tree, class: DecisionTreeClassifier, params: {random_state: 0}}
  - {name: nb, class: GaussianNB}
  - {name: svm, class: SVC, params: {probability: true}}

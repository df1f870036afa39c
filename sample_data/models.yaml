target: malignant
metric: f1
models:
  - name: lr
    class: LogisticRegression
    scale: true
  - name: knn
    class: KNeighborsClassifier
    scale: true
  - name: tree
    class: DecisionTreeClassifier
  - name: nb
    class: GaussianNB
  - name: svm
    class: SVC
    params: {probability: true}
    scale: true

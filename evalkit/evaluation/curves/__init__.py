"""Thinned curves for the figures. They are computed only when a report draws them.

| kind         | x                   | y                          | weights |
| roc          | false positive rate | true positive rate         |         |
| precision    | recall              | precision                  |         |
| reliability  | mean prediction     | observed rate              | rows    |
| spread       | a bin's left edge   | rows; the last closes it   |         |
| confusion    | decided class       | true class                 | rows    |
| f1           | class               | its F1                     |         |
| tally        | class               | rows given that class      |         |
| sample       | prediction          | truth                      |         |
| residuals    | prediction          | truth minus prediction     |         |
| bias         | mean prediction     | mean residual              |         |
| errors       | a bin's left edge   | rows, by residual          |         |
| ndcg, recall | depth               | the metric                 |         |
| sweep        | threshold           | the metric of that name    |         |
| broken       | threshold           | 1 if it breaks that rule   |         |
| mapping      | score               | its calibrated probability |         |
"""

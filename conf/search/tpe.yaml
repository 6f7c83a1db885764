# Optuna's tree-structured Parzen estimator, starting from the recipe as given.
_target_: morphotex.study.search.Search
sampler: tpe
trials: 20
folds: 3
prune: true
seconds: null
margin: 1.0

# Stratified cross-validation that keeps every group on one side.
_target_: morphotex.study.evaluation.CrossValidation
folds: 5

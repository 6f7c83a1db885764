# Cross-validation that also fits on parts of the training data, to show whether more would help.
_target_: morphotex.study.learning_curve.LearningCurve
folds: 5
shares: [0.125, 0.25, 0.5, 0.75]

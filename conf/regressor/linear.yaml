# scikit-learn's linear ridge regression. A file like this one names any other regressor.
_target_: sklearn.linear_model.Ridge
alpha: 1.0
space:
  alpha: tag(log, interval(0.01, 100000))

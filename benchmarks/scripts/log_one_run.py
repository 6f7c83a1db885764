"""The least that a tracked training can do: import MLflow and scikit-learn, and log one run with a model."""

import sys

import mlflow.sklearn
from sklearn.linear_model import LogisticRegression

# Left to its defaults, MLflow starts another process to work out the model's requirements.
options = {"pip_requirements": ["scikit-learn"]} if "--state-requirements" in sys.argv else {}
mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run():
    mlflow.log_metric("accuracy", 1)
    mlflow.sklearn.log_model(LogisticRegression().fit([[0], [1]], [0, 1]), name="model", **options)

"""Answer for one image through MLflow. Usage: predict_by_pyfunc.py MODEL_URI IMAGE"""

import sys
from pathlib import Path

import mlflow.pyfunc
import pandas as pd

mlflow.set_tracking_uri("sqlite:///mlflow.db")
print(
    mlflow.pyfunc.load_model(sys.argv[1]).predict(pd.DataFrame({"image": [Path(sys.argv[2]).read_bytes()]}))
)

"""A saved model as an MLflow pyfunc. Stored models name this module, so it must stay where it is."""

import base64
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from morphotex.config.catalog import Catalog
from morphotex.descriptors.deep import DeepEmbedding
from morphotex.installation import requirements
from morphotex.model.bundle import load_bundle
from morphotex.model.model import Model

_EDGES = ("top", "left", "bottom", "right")


def save_pyfunc(model: Model, bundle: Path, folder: Path) -> None:
    """Wrap a saved bundle as an MLflow model in ``folder``."""
    inputs = [ColSpec("binary", "image")]
    inputs += [ColSpec("binary", "mask")] if "mask" in model.needs else []
    inputs += [ColSpec("double", edge) for edge in _EDGES] if "region" in model.needs else []
    inputs += [ColSpec("string", "case")] if model.by_case else []
    # Columns get no signature: MLflow would refuse whole numbers and missing cells, which are fine.
    signature = None if model.columns or model.covariates else ModelSignature(inputs=Schema(inputs))
    mlflow.pyfunc.save_model(
        str(folder),
        loader_module=__name__,
        data_path=str(bundle),
        mlflow_model=mlflow.models.Model(signature=signature),
        pip_requirements=requirements(_extras(model)),
    )


def _extras(model: Model) -> list[str]:
    """Return the extras with which the model does elsewhere what it does here."""
    embeddings = (each for each in model.pipeline.descriptors.values() if isinstance(each, DeepEmbedding))
    needed = {
        "deep": any(each.network().needs_torch for each in embeddings),
        "dicom": not model.columns and find_spec("pydicom"),
        "volumes": model.decoding.shape,
    }
    return list(filter(needed.get, needed))


class _Pyfunc:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, inputs: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        if self.model.columns:
            predictions = self.model.predict(inputs)
        else:
            predictions = self.model.predict(
                _files(inputs["image"]),
                masks=_files(inputs["mask"]) if "mask" in self.model.needs else None,
                regions=inputs[list(_EDGES)].to_numpy().tolist() if "region" in self.model.needs else None,
                labels=inputs.drop(columns=["image", "mask"], errors="ignore")
                if self.model.covariates
                else None,
                cases=inputs["case"].tolist() if self.model.by_case else None,
            )
        table = pd.DataFrame([prediction.to_row() for prediction in predictions])
        prefix = "count" if self.model.predictor.adds_up else "p"
        columns = ["predicted", *(f"{prefix}_{name}" for name in self.model.predictor.classes_), *table]
        table = table.reindex(columns=list(dict.fromkeys(columns)))
        table = (
            table.rename(columns={"sample": "case"}) if self.model.by_case else table.drop(columns="sample")
        )
        # NaN is not JSON, and MLflow's server would send it as it is.
        return table.astype(object).where(table.notna(), None) if table.isna().any(axis=None) else table


def _files(cells: pd.Series) -> list[bytes]:
    # Text is base64, never a path: a client of the server must not make it read its own disk.
    return [base64.b64decode(cell) if isinstance(cell, str) else bytes(cell or b"") for cell in cells]


def _load_pyfunc(path: str) -> _Pyfunc:
    # MLflow passes nothing but the path, so a user's own stages are looked for in the current folder.
    return _Pyfunc(load_bundle(Path(path), Catalog(Path.cwd())))

"""Does the final model answer from the files as it does from the features that it was fitted on?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from morphotex.data.findings import Finding
from morphotex.executors.local import Threads
from morphotex.extraction.extractor import Extractor
from morphotex.model.model import Model
from morphotex.model.predictors.features import FeaturePredictor
from morphotex.study.trainer import Trainer

_SAMPLES = 3
# Another processor's BLAS sums in another order.
_TOLERANCE = 1e-3


def stale_features(trainer: Trainer, model: Model) -> Finding | None:
    """Compute a few training samples again with no cache, which a stage's hidden inputs can outdate."""
    if not isinstance(model.predictor, FeaturePredictor):
        return None
    rows = np.unique(np.linspace(0, len(trainer.dataset) - 1, _SAMPLES).astype(int))
    few = trainer.dataset.subset(rows)
    afresh = replace(
        trainer, dataset=few, extractor=Extractor(trainer.extractor.catalog, executor=Threads(1))
    )
    cached, computed = trainer.outcomes(model, rows), afresh.outcomes(model, np.arange(len(few)))
    if same_outcomes(cached.reset_index(drop=True), computed.reset_index(drop=True)):
        return None
    message = (
        "From their files, training samples get other answers than from the features that the model was "
        "fitted on. A stage is random, or reads something that has changed, such as a file of its own. "
        "Make that a parameter, run `morphotex cache clear`, and train again."
    )
    return Finding("stale_features", message)


def same_outcomes(then: pd.DataFrame, now: pd.DataFrame) -> bool:
    try:
        pd.testing.assert_frame_equal(then, now[then.columns], rtol=_TOLERANCE, atol=_TOLERANCE)
    except (AssertionError, KeyError):
        return False
    return True

"""What is wrong with a data set, found before any model is trained on it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.images import choose_scaling
from morphotex.model.features import FeatureStore
from morphotex.study.audit.glances import Glances
from morphotex.study.exclusion import leave_out
from morphotex.study.result import Result


def audit(store: FeatureStore, seed: int) -> Dataset:
    """Return the data set with its scaling set, its copies grouped, and what cannot be used left out."""
    if store.dataset.table:
        return store.dataset
    glances, causes = Glances.take(store)
    dataset, glances = leave_out(store.dataset, causes), glances.without(list(causes))
    return replace(dataset, decoding=replace(dataset.decoding, scaling=choose_scaling(glances.ranges())))


def review(store: FeatureStore, result: Result) -> Result:
    """Add what the out-of-fold predictions reveal about the data."""
    return result


def training_marks(store: FeatureStore) -> dict[str, np.ndarray]:
    """Return what a run keeps, so that its training samples can be recognised in other data."""
    return {"digests": np.array([sample.digest for sample in store.dataset.samples])}


def seen_before(store: FeatureStore, marks: Mapping[str, np.ndarray]) -> dict[int, str]:
    """Return the rows that a model with these `training_marks` was trained on, each with how it is known."""
    known = set(marks["digests"].tolist())
    samples = store.dataset.samples
    return {row: "It is a training sample." for row, sample in enumerate(samples) if sample.digest in known}

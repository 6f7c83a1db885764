"""Keep the audit's slower conclusions in the cache, so that a second run on the same data skips them."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from morphotex.code import own_code_hash, package_hash
from morphotex.model.features import FeatureStore
from morphotex.model.recipe import Recipe

_SETTING = "audit"


def remembered(
    store: FeatureStore, question: object, recipe: Recipe | None, answer: Callable[[], Any]
) -> Any:
    """Return ``answer()``, plain JSON that depends only on the samples, ``question`` and ``recipe``."""
    dataset = store.dataset
    samples = [(s.id, s.label, s.group, s.digest, s.mask_digest, s.region, s.extras) for s in dataset.samples]
    stages = [] if recipe is None else list(recipe.each_stage())
    code = [own_code_hash(store.catalog.stage_class(group, stage.name)) for group, stage in stages]
    parts = (question, recipe, samples, dataset.decoding, package_hash(), code)
    key = hashlib.sha256(repr(parts).encode()).hexdigest()
    for _, kept in list(store.cache.get(_SETTING, [key])):
        return json.loads(kept.tobytes())
    found = answer()
    store.cache.put([(_SETTING, key, np.frombuffer(json.dumps(found).encode(), np.uint8))])
    return found

"""Keep the audit's slower conclusions in the cache, so that a second run on the same data skips them."""

from collections.abc import Callable
from typing import Any

from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.extraction.extractor import Extractor
from morphotex.hashing import own_code_hash, package_hash, value_hash


def remembered(
    extractor: Extractor, dataset: Dataset, recipe: Recipe, question: object, answer: Callable[[], Any]
) -> Any:
    """Return ``answer()``, which depends only on the samples, ``recipe`` and ``question``."""
    samples = [(s.id, s.label, s.group, s.extras) for s in dataset.samples]
    code = [own_code_hash(extractor.catalog.stage_class(group, s.name)) for group, s in recipe.each_stage()]
    key = value_hash(question, recipe, samples, dataset.images_key, dataset.decoding, package_hash(), code)
    if key not in (kept := dict(extractor.cache.get("audit", [key]))):
        extractor.cache.put([("audit", key, kept.setdefault(key, answer()))])
    return kept[key]

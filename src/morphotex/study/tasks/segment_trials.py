"""Score the settings of a segmenter that learns nothing, repeating no work between trials or folds."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from morphotex.filters.geometry import resized_mask
from morphotex.model.features import FeatureStore
from morphotex.model.imaging import Imaging
from morphotex.model.recipe import Recipe
from morphotex.model.source import Source
from morphotex.segmentation.clusters import ClusterSegmenter
from morphotex.segmentation.reference import overlap

_HELD_BYTES = 2**29


class Trials:
    """Holds decoded images, their clusters and their overlaps with the references, until memory is short.

    Threads share it without a lock: at worst two of them compute the same value. A copy starts empty.
    """

    def __init__(self) -> None:
        self._overlaps: dict[Hashable, np.ndarray] = {}
        self._pictures: dict[Hashable, Any] = {}
        self._bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def overlaps(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> np.ndarray:
        """Return the (rows, regions, regions) overlaps. For `RefinedKMeans` they are those of its draft."""
        imaging, setting, filters = store.imaging(recipe), recipe.key(), recipe.key("preprocess")
        for row in rows:
            if (setting, row) not in self._overlaps:
                self._overlaps[setting, row] = self._overlap(store, imaging, filters, row)
        return np.array([self._overlaps[setting, row] for row in rows])

    def _overlap(self, store: FeatureStore, imaging: Imaging, filters: str, row: int) -> np.ndarray:
        segmenter: Any = imaging.segmenter
        if not isinstance(segmenter, ClusterSegmenter):
            image, reference = self._held((row, filters), lambda: pair(imaging, store.source(row)))
            return overlap(segmenter.segment(image), reference)

        def shrunk() -> tuple[np.ndarray, np.ndarray]:
            image, reference = pair(imaging, store.source(row))
            return (small := segmenter.shrunk(image)), resized_mask(reference, *small.shape[:2])

        image, reference = self._held((row, filters, segmenter.max_side), shrunk)
        clustering = [
            item for item in vars(segmenter).items() if item[0] not in segmenter.finishing_parameters
        ]
        layers = self._held((row, filters, type(segmenter), *clustering), lambda: segmenter.layers(image))
        return overlap(segmenter.regions(layers), reference)

    def _held(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if (value := self._pictures.get(key)) is None:
            value = make()
            self._bytes += sum(getattr(part, "nbytes", 0) for part in value)
            if self._bytes > _HELD_BYTES:
                self._pictures, self._bytes = {}, 0
            self._pictures[key] = value
        return value


def pair(imaging: Imaging, source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Return a preprocessed image and its reference mask."""
    scene = imaging.prepared(source)
    assert scene.mask is not None, "The task admits only samples with masks."
    return scene.image, scene.mask

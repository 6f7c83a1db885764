"""The preprocessed images of a data set, for a stage that learns from pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from morphotex.model.features import FeatureStore
from morphotex.model.imaging import Imaging
from morphotex.model.recipe import Recipe
from morphotex.model.scene import Scene
from morphotex.model.source import Source


class Scenes(Sequence[np.ndarray]):
    """The images of some rows, read on demand; ``frames`` are their scenes, with blanks for pixels.

    Training passes over the images several times in every fold, so filtered ones come from the cache.
    """

    def __init__(self, store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> None:
        self._store, self._rows, self._imaging = store, rows, store.imaging(recipe)
        geometry = {row: array.tolist() for row, _, array in _each(store, self._imaging, ["geometry"], rows)}
        self.frames = [
            Scene(np.broadcast_to(0, (int(height), int(width))), None, tuple(frame), (int(down), int(across)))
            for height, width, down, across, *frame in map(geometry.__getitem__, rows)
        ]

    @staticmethod
    def prepare(store: FeatureStore, recipe: Recipe) -> None:
        """Filter every image once, raising `UnusableImagesError` for those that fail."""
        imaging = store.imaging(recipe)
        for _ in _each(store, imaging, ["geometry", "pixels"] if imaging.filters else ["geometry"], None):
            pass

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: Any) -> Any:
        row = self._rows[position]
        if not self._imaging.filters:
            return self._imaging.prepared(replace(self._store.source(row), mask=None)).image
        ((_, _, image),) = _each(self._store, self._imaging, ["pixels"], [row])
        return image


def _each(
    store: FeatureStore, imaging: Imaging, parts: list[str], rows: Any
) -> Iterator[tuple[int, int, np.ndarray]]:
    settings = [imaging.setting(part) for part in parts]
    return store.each("Preparing images", settings, partial(_prepared, imaging, parts), rows)


def _prepared(imaging: Imaging, parts: list[str], source: Source, wanted: list[int]) -> list[np.ndarray]:
    scene = imaging.prepared(source)
    geometry = np.array([*scene.image.shape[:2], *scene.source_shape, *scene.frame], dtype=float)
    return [scene.image if parts[which] == "pixels" else geometry for which in wanted]

"""Images of a data set for a stage that learns from pixels, read and filtered on demand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from morphotex.config.recipe import Recipe
from morphotex.data.dataset import Dataset
from morphotex.extraction.extractor import Extractor, Step
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.pipeline import ImagePipeline


@dataclass(frozen=True, eq=False)
class LazyImages:
    """Some ``rows`` of a data set, behind a recipe's per-image stages. Indexing chooses among them."""

    extractor: Extractor
    dataset: Dataset
    recipe: Recipe
    rows: np.ndarray

    @classmethod
    def of(cls, extractor: Extractor, dataset: Dataset, recipe: Recipe) -> Self:
        return cls(extractor, dataset, recipe, np.arange(len(dataset)))

    @cached_property
    def pipeline(self) -> ImagePipeline:
        return self.extractor.pipeline(self.dataset, self.recipe)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: np.ndarray | slice | list[int]) -> Self:
        return replace(self, rows=self.rows[positions])

    def __iter__(self) -> Iterator[OpenImage]:
        return map(self.open, self.rows)

    def open(self, row: int) -> OpenImage:
        """Decode the image at a row of the data set."""
        return OpenImage(self.extractor.ref(self.dataset, row), self.pipeline)

    def each(self, label: str, step: Step, *more: Step) -> Iterator[tuple[int, Any]]:
        """Yield (row, what ``step`` gives) in any order, from the cache if it can. ``more`` is only cached.

        A step is a module's function, or a `functools.partial` of one with plain arguments.
        """
        steps = {self.cache_key(each): each for each in (step, *more)}
        computed = self.extractor.each(label, self.dataset, self.pipeline, steps, self.rows)
        return ((row, value) for row, key, value in computed if steps[key] is step)

    def map(self, label: str, step: Step, *more: Step) -> list[Any]:
        """Do as `each` does, in order."""
        values = dict(self.each(label, step, *more))
        return [values[row] for row in self.rows]

    def measured(self, label: str, step: Step, *more: Step) -> np.ndarray:
        """Return the few numbers that ``step`` gives for each image. The whole data set's stay in memory."""
        key = (self.dataset.images_key, self.cache_key(step))
        every = self.of(self.extractor, self.dataset, self.recipe)
        return self.extractor.memory.remember(key, lambda: np.array(every.map(label, step, *more)))[self.rows]

    def cache_key(self, step: Any) -> str:
        function, arguments = (step.func, step.args) if isinstance(step, partial) else (step, ())
        return self.pipeline.cache_key(function.__module__, function.__qualname__, *arguments)


def filtered_pixels(image: OpenImage) -> np.ndarray:
    return image.filtered().image


class FilteredImages(Sequence[np.ndarray]):
    """The filtered pixels of some images. Training reads them several times, so they come from the cache."""

    def __init__(self, images: LazyImages) -> None:
        self._images = images

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, position: Any) -> Any:
        images = self._images
        if images.recipe.chain("preprocess"):
            return images[[position]].map("Preparing images", filtered_pixels)[0]
        return filtered_pixels(images.open(images.rows[position]))

"""The one model object: the whole path from file bytes to answer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from morphotex.columns import Columns
from morphotex.data.dataset import Box, Decoding
from morphotex.errors import ImageError
from morphotex.model.catalog import Catalog
from morphotex.model.classification import ClassifierHead
from morphotex.model.head import Head
from morphotex.model.imaging import Imaging
from morphotex.model.inputs import as_table, image_sources
from morphotex.model.novelty import Novelty
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.recipe import Recipe
from morphotex.model.source import Source
from morphotex.parallel import batches, thread_map

_IMAGE_BATCH = 8
_ROW_BATCH = 2048
_HOW_TO_GIVE = {
    "mask": "The model was trained with masks, and this image has none. Give it with --masks.",
    "region": "The model was trained on regions, and this image has none. Give them with --regions.",
}


@dataclass(repr=False)
class Model:
    """A fitted model. Cross-validation, `predict`, the service and MLflow all use this object.

    Attributes
    ----------
    needs : tuple of {"mask", "region"}
        What must come with each image, because it did in training.
    columns : sequence of Column
        For a model of a table, the columns that it reads; else empty.
    finder : Model or None
        The segmenter or detector behind ``segment=model``.
    novelty : Novelty or None
        Marks unfamiliar input. The models of the outer folds have none.
    """

    recipe: Recipe
    head: Head
    decoding: Decoding = field(default_factory=Decoding)
    needs: tuple[str, ...] = ()
    columns: Columns = ()
    finder: "Model | None" = None
    catalog: Catalog = field(default_factory=Catalog)
    novelty: Novelty | None = None

    def __repr__(self) -> str:
        return f"<Model {self.recipe.task.name}: {self.recipe}>"

    @cached_property
    def imaging(self) -> Imaging:
        masks = "mask" in self.needs
        return Imaging(self.recipe, self.catalog, self.decoding, given_masks=masks, finder=self.finder)

    @property
    def needed_columns(self) -> list[str]:
        """The names of the features that a selector chose; empty when all are needed."""
        return self.head.front_.selected_ if isinstance(self.head, ClassifierHead) else []

    def predict(
        self,
        inputs: Any,
        *,
        masks: Sequence[Any] | str | None = None,
        regions: Sequence[Box] | str | PathLike[str] | None = None,
        workers: int | None = None,
    ) -> list[Prediction]:
        """Answer for each input. One that cannot be used gets ``status="error"``; the others are scored.

        Parameters
        ----------
        inputs
            Image files, folders, encoded bytes or RGB arrays: one, or a list. For a model of a table, a
            table file, a DataFrame or a list of dicts.
        masks
            One mask for each image, or a template such as ``"{stem}_mask.png"``.
        regions
            One (top, left, bottom, right) box for each image, or an annotation file or folder.
        """
        if self.columns:
            return self._predict_table(inputs)
        return list(self.predict_sources(image_sources(inputs, masks, regions), workers))

    def _predict_table(self, table: Any) -> list[Prediction]:
        from morphotex.data.tables import read_rows

        rows = read_rows(as_table(table), self.columns, self.needed_columns)
        answers = (pair for part in batches(rows.values, _ROW_BATCH) for pair in self._answer_rows(part))
        return [
            Prediction(name, status="error", message=rows.errors[row])
            if row in rows.errors
            else doubted(replace(answer, sample=name, message=rows.notes.get(row, answer.message)), doubt)
            for row, (name, (answer, doubt)) in enumerate(zip(rows.ids, answers, strict=True))
        ]

    def _answer_rows(self, rows: list[np.ndarray]) -> Iterator[tuple[Prediction, str | None]]:
        doubts = self.novelty.of_rows(np.array(rows), self.columns) if self.novelty else [None] * len(rows)
        return zip(self.head.answer([[row] for row in rows]), doubts, strict=True)

    def predict_sources(
        self, named: Iterable[tuple[str, Source]], workers: int | None = None
    ) -> Iterator[Prediction]:
        """Yield the answer for each (name, source), holding only a few images at a time."""
        for answers in thread_map(self._predict_batch, batches(named, _IMAGE_BATCH), workers):
            yield from answers

    def find(self, image: np.ndarray) -> np.ndarray:
        """Return the mask of what this segmenter or detector finds in an image in the standard form."""
        (prediction,) = self.head.answer([self.head.observe(self.unscaled.imaging, Source(image))])
        return self.head.found(prediction, image.shape[:2])

    @cached_property
    def unscaled(self) -> "Model":
        """This model for images that are already on the 0..255 scale."""
        return replace(self, decoding=Decoding())

    def _predict_batch(self, named: list[tuple[str, Source]]) -> list[Prediction]:
        answers, observed, doubts = {}, {}, {}
        for position, (_, source) in enumerate(named):
            try:
                opened = self._as_in_training(source).opened(self.decoding)
                observed[position] = self.head.observe(self.imaging, opened)
                if self.novelty:
                    doubts[position] = self.novelty.of_image(opened.open(self.decoding)[0])
            except ImageError as error:
                answers[position] = Prediction(status="error", message=str(error))
        if observed:
            answers |= dict(zip(observed, self.head.answer(list(observed.values())), strict=True))
        return [
            doubted(replace(answers[position], sample=name), doubts.get(position))
            for position, (name, _) in enumerate(named)
        ]

    def _as_in_training(self, source: Source) -> Source:
        for need in self.needs:
            if getattr(source, need) is None:
                raise ImageError(_HOW_TO_GIVE[need])
        # A mask changes what descriptors measure, so a model trained without one must not see one.
        return source if "mask" in self.needs else replace(source, mask=None)

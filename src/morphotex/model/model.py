"""The one model object: the whole path from file bytes to answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from morphotex.columns import Columns
from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.errors import ImageError
from morphotex.executors.local import batches, thread_map
from morphotex.extraction.pipeline import ImagePipeline, OpenImage
from morphotex.filters.geometry import resized, resized_mask
from morphotex.image import LabelMap
from morphotex.io.image_ref import SCALED, Decoding, ImageRef
from morphotex.model.inputs import as_table, image_refs
from morphotex.model.novelty import Novelty
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.predictors.base import Predictor
from morphotex.pixels import Box

if TYPE_CHECKING:
    from morphotex.data.tables.rows import Rows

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
    novelty : Novelty or None
        Flags out-of-distribution input. The models of the outer folds have none.
    """

    recipe: Recipe
    predictor: Predictor
    decoding: Decoding = field(default_factory=Decoding)
    needs: tuple[str, ...] = ()
    columns: Columns = ()
    catalog: Catalog = field(default_factory=Catalog)
    novelty: Novelty | None = None

    def __repr__(self) -> str:
        return f"<Model {self.recipe.task.name}: {self.recipe}>"

    @cached_property
    def pipeline(self) -> ImagePipeline:
        return ImagePipeline(self.recipe, self.catalog, self.decoding, masks="mask" in self.needs)

    @cached_property
    def unscaled(self) -> "Model":
        """This model for images that are already on the 0..255 scale."""
        return replace(self, decoding=SCALED)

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
            A mask, or a list of them, for each image; or a template such as ``"{stem}_mask.png"``.
        regions
            One (top, left, bottom, right) box for each image, or an annotation file or folder.
        """
        if self.columns:
            from morphotex.data.tables.rows import read_rows

            selected = self.predictor.selected_features()
            return self.predict_table(read_rows(as_table(inputs), self.columns, selected))
        return list(self.predict_images(image_refs(inputs, masks, regions), workers))

    def predict_images(
        self, named: Iterable[tuple[str, ImageRef]], workers: int | None = None
    ) -> Iterator[Prediction]:
        """Yield the answer for each (name, image), holding only a few images at a time."""
        for answers in thread_map(self._predict_batch, batches(named, _IMAGE_BATCH), workers):
            yield from answers

    def predict_rows(self, values: np.ndarray) -> list[Prediction]:
        """Answer for (rows, ``columns``) values, without asking whether they are familiar."""
        return self.predictor.predict([([row], None) for row in values])

    def open(self, ref: ImageRef) -> OpenImage:
        """Decode an image as those of training were."""
        for need in self.needs:
            if getattr(ref, need) is None:
                raise ImageError(_HOW_TO_GIVE[need])
        # A mask changes what descriptors measure, so a model trained without one must not see one.
        return OpenImage(ref if "mask" in self.needs else replace(ref, mask=None), self.pipeline)

    def locate(self, pixels: np.ndarray) -> LabelMap:
        """Return what this segmenter or detector finds in an image in the standard form."""
        return self.predictor.locate(self.unscaled.open(ImageRef(pixels)))

    def predict_table(self, rows: "Rows") -> list[Prediction]:
        """Answer for the rows of a table that has been read."""
        answers: list[tuple[Prediction, str | None]] = []
        for values in np.split(rows.values, range(_ROW_BATCH, len(rows.values), _ROW_BATCH)):
            doubts = self.novelty.of_rows(values, self.columns) if self.novelty else [None] * len(values)
            answers += zip(self.predict_rows(values), doubts, strict=True)
        return [
            Prediction(name, status="error", message=rows.errors[row])
            if row in rows.errors
            else doubted(replace(answer, sample=name, message=rows.notes.get(row, answer.message)), doubt)
            for row, (name, (answer, doubt)) in enumerate(zip(rows.ids, answers, strict=True))
        ]

    def _predict_batch(self, named: list[tuple[str, ImageRef]]) -> list[Prediction]:
        answers, observed, at_usual_size, doubts = {}, {}, {}, {}
        for position, (_, ref) in enumerate(named):
            try:
                observed[position] = self.predictor.observe(image := self.open(ref))
            except ImageError as error:
                answers[position] = Prediction(status="error", message=str(error))
                continue
            doubts[position], again = self._judge(image)
            if again is not None:
                at_usual_size[position] = again
        answers |= self._answers(observed)
        # Another size is harmless if the image, at the usual size, is familiar and gets the same label.
        judged, verdicts = observed | at_usual_size, answers | self._answers(at_usual_size)
        found = self.predictor.doubts([*judged.values()], [verdicts[n] for n in judged]) if judged else []
        for position, doubt in zip(judged, found, strict=True):
            if (other := verdicts[position].predicted) != answers[position].predicted:
                doubt = f"Do not rely on this answer. At the size of the training images it is {other}."
            doubts[position] = doubts[position] or doubt
        return [
            doubted(replace(answers[position], sample=name), doubts.get(position))
            for position, (name, _) in enumerate(named)
        ]

    def _answers(self, observed: dict[int, Any]) -> dict[int, Prediction]:
        return (
            dict(zip(observed, self.predictor.predict([*observed.values()]), strict=True)) if observed else {}
        )

    def _judge(self, image: OpenImage) -> tuple[str | None, Any]:
        """Return any doubt about an image's appearance; for a new size, also observe it at the usual one."""
        if self.novelty is None:
            return None, None
        if not self.predictor.novelty_:
            return self.novelty.of_image(image.pixels), None
        # Resizing bytes rounds them again, which deep training images never were.
        pixels = image.pixels.astype(np.float32, copy=False) if self.decoding.scaling else image.pixels
        if shape := self.novelty.usual_shape(pixels.shape):
            with suppress(ImageError):  # Then it is judged as it came.
                mask = image.mask and replace(image.mask, array=resized_mask(image.mask.array, *shape))
                usual = self.unscaled.open(ImageRef(resized(pixels, *shape), mask, (0, 0, *shape)))
                return self.novelty.of_image(usual.pixels), self.predictor.observe(usual)
        return self.novelty.of_image(pixels), None

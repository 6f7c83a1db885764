"""The one model object: the whole path from file bytes to answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, tee
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from morphotex.columns import Columns
from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.data.options import DataOptions
from morphotex.errors import ImageError, InputError
from morphotex.executors.local import batches, thread_map
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.pipeline import ImagePipeline
from morphotex.filters.geometry import resized, resized_mask
from morphotex.image import LabelMap
from morphotex.io.decoding import SCALED, Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.model.cases import Case, shared_doubt, with_deciding_images, with_parts
from morphotex.model.channel_inputs import ChannelFiles
from morphotex.model.inputs import Named, given_folder, image_refs
from morphotex.model.novelty import Novelty
from morphotex.model.prediction import Prediction, doubted
from morphotex.model.predictors.base import Predictor
from morphotex.model.predictors.features import Observed
from morphotex.pixels import Box

if TYPE_CHECKING:
    from morphotex.data.tables.rows import Rows

_IMAGE_BATCH = 8
_ROW_BATCH = 2048
_HOW_TO_GIVE = {
    "mask": "The model was trained with masks, and this image has none. Give it with --masks.",
    "region": "The model was trained on regions, and this image has none. Give them with --regions.",
}


class _Examined(NamedTuple):
    """One image: what the predictor observed, also ``at_usual_size`` if it has another, or an ``error``."""

    observed: Any = None
    at_usual_size: Any = None
    doubt: str | None = None
    error: str | None = None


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
    covariates : sequence of Column
        The columns that it takes beside the images; ``covariate_novelty`` flags unfamiliar values.
    reading : dict
        The data options by which training found each image's files, case and columns.
    """

    recipe: Recipe
    predictor: Predictor
    decoding: Decoding = field(default_factory=Decoding)
    needs: tuple[str, ...] = ()
    columns: Columns = ()
    catalog: Catalog = field(default_factory=Catalog)
    novelty: Novelty | None = None
    covariates: Columns = ()
    covariate_novelty: Novelty | None = None
    reading: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Model {self.recipe.task.name}: {self.recipe}>"

    @cached_property
    def pipeline(self) -> ImagePipeline:
        return ImagePipeline(self.recipe, self.catalog, self.decoding, masks="mask" in self.needs)

    @cached_property
    def unscaled(self) -> "Model":
        """This model for images that are already on the 0..255 scale."""
        return replace(self, decoding=SCALED)

    @property
    def by_case(self) -> bool:
        """Whether it gives one answer for all the images of a case."""
        return bool(self.recipe.chain("pool"))

    def predict(
        self,
        inputs: Any,
        *,
        masks: Sequence[Any] | str | None = None,
        roi: str | Sequence[str] | None = None,
        regions: Sequence[Box] | str | PathLike[str] | None = None,
        labels: Any = None,
        cases: Sequence[Any] | str | None = None,
        channel_pattern: str | None = None,
        encoding: str | None = None,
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
        roi
            The structures of a volume's mask, if they are not called as in training.
        regions
            One (top, left, bottom, right) box for each image, or an annotation file or folder.
        labels
            For a model that was trained with ``case`` or ``columns``: a table that names the images and has
            those columns. For arrays or bytes, a DataFrame or a list of dicts with a row for each image.
        cases
            In place of a column or pattern: each image's case, or one name for all. A case gets one answer.
        channel_pattern
            If there is a file for each channel, and the names differ from those of training.
        encoding
            The code page of table and annotation files, such as ``"cp1251"``; by default it is detected.
        """
        if self.columns:
            from morphotex.data.tables.rows import read_rows
            from morphotex.io.tables.sheet import as_table

            selected = self.predictor.selected_features()
            return self.predict_table(read_rows(as_table(inputs), self.columns, selected, encoding))
        if self.decoding.channels and getattr(inputs, "ndim", 0) == self.decoding.dimensions + 1:
            inputs = [inputs]
        named = self.images(inputs, masks, regions, encoding, channel_pattern, roi)
        gathered = self.gather(named, given_folder(inputs), labels, cases, encoding=encoding)
        return list(self.predict_cases(gathered, workers))

    def channel_files(self, pattern: str | None = None) -> ChannelFiles | None:
        """Return how files are joined into fields: by this ``pattern``, or by that of training, if any."""
        pattern = pattern or self.reading.get("channel_pattern")
        return ChannelFiles(pattern, self.decoding.file_channels) if pattern else None

    def images(
        self,
        inputs: Any,
        masks: Any,
        regions: Any,
        encoding: str | None,
        channel_pattern: str | None,
        roi: Any,
    ) -> Named:
        """Return the images among what `predict` is given, made of their files as in training."""
        channel_files, volumes = self.channel_files(channel_pattern), bool(self.decoding.shape)
        named = image_refs(inputs, masks, regions, encoding, channel_files, volumes=volumes)
        structures = DataOptions(roi=roi).structures
        return [(name, replace(ref, roi=structures)) for name, ref in named] if structures else named

    def gather(
        self,
        named: Named,
        folder: Path | None,
        labels: Any = None,
        cases: Sequence[Any] | str | None = None,
        **options: Any,
    ) -> list[Case]:
        """Return what gets an answer each. ``options`` replace the data options of training."""
        given = {name: value for name, value in options.items() if value is not None}
        names_cases = cases is not None or given.keys() & {"case", "case_pattern"}
        if names_cases and not (self.by_case or self.predictor.adds_up):
            raise InputError("The model answers for each image. To answer for cases, train it with --case.")
        if not (self.by_case or self.covariates or names_cases):
            return [Case(name, [(name, ref)]) for name, ref in named]
        from morphotex.model.gathering import gather_cases  # It is slow to import.

        kept = {n: v for n, v in self.reading.items() if not (n == "case_pattern" and "case" in given)}
        return gather_cases(
            named, folder, DataOptions.model_validate(kept | given), self.covariates, labels, cases
        )

    def lone_case(self, name: str, ref: ImageRef) -> Case:
        """Return an image on its own, with the values of any columns missing."""
        return Case(name, [(name, ref)], np.full(len(self.covariates), np.nan))

    def predict_cases(self, cases: Iterable[Case], workers: int | None = None) -> Iterator[Prediction]:
        """Yield the answer for each, holding the pixels of only a few images at a time."""
        cases, ahead = tee(cases)
        refs = batches((ref for case in ahead if not case.error for _, ref in case.images), _IMAGE_BATCH)
        examined = chain.from_iterable(thread_map(lambda batch: [*map(self._examine, batch)], refs, workers))
        for batch in batches(cases, 1 if self.by_case else _IMAGE_BATCH):
            yield from self._predict_batch(
                [(case, [*islice(examined, 0 if case.error else len(case.images))]) for case in batch]
            )

    def predict_rows(self, values: np.ndarray) -> list[Prediction]:
        """Answer for (rows, ``columns``) values, without asking whether they are familiar."""
        return self.predictor.predict([Observed([[row]]) for row in values])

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

    def _examine(self, ref: ImageRef) -> _Examined:
        with ref.room(segmenting=bool(self.recipe.chain("segment"))):
            return self._examined(ref)

    def _examined(self, ref: ImageRef) -> _Examined:
        try:
            observed = self.predictor.observe(image := self.open(ref))
        except ImageError as error:
            return _Examined(error=str(error))
        doubt, again = self._judge(image)
        return _Examined(observed, again, doubt)

    def _predict_batch(self, batch: list[tuple[Case, list[_Examined]]]) -> Iterator[Prediction]:
        predictor, observed, at_usual_size, doubts = self.predictor, {}, {}, {}
        for n, (case, images) in enumerate(batch):
            if read := [image for image in images if not image.error]:
                observed[n] = predictor.combined([image.observed for image in read], case.covariates)
                doubts[n] = shared_doubt([image.doubt for image in read]) or self._doubt_of_covariates(case)
            if any(image.at_usual_size for image in read):
                again = [image.at_usual_size or image.observed for image in read]
                at_usual_size[n] = predictor.combined(again, case.covariates)
        answers = self._answers(observed)
        # Another size is harmless if the image, at the usual size, is familiar and gets the same label.
        judged, verdicts = observed | at_usual_size, answers | self._answers(at_usual_size)
        found = predictor.doubts([*judged.values()], [verdicts[n] for n in judged]) if judged else []
        for n, doubt in zip(judged, found, strict=True):
            if not predictor.agree(verdicts[n], answers[n]):
                other = verdicts[n].predicted
                doubt = f"Do not rely on this answer. At the size of the training images it is {other}."
            doubts[n] = doubts[n] or doubt
        for n, (case, images) in enumerate(batch):
            if n not in answers:
                yield Prediction(case.name, status="error", message=case.error or images[0].error)
                continue
            answer = replace(answers[n], sample=case.name, message=case.note or answers[n].message)
            errors = [image.error for image in images]
            if answer.parts:
                answer = with_parts(answer, case, errors)
            elif self.by_case:
                (influences,) = predictor.influences(predictor.features([observed[n]]))
                answer = with_deciding_images(answer, case, errors, influences)
            yield doubted(answer, doubts[n])

    def _doubt_of_covariates(self, case: Case) -> str | None:
        if self.covariate_novelty is None or case.covariates is None:
            return None
        return self.covariate_novelty.of_rows(case.covariates[None], self.covariates)[0]

    def _answers(self, observed: dict[int, Any]) -> dict[int, Prediction]:
        return (
            dict(zip(observed, self.predictor.predict([*observed.values()]), strict=True)) if observed else {}
        )

    def _judge(self, image: OpenImage) -> tuple[str | None, Any]:
        """Return any doubt about an image's appearance; for a new size, also observe it at the usual one."""
        if self.novelty is None:
            return None, None
        if self.predictor.adds_up and (shape := self.novelty.usual_shape(image.pixels.shape)):
            # A larger field only shows more objects, so a part of the usual size is judged.
            top, left = np.maximum(np.subtract(image.pixels.shape[:2], shape), 0) // 2
            middle = image.pixels[top : top + shape[0], left : left + shape[1]]
            return self.novelty.at_any_size().of_image(middle.copy()), None
        if not (self.predictor.novelty_ and self.decoding.is_plain):
            return self.novelty.of_image(image.pixels), None
        # Resizing bytes rounds them again, which deep training images never were.
        pixels = image.pixels.astype(np.float32, copy=False) if self.decoding.scaling else image.pixels
        if shape := self.novelty.usual_shape(pixels.shape):
            with suppress(ImageError):  # Then it is judged as it came.
                mask = image.mask and replace(image.mask, array=resized_mask(image.mask.array, *shape))
                usual = self.unscaled.open(ImageRef(resized(pixels, *shape), mask, (0, 0, *shape)))
                return self.novelty.of_image(usual.pixels), self.predictor.observe(usual)
        return self.novelty.of_image(pixels), None

"""A small cached summary of each image, which serves the audit and the out-of-distribution check."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import cv2
import numpy as np

from morphotex.config.recipe import Recipe, Stage
from morphotex.data.dataset import Dataset
from morphotex.data.omissions import leave_out_failed
from morphotex.data.units import measures_of, with_units
from morphotex.extraction import appearance
from morphotex.extraction.extractor import Extractor, Step, UnusableImagesError
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage, describing
from morphotex.filters.geometry import resized
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.units import Measures
from morphotex.pixels import to_bytes, to_grey, to_rgb

SIDE = 64
GRID = 8
_LARGE_FILE = 400_000
_RECORD = np.dtype(
    [
        ("shape", "<i4", 2),
        ("kind", "u1"),
        ("sums", "<f8", 2),
        ("voxels", "<f8", 3),
        ("outlined", "<f4"),
        ("levels", "<f4", 2),
        ("thumbnail", "u1", (SIDE, SIDE)),
        ("colours", "u1", (GRID, GRID, 3)),
        ("appearance", "<f4", appearance.LENGTH),
    ]
)
_NO_STAGES = Recipe(task=Stage(name="none"), stages={})


def summarise(image: np.ndarray) -> np.ndarray:
    """Return the record of an image in the standard form, as an array of one."""
    small = appearance.shrunk(image)
    record, numbers = thumbnail_record(image.shape, small), appearance.appearance(image, small)
    record["kind"], record["appearance"] = appearance.kind(small, numbers), numbers
    record["sums"] = cv2.norm(image, cv2.NORM_L1), cv2.norm(image, cv2.NORM_L2SQR)
    return record


def thumbnail_record(shape: tuple[int, ...], small: np.ndarray) -> np.ndarray:
    """Return a record with the shape and thumbnails alone, given an image's `appearance.shrunk` copy."""
    record, grey = np.zeros(1, _RECORD), resized(to_grey(small), SIDE, SIDE)
    record["shape"], record["levels"] = shape[:2], (grey.min(), grey.max())
    record["thumbnail"] = cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX).round()
    record["colours"] = to_bytes(to_rgb(resized(small, GRID, GRID)))
    return record


@dataclass(frozen=True)
class Summaries:
    """The records of many images.

    Attributes
    ----------
    records : ndarray
        ``thumbnail`` is grey and stretched to 0..255 from its ``levels``; ``colours`` is a coarse RGB grid;
        ``sums`` are of the pixels and their squares. ``voxels`` has the same for a whole volume, and its
        size. ``outlined`` is the share of the image that its mask takes, or NaN.
    causes : dict
        Why the images at some positions could not be read. Their records are zeros.
    measures : dict
        By position, what the step gave beside a record, if anything.
    """

    records: np.ndarray
    causes: dict[int, str]
    measures: dict[int, Measures]

    @classmethod
    def of(cls, images: LazyImages, step: Step) -> Self:
        """Collect the records that ``step`` gives as bytes, each with its `Measures` or ``None``."""
        position_of = {row: position for position, row in enumerate(images.rows.tolist())}
        records, causes, measures = np.zeros(len(images), _RECORD), {}, {}
        try:
            for row, (record, measures[position_of[row]]) in images.each("Checking images", step):
                records[position_of[row]] = np.frombuffer(record, _RECORD)[0]
        except UnusableImagesError as error:
            causes = {position_of[row]: cause for row, cause in error.causes.items()}
        return cls(records, causes, measures)

    @classmethod
    def of_samples(cls, extractor: Extractor, dataset: Dataset, rows: np.ndarray) -> Self:
        """Summarise samples as they are in their files, cut to their regions."""
        return cls.of(LazyImages(extractor, dataset, _NO_STAGES, rows), _as_saved)

    @classmethod
    def of_files(cls, extractor: Extractor, dataset: Dataset) -> Self:
        """Summarise each sample's whole file, also where the sample is a region of it."""
        files = dataset.with_samples(replace(s, region=None) if s.region else s for s in dataset.samples)
        return cls.of_samples(extractor, files, np.arange(len(files)))

    def readable(self) -> np.ndarray:
        """Return the records of the images that could be read."""
        return np.delete(self.records, list(self.causes)) if self.causes else self.records

    def readable_measures(self) -> list[Measures]:
        return [self.measures[position] for position in sorted(self.measures)]


def greys(records: np.ndarray) -> np.ndarray:
    """Return the thumbnails at their true brightness."""
    low, high = records["levels"].T[:, :, None, None]
    return low + records["thumbnail"] * ((high - low) / 255)


def volume_keys(records: np.ndarray) -> list[str]:
    """A volume's picture shows only its object, so one scan in two files is known by its voxels."""
    return [str(voxels.tolist()) for voxels in records["voxels"]]


def readable_images(extractor: Extractor, dataset: Dataset) -> tuple[Dataset, np.ndarray]:
    """Leave out the files that cannot be decoded, and choose the units of the rest unless a model has.

    Returns that data set, and the records of its files.
    """
    summaries, given = Summaries.of_files(extractor, dataset), dataset.decoding
    dataset = leave_out_failed(dataset, summaries.causes)
    if given == Decoding().for_masks_of(given):
        dataset = with_units(dataset, summaries.readable_measures())
        if dataset.decoding != given or len(dataset) < len(summaries.measures):
            summaries = Summaries.of_files(extractor, dataset)
            dataset = leave_out_failed(dataset, summaries.causes)
    return dataset, summaries.readable()


def prefetch(extractor: Extractor, dataset: Dataset, recipe: Recipe) -> None:
    """Cache the summaries and features of large images from one decoding, which is most of their cost.

    An image that fails is left for the passes that follow, which know what its failure means.
    """
    finds_objects = recipe.chain("segment") or recipe.chain("detector")
    if not extractor.cache.file or finds_objects or not recipe.chain("descriptor"):
        return
    with suppress(OSError, UnusableImagesError):
        whole_files = {row: s.path for row, s in enumerate(dataset.samples) if s.path and not s.region}
        rows = [row for row, path in whole_files.items() if path.stat().st_size > _LARGE_FILE]
        # The features of deep images have to wait for the data set's units.
        if rows and not _has_units(dataset.samples[rows[0]].image):
            pipeline = extractor.pipeline(dataset, recipe)
            steps: dict[str, Step] = {
                LazyImages.of(extractor, dataset, _NO_STAGES).cache_key(_as_saved): _as_saved
            }
            steps |= {pipeline.cache_key(d): partial(describing, d) for d in pipeline.descriptors.values()}
            deque(extractor.each("Reading images", dataset, pipeline, steps, rows), maxlen=0)


def _has_units(ref: ImageRef) -> bool:
    return measures_of(ref) not in (None, Measures())


def _as_saved(opened: OpenImage) -> tuple[bytes, Measures]:
    pixels = opened.pixels if opened.pipeline.decoding.scaling else to_bytes(opened.pixels)
    record, image = summarise(pixels), opened.image
    record["outlined"] = opened.labels.share() if opened.labels else np.nan
    if image.is_volume:
        voxels = image.sampled().astype(np.float64).ravel()
        record["voxels"] = voxels.sum(), voxels @ voxels, image.array.size
    return record.tobytes(), Measures.of(image)

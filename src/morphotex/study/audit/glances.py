"""The one pass that decodes every file: what can be read, its range of values, and a thumbnail."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from morphotex.data.dataset import Decoding
from morphotex.data.images import Scaling, decode_raw, scaled, value_range
from morphotex.filters.geometry import resized
from morphotex.model.features import FeatureStore, UnusableImagesError
from morphotex.model.imaging import Imaging, code_hash
from morphotex.model.recipe import Recipe, Stage
from morphotex.model.source import Source
from morphotex.pixels import to_grey

SIDE = 64
_RECORD = np.dtype(
    [
        ("shape", "<i4", 3),
        ("bytes", "<i8"),
        ("range", "<f8", 2),
        ("levels", "<f4", 2),
        ("thumbnail", "u1", (SIDE, SIDE)),
    ]
)
_NO_STAGES = Recipe(task=Stage(name="audit"), stages={})


@dataclass(frozen=True)
class Glances:
    """A small record of each sample's whole file, also where the sample is a region of it."""

    records: np.ndarray

    @classmethod
    def take(cls, store: FeatureStore) -> tuple[Self, dict[int, str]]:
        """Return the records, and why the rows that have none cannot be read."""
        dataset = store.dataset
        files = replace(dataset, samples=tuple(replace(sample, region=None) for sample in dataset.samples))
        keys = [
            sample.digest + sample.mask_digest if sample.digest else sample.id for sample in files.samples
        ]
        _, firsts, file_of = np.unique(keys, return_index=True, return_inverse=True)
        decoding = Decoding(mask_legend=dataset.decoding.mask_legend)
        setting = Imaging(_NO_STAGES, store.catalog, decoding).setting(code_hash(Path(__file__)))
        records, causes = np.zeros(len(dataset), _RECORD), {}
        try:
            for row, _, array in store.on(files).each(
                "Checking images", [setting], partial(_glance, decoding), np.sort(firsts).tolist()
            ):
                records[row] = array.view(_RECORD)[0]
        except UnusableImagesError as error:
            causes = dict(error.causes)
        first_of = firsts[file_of]
        repeats = np.flatnonzero(first_of != np.arange(len(dataset)))
        records[repeats] = records[first_of[repeats]]
        return cls(records), {row: causes[first] for row, first in enumerate(first_of) if first in causes}

    def without(self, rows: list[int]) -> Self:
        return replace(self, records=np.delete(self.records, rows)) if rows else self

    @property
    def thumbnails(self) -> np.ndarray:
        """Grey and square, each stretched to 0..255."""
        return self.records["thumbnail"]

    @property
    def contrasts(self) -> np.ndarray:
        """The grey levels that each thumbnail spanned before it was stretched."""
        return np.ptp(self.records["levels"], axis=1)

    @property
    def shapes(self) -> np.ndarray:
        """Rows, columns and channels."""
        return self.records["shape"]

    @property
    def file_sizes(self) -> np.ndarray:
        return self.records["bytes"]

    def ranges(self) -> list[Scaling]:
        """Return the range of each image that is deeper than 8 bits."""
        return [(low, high) for low, high in self.records["range"].tolist() if not np.isnan(low)]


def _glance(decoding: Decoding, source: Source, wanted: list[int]) -> list[np.ndarray]:
    content = source.image_bytes()
    raw = decode_raw(content)
    deep = value_range(raw)
    # The data set's scaling is not known yet, so a deep image is scaled by its own range.
    image = scaled(raw, deep if deep and deep[0] < deep[1] else None)
    if source.mask is not None:
        replace(source, image=np.zeros(image.shape[:2], np.uint8)).open(decoding)
    small = resized(to_grey(image).astype(np.float32), SIDE, SIDE)
    stretched = cv2.normalize(small, small.copy(), 0, 255, cv2.NORM_MINMAX).round()
    shape = (*raw.shape[:2], 1 if raw.ndim == 2 else 3)
    fields = (shape, len(content), deep or (np.nan, np.nan), (small.min(), small.max()), stretched)
    return [np.array([fields], _RECORD).view(np.uint8)]

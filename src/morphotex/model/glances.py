"""A small cached record of each image, which serves the audit and the test for unfamiliar input."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from morphotex.code import code_hash
from morphotex.data.dataset import Decoding
from morphotex.data.images import Scaling, decode_raw, scaled, value_range
from morphotex.errors import ImageError
from morphotex.filters.geometry import resized
from morphotex.model import appearance
from morphotex.model.features import FeatureStore, UnusableImagesError, Work
from morphotex.model.imaging import Imaging, describe
from morphotex.model.recipe import Recipe, Stage
from morphotex.model.source import Source
from morphotex.pixels import to_bytes, to_grey, to_rgb

SIDE = 64
GRID = 8
_LARGE_FILE = 400_000
_RECORD = np.dtype(
    [
        ("shape", "<i4", 2),
        ("kind", "u1"),
        ("file_size", "<i8"),
        ("range", "<f8", 2),
        ("sums", "<f8", 2),
        ("levels", "<f4", 2),
        ("thumbnail", "u1", (SIDE, SIDE)),
        ("colours", "u1", (GRID, GRID, 3)),
        ("appearance", "<f4", appearance.LENGTH),
    ]
)
_NO_STAGES = Recipe(task=Stage(name="glance"), stages={})


def glance(image: np.ndarray, file_size: int = 0, deep: Scaling | None = None) -> np.ndarray:
    """Return the record of an image in the standard form, as an array of one."""
    small = appearance.shrunk(image)
    grey, numbers = resized(to_grey(small), SIDE, SIDE), appearance.appearance(image, small)
    fields = (
        image.shape[:2],
        appearance.kind(small, numbers),
        file_size,
        deep or (np.nan, np.nan),
        (cv2.norm(image, cv2.NORM_L1), cv2.norm(image, cv2.NORM_L2SQR)),
        (grey.min(), grey.max()),
        cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX).round(),
        to_bytes(to_rgb(resized(small, GRID, GRID))),
        numbers,
    )
    return np.array([fields], _RECORD)


@dataclass(frozen=True)
class Glances:
    """The `glance` of many images.

    Attributes
    ----------
    records : ndarray
        ``thumbnail`` is grey and stretched to 0..255 from its ``levels``; ``colours`` is a coarse RGB grid;
        ``sums`` are of the pixels and their squares; ``range`` is NaN for an 8-bit image.
    causes : dict
        Why the images at some positions could not be read. Their records are zeros.
    """

    records: np.ndarray
    causes: dict[int, str]

    @classmethod
    def of_samples(cls, store: FeatureStore, rows: Sequence[int] | np.ndarray) -> Self:
        """Glance at samples as they are in their files, cut to their regions."""
        return cls.take(store, rows, _plain_setting(store), partial(_from_file, store.dataset.decoding))

    @classmethod
    def of_files(cls, store: FeatureStore) -> Self:
        """Glance at each sample's whole file, also where the sample is a region of it."""
        samples = tuple(replace(s, region=None) if s.region else s for s in store.dataset.samples)
        return cls.of_samples(store.on(replace(store.dataset, samples=samples)), range(len(samples)))

    @classmethod
    def take(cls, store: FeatureStore, rows: Sequence[int] | np.ndarray, setting: str, work: Work) -> Self:
        """Collect the records that ``work`` gives as bytes. Samples with the same content share the work."""
        positions: dict[int, list[int]] = {}
        firsts: dict[str, int] = {}
        for position, row in enumerate(rows):
            source = store.source(row)
            first = firsts.setdefault(source.key if source.digest else str(row), int(row))
            positions.setdefault(first, []).append(position)
        records, causes = np.zeros(len(rows), _RECORD), {}
        try:
            for row, _, array in store.each("Checking images", [setting], work, list(positions)):
                records[positions[row]] = array.view(_RECORD)
        except UnusableImagesError as error:
            causes = {position: cause for row, cause in error.causes.items() for position in positions[row]}
        return cls(records, causes)

    def ranges(self) -> list[Scaling]:
        """Return the range of each image that is deeper than 8 bits."""
        ranges = np.delete(self.records["range"], list(self.causes), axis=0).tolist()
        return [(low, high) for low, high in ranges if not np.isnan(low)]

    def readable(self) -> np.ndarray:
        """Return the records of the images that could be read."""
        return np.delete(self.records, list(self.causes)) if self.causes else self.records


@cache
def code() -> str:
    """Return the hash of the code that makes a record, for cache keys."""
    return code_hash(Path(__file__), Path(appearance.__file__))


def greys(records: np.ndarray) -> np.ndarray:
    """Return the thumbnails at their true brightness."""
    low, high = records["levels"].T[:, :, None, None]
    return low + records["thumbnail"] * ((high - low) / 255)


def glance_while_describing(store: FeatureStore, recipe: Recipe) -> None:
    """Cache the glances and features of large plain images from one decoding, which is most of their cost.

    An image that fails is left for the passes that follow, which know what its failure means.
    """
    samples = store.dataset.samples
    if not store.cache.file or recipe.chain("segment") or any(s.mask or s.region for s in samples):
        return
    with suppress(OSError, UnusableImagesError):
        rows = [row for row, s in enumerate(samples) if s.path and s.path.stat().st_size > _LARGE_FILE]
        if rows:
            imaging = store.imaging(recipe)
            settings = [_plain_setting(store), *map(imaging.setting, imaging.descriptors)]
            deque(store.each("Reading images", settings, partial(_with_features, imaging), rows), maxlen=0)


def _plain_setting(store: FeatureStore) -> str:
    return Imaging(_NO_STAGES, store.catalog, store.dataset.decoding).setting(code())


def _with_features(imaging: Imaging, source: Source, wanted: list[int]) -> list[np.ndarray]:
    content = source.image_bytes()
    if (image := decode_raw(content)).dtype != np.uint8:
        raise ImageError("A deep image has to wait for the data set's scaling.")
    scene = imaging.scene(replace(source, image=image)) if max(wanted) else None
    return [
        describe(imaging.descriptors[which - 1], scene)
        if which and scene
        else glance(image, len(content)).view(np.uint8)
        for which in wanted
    ]


def _from_file(decoding: Decoding, source: Source, wanted: list[int]) -> list[np.ndarray]:
    content = source.image_bytes()
    raw = decode_raw(content)
    # Opening it again, from the array, cuts out the region and checks the mask.
    image, _ = replace(source, image=raw if decoding.scaling else to_bytes(scaled(raw, None))).open(decoding)
    return [glance(image, len(content), value_range(raw)).view(np.uint8)]

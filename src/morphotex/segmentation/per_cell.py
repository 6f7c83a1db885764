"""Find each cell of a cytology field, and then its nuclei as in a crop of that cell alone."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import cv2
import numpy as np
from pydantic import Field

from morphotex.filters.geometry import resized_mask
from morphotex.learners.clustering.kmeans import Distance
from morphotex.pixels import Region, to_bytes, to_rgb
from morphotex.segmentation import morphology
from morphotex.segmentation.base import Segmenter
from morphotex.segmentation.clusters import ClusterCount, KMeansSegmenter
from morphotex.segmentation.naming import BACKGROUND_RANGE
from morphotex.segmentation.outline import is_crop, objects

#: A larger field is segmented at this side.
_MOST_SIDE = 2048
#: In pixels.
_LEAST_CELL, _LEAST_NUCLEUS = 150, 20
#: What has less than this share of the area of a cell's largest nucleus is a granule or a fold.
_GRANULE = 0.3


@dataclass(kw_only=True, eq=False, repr=False)
class PerCellKMeans(Segmenter):
    """For separate or touching cells on pale glass, such as those of sputum or a Pap smear.

    Each cell is clustered on its own, so one cell's cytoplasm may be darker than another's nucleus. A crop of
    one cell may show no glass, and is clustered whole.

    Parameters
    ----------
    k, distance
        As in `KMeansSegmenter`.
    neck : float
        Cells are cut apart where they narrow to under this share of their width on both sides.
    """

    finds_nuclei: ClassVar = True

    k: ClusterCount = 5
    distance: Distance = "euclidean"
    neck: Annotated[float, Field(gt=0, lt=1)] = 0.8

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask of nuclei and cytoplasm, with a line of background between cells."""
        field = to_rgb(to_bytes(morphology.shrunk(image, _MOST_SIDE)))
        mask = self._cells(field).astype(np.uint8)
        if is_crop(mask > 0):
            return KMeansSegmenter(k=self.k, distance=self.distance, keep="cell").segment(image)
        for box, cell in objects(mask > 0):
            mask[box][self._nuclei(field[box], cell)] = Region.NUCLEUS
        return resized_mask(mask, *image.shape[:2])

    def _cells(self, field: np.ndarray) -> np.ndarray:
        # Every stain darkens at least one channel.
        darkest = cv2.GaussianBlur(np.minimum.reduce(cv2.split(field)), (0, 0), 1.5)
        stained = darkest < np.percentile(darkest[::2, ::2], 95) - 1.5 * BACKGROUND_RANGE
        cells = morphology.keep_objects(morphology.opened(stained, 2), min_area=_LEAST_CELL)
        return morphology.split_objects(cells, self.neck)

    def _nuclei(self, crop: np.ndarray, cell: np.ndarray) -> np.ndarray:
        inner = cell & ~morphology.ring_around(np.pad(~cell, 1, constant_values=True), 3)[1:-1, 1:-1]
        if not len(pixels := crop[inner]):
            return inner
        # With pale cytoplasm in place of the glass, the cell's edge cannot pass for that of a nucleus.
        pale = pixels[np.argsort(pixels.sum(axis=1))[len(pixels) * 9 // 10]]
        clusters = KMeansSegmenter(
            k=self.k, distance=self.distance, polarity="dark", smoothing=0.01, opening=0.02
        )
        nuclei = cell & (clusters.segment(np.where(inner[..., None], crop, pale)) == Region.NUCLEUS)
        largest = np.count_nonzero(morphology.keep_objects(nuclei, "largest"))
        return morphology.keep_objects(nuclei, min_area=max(_GRANULE * largest, _LEAST_NUCLEUS))

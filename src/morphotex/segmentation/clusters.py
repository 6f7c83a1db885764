"""Segment by clustering the colours of the pixels, naming the clusters and cleaning up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field

from morphotex.filters.geometry import resized_mask
from morphotex.learners.clustering import FuzzyCMeans, Hopfield, KMeans, MeanShift
from morphotex.learners.clustering.base import Clusterer
from morphotex.learners.clustering.fuzzy import Fuzziness
from morphotex.learners.clustering.kmeans import Distance
from morphotex.parameters import Share
from morphotex.pixels import Region, to_bytes, to_grey, to_rgb
from morphotex.segmentation import morphology
from morphotex.segmentation.base import Segmenter
from morphotex.segmentation.colour import ColourSpace, coordinates
from morphotex.segmentation.dye import Theta, dyed
from morphotex.segmentation.naming import MOST_LAYERS, Layers, Outlines, widest_gap

ClusterCount = Annotated[int, Field(ge=2, le=MOST_LAYERS)]
Side = Annotated[int, Field(ge=32, le=2048)]
Length = Annotated[float, Field(ge=0, le=0.1)]

#: Centres are fitted on this many pixels; more do not move them.
FITTED_PIXELS = 4096
#: Stain that covers less of an image than this would get too few of those pixels to hold a centre.
SCARCE_STAIN = 0.003
#: Objects under this share of the area of the clearest nucleus are specks.
SPECK = 0.04


@dataclass(kw_only=True, eq=False, repr=False)
class ClusterSegmenter(Segmenter):
    """Finds nuclei and cytoplasm in two halves: `layers` clusters, and `regions` names and cleans up.

    Lengths are shares of the side of a square of the image's area, and areas are shares of the image, so
    that settings carry over between image sizes. A subclass writes `clusterer`.

    Parameters
    ----------
    colour_space : {"lab", "rgb", "hsv", "ycbcr", "grey"}
    smoothing : float
        The deviation of a Gaussian blur before clustering.
    polarity : {"auto", "dark", "bright"}
        Whether stain is dark, as in bright field, or bright, as in fluorescence.
    dye : {"none", "blue", "red"}
        With red dye, clusters that are more blue than red are debris. With blue dye, cells with no cytoplasm
        are, and those smaller than twenty times ``min_area``.
    theta : float, optional
        Cluster only the pixels that the dye's threshold rule takes for cells.
    max_side : int, optional
        Larger images are segmented at this size. By default it is 512, or suits the reference masks.
    naming : {"edges", "gap"}
        "edges" takes as nucleus the darkest clusters whose outline best follows an edge, and likewise for the
        cell. "gap" calls the palest clusters background and splits the rest at their widest gap in grey.
    darkness : float
        How strongly "edges" prefers a darker outline to a clearer one.
    keep : {"auto", "all", "cell", "central"}
        Every cell; the cell nearest the middle with all its nuclei or lobes; or that cell with one nucleus.
        "auto" is "cell" if the reference masks show one cell each, and else "all".
    opening : float
        Parts of a nucleus too thin for a disc of this radius are removed.
    min_area : float
        Smaller nuclei and cells are dropped, as are those under 4% of the clearest nucleus.
    split : bool
        Cut touching nuclei, and touching cells, apart by a watershed.
    """

    finds_nuclei: ClassVar = True
    #: The parameters that `layers` does not read: trials that differ only in these share their clusters.
    finishing_parameters: ClassVar = ("naming", "darkness", "keep", "opening", "min_area", "split")

    colour_space: ColourSpace = "lab"
    smoothing: Length = 0.005
    polarity: Literal["auto", "dark", "bright"] = "auto"
    dye: Literal["none", "blue", "red"] = "none"
    theta: Theta | None = None
    max_side: Side | None = None
    naming: Literal["edges", "gap"] = "edges"
    darkness: Annotated[float, Field(ge=0, le=8)] = 2.0
    keep: Literal["auto", "all", "cell", "central"] = "auto"
    opening: Length = 0.005
    min_area: Share = 0.00005
    split: bool = False
    random_state: int | None = 0

    def clusterer(self, pixels: int) -> Clusterer:
        """Return what clusters so many pixels."""
        raise NotImplementedError

    def points(self, rgb: np.ndarray) -> np.ndarray:
        """Return the (pixels, features) rows to cluster."""
        return coordinates(rgb, self.colour_space)

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask of nuclei, cytoplasm and debris."""
        return resized_mask(self.regions(self.layers(image)), *image.shape[:2])

    def shrunk(self, image: np.ndarray) -> np.ndarray:
        """Return the image as it is clustered."""
        return to_bytes(morphology.shrunk(image, self.max_side or 512))

    def layers(self, image: np.ndarray) -> Layers:
        """Cluster the pixels."""
        small = self.shrunk(image)
        rgb, tone = to_rgb(small), to_grey(small)
        if self.polarity == "bright" or (self.polarity == "auto" and _dark_field(tone)):
            tone = 255 - tone
        if self.smoothing:
            rgb = cv2.GaussianBlur(rgb, (0, 0), self.smoothing * morphology.side_of(rgb))
        points, inside = self.points(rgb), None
        if self.dye != "none" and self.theta is not None:
            inside = morphology.fill_holes(dyed(small, self.dye, self.theta))
            points = points[inside.ravel()]
        if not len(points):
            return Layers.of(np.empty(0, np.int32), rgb, tone, inside)
        fitted = points
        if len(points) > FITTED_PIXELS:
            chosen = np.random.default_rng(self.random_state).integers(len(points), size=FITTED_PIXELS)
            fitted = points[np.r_[chosen, _scarce_stain(tone)] if inside is None else chosen]
        return Layers.of(self.clusterer(len(fitted)).fit(fitted).predict(points), rgb, tone, inside)

    def regions(self, layers: Layers) -> np.ndarray:
        """Name the clusters and clean up; the mask has the size of ``layers``."""
        mask = np.zeros(layers.numbers.shape, np.uint8)
        if not len(layers.tones) or not layers.stained():
            return mask
        if self.dye == "red":
            mask[np.r_[layers.bluish(), False].take(layers.numbers)] = Region.DEBRIS
            layers = layers.without(layers.bluish())
        nuclei, cells = self._nuclei_and_cells(layers)
        if self.split:
            nuclei, cells = morphology.split_objects(nuclei), morphology.split_objects(cells)
        mask[cells] = Region.CYTOPLASM
        mask[nuclei & cells] = Region.NUCLEUS
        if self.dye == "blue":
            large = morphology.keep_objects(cells, min_area=20 * self.min_area * mask.size)
            mask[cells & ~morphology.touching(large, mask == Region.CYTOPLASM)] = Region.DEBRIS
        return mask

    def _nuclei_and_cells(self, layers: Layers) -> tuple[np.ndarray, np.ndarray]:
        side, shape = morphology.side_of(layers.tone), layers.tone.shape
        central = self.keep in ("cell", "central")
        least = max(self.min_area * side**2, 9)
        outlines = Outlines(layers, self.smoothing * side, self.opening * side, least, central)
        if self.naming == "gap":
            nuclei, cells = map(outlines.cut, widest_gap(layers))
        else:
            end = len(layers.tones) + layers.masked
            nuclei = outlines.best(range(1, end), self.darkness)
            outlines.ignore_edges_of(_filled(nuclei.contours, shape))
            cells = outlines.best(range(nuclei.layers + 1, end), 0)

        speck = SPECK * cv2.contourArea(nuclei.contours[0]) if nuclei.contours else 0
        in_nuclei = _filled(nuclei.contours[: 1 if self.keep == "central" else None], shape, speck)
        in_cells = _filled(cells.contours, shape, speck) | in_nuclei
        if central:
            in_cells = morphology.touching(in_cells, _filled((nuclei.contours or cells.contours)[:1], shape))
        return in_nuclei & in_cells, in_cells


def _filled(contours: Sequence[np.ndarray], shape: tuple[int, ...], min_area: float = 0) -> np.ndarray:
    kept = [contour for contour in contours if cv2.contourArea(contour) >= min_area]
    return cv2.drawContours(np.zeros(shape, np.uint8), kept, -1, 1, cv2.FILLED).view(bool)


def _dark_field(grey: np.ndarray) -> bool:
    """A dark field's border is far nearer the darkest pixels than the brightest, or nearer and dim."""
    border, despeckled = np.median(morphology.border_of(grey)), cv2.medianBlur(grey, 3)
    if border - despeckled.min() < (despeckled.max() - border) / 4:
        return True
    low, high = np.percentile(grey[::2, ::2], [1, 99.5])
    return bool(border < 70 and border - low < (high - border) / 2)


def _scarce_stain(tone: np.ndarray) -> np.ndarray:
    """Return the flat indices of the stained pixels of a nearly blank field, and none of any other image."""
    despeckled = cv2.medianBlur(tone, 3)
    stained = np.flatnonzero(despeckled < (np.median(despeckled[::4, ::4]) + despeckled.min()) / 2)
    return stained if len(stained) < SCARCE_STAIN * tone.size else stained[:0]


@dataclass(kw_only=True, eq=False, repr=False)
class KMeansSegmenter(ClusterSegmenter):
    """``k`` clusters by `morphotex.learners.KMeans`; the other parameters are `ClusterSegmenter`'s."""

    k: ClusterCount = 5
    distance: Distance = "euclidean"

    def clusterer(self, pixels: int) -> Clusterer:
        return KMeans(
            min(self.k, pixels), self.distance, n_init=2, max_iter=30, random_state=self.random_state
        )


@dataclass(kw_only=True, eq=False, repr=False)
class FuzzySegmenter(ClusterSegmenter):
    """``k`` clusters by `morphotex.learners.FuzzyCMeans`; the other parameters are `ClusterSegmenter`'s."""

    k: ClusterCount = 5
    fuzziness: Fuzziness = 2.0

    def clusterer(self, pixels: int) -> Clusterer:
        return FuzzyCMeans(min(self.k, pixels), self.fuzziness, tol=0.01, random_state=self.random_state)


@dataclass(kw_only=True, eq=False, repr=False)
class HopfieldSegmenter(ClusterSegmenter):
    """``k`` clusters by `morphotex.learners.Hopfield`; the other parameters are `ClusterSegmenter`'s."""

    k: ClusterCount = 5

    def clusterer(self, pixels: int) -> Clusterer:
        return Hopfield(min(self.k, pixels), random_state=self.random_state)


@dataclass(kw_only=True, eq=False, repr=False)
class MeanShiftSegmenter(ClusterSegmenter):
    """Clusters by `morphotex.learners.MeanShift`; the other parameters are `ClusterSegmenter`'s.

    Parameters
    ----------
    bandwidth : float
        In colours scaled to 0..1.
    reach : float, optional
        Cluster on position too, scaled so that this share of the image's side equals ``bandwidth``.
    """

    bandwidth: Annotated[float, Field(ge=0.005, le=1)] = 0.04
    reach: Annotated[float, Field(ge=0.01, le=1)] | None = None

    def clusterer(self, pixels: int) -> Clusterer:
        return MeanShift(self.bandwidth)

    def points(self, rgb: np.ndarray) -> np.ndarray:
        colours = super().points(rgb)
        if self.reach is None:
            return colours
        places = np.indices(rgb.shape[:2], np.float32).reshape(2, -1).T
        return np.hstack([colours, places * (self.bandwidth / self.reach / morphology.side_of(rgb))])

"""One cell in a crop, whose nucleus and cytoplasm k-means finds."""

from typing import NamedTuple

import cv2
import numpy as np

from morphotex.filters.geometry import resized_mask
from morphotex.pixels import Region, foreground, to_grey
from morphotex.segmentation.base import Appearance, Segmentation
from morphotex.segmentation.blobs import find_blobs, noise_of
from morphotex.segmentation.clumps import parted
from morphotex.segmentation.clusters import KMeansSegmenter
from morphotex.segmentation.morphology import blurred, components, ring_around, side_of, touching
from morphotex.segmentation.plausibility import doubt
from morphotex.segmentation.scenes import BloodFilm, Cytology, OneStain, Scene

ONE_CELL = "one cell"
#: The layout is judged at this size.
_SIDE = 128
_MOST_DETAIL = 25
#: With more nuclei than this, the image was a field after all.
_MOST_NUCLEI = 3


class _Subject(NamedTuple):
    """An image's chief blob.

    Attributes
    ----------
    detail : float
        The image's mean slope, in deviations of its grey over its side: 5 to 25 in crops, 20 to 60 in fields.
    share : float
        The blob's share of the weight of all blobs.
    width, offset : float
        Its diameter and its distance from the middle, in sides of the image.
    """

    detail: float
    share: float
    width: float
    offset: float

    def is_central(self, least_share: float) -> bool:
        return self.share > least_share and self.offset < 0.37


def one_cell(image: np.ndarray, view: np.ndarray, scene: Scene | None) -> Segmentation | None:
    """Return the nucleus and cytoplasm if the image is a crop of one cell. Lobes count as one nucleus.

    ``view`` is the image or its thumbnail, and ``scene`` its reading as a field.
    """
    plain = isinstance(scene, OneStain)
    dark = scene.dark if isinstance(scene, OneStain) else True
    if (subject := _cropped_subject(view, side_of(image), scene, dark)) is None:
        return None
    alone = subject.share > 0.6
    stretched = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX) if plain and np.ptp(view) < 64 else image
    segmenter = KMeansSegmenter(k=4, polarity="dark" if dark else "bright", keep="cell" if alone else "all")
    mask = segmenter.regions(segmenter.layers(stretched))
    nuclei = mask == Region.NUCLEUS
    cells = touching(foreground(mask), nuclei)
    # A thin rim may be no more than the blur of bare nuclei.
    bare = nuclei.sum() + ring_around(nuclei, 3).sum() > 0.8 * cells.sum()
    if not nuclei.any() or (plain and bare):
        return None
    areas = components(nuclei)[1][:, cv2.CC_STAT_AREA]
    if not alone and np.count_nonzero(areas > areas.max() / 4) > _MOST_NUCLEI:
        return None
    diameter = 2 * np.sqrt(areas.max() / np.pi)
    if bare:
        numbers = parted(nuclei, None, diameter, least=0, parting=0.25)
    else:
        numbers = components(nuclei | ring_around(nuclei, round(diameter / 6)))[0] * nuclei
    diameter *= side_of(image) / side_of(mask)
    mask, numbers = (resized_mask(plane, *image.shape[:2]) for plane in (mask * cells, numbers))
    appearance = Appearance("dark" if dark else "bright", ONE_CELL, float(diameter))
    return Segmentation(mask, numbers, appearance, doubt(stretched, mask, nuclear=True))


def _cropped_subject(view: np.ndarray, side: float, scene: Scene | None, dark: bool) -> _Subject | None:
    """Return the chief blob if the image is laid out as a crop."""
    if isinstance(scene, BloodFilm):
        subject = _subject(view, dark)
        # A white cell may happen to lie near the middle of a field of red cells.
        close = subject and (subject.detail <= 14 or (subject.width >= 0.33 and subject.offset <= 0.13))
        return subject if subject and close and subject.is_central(0.25) else None
    # A field is many nuclei across, though it may show a single colony or a round core of tissue.
    across, plain = side / scene.typical.diameter if scene else 32, isinstance(scene, OneStain)
    most = 2.5 * scene.cell_ratio if isinstance(scene, Cytology) else 8 if plain else 32
    if across > most or (subject := _subject(view, dark)) is None:
        return None
    return subject if subject.is_central(0.5 if plain else 0.25) or (across <= 8 and not plain) else None


def _subject(image: np.ndarray, dark: bool) -> _Subject | None:
    """Return the chief blob, unless the image has too much detail."""
    zoom = _SIDE / side_of(image)
    size = [max(round(length * zoom), 1) for length in image.shape[1::-1]]
    grey = cv2.resize(to_grey(image), size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    grey = grey.astype(np.float32)
    smooth = blurred(grey, 1)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)).mean() / 8
    if slope * _SIDE >= _MOST_DETAIL * smooth.std():
        return None
    signal = -np.log(grey + grey.max() / 32) if dark else grey
    blobs = find_blobs(signal, noise_of(signal))
    if not len(blobs.diameter):
        return None
    weights = blobs.weights()
    centre, diameter = blobs.centre[weights.argmax()], blobs.diameter[weights.argmax()]
    share = weights[np.hypot(*(blobs.centre - centre).T) < diameter].sum() / weights.sum()
    return _Subject(
        slope * _SIDE / smooth.std(), share, diameter / _SIDE, np.hypot(*(centre / grey.shape - 0.5))
    )

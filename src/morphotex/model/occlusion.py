"""Which parts of an image a classifier's answer rests on, found by hiding each in turn."""

from collections.abc import Iterable
from functools import partial
from itertools import product

import cv2
import numpy as np

from morphotex.errors import ImageError
from morphotex.executors.local import batches
from morphotex.extraction.open_image import OpenImage, describing
from morphotex.filters.geometry import resized
from morphotex.image import LabelMap
from morphotex.model.calibration import log_odds
from morphotex.model.model import Model
from morphotex.model.predictors.features import Observed
from morphotex.planes import bounds

#: Cells along a side. Every window of 2 x 2 of them is hidden, those that overhang the edge too.
CELLS = 8
_FILL_SIDE = 48
_BATCH = 8


def evidence_map(model: Model, image: OpenImage, label: str, rest: Observed) -> np.ndarray:
    """Return, over the picture that the model saw, how far the log odds of ``label`` fall where it is hidden.

    ``rest`` is what else the answer is for: the other images of a case, and the values of any columns.
    """
    if image.image.is_volume:
        return _volume_evidence(model, image, label, rest)
    corners = product(range(-1, CELLS), repeat=2)
    hidden = (image.painted(partial(_hidden, corner=corner)) for corner in corners)
    falls = _falls(model, image.painted(np.asarray), hidden, label, rest).reshape(CELLS + 1, CELLS + 1)
    return (falls[:-1, :-1] + falls[1:, :-1] + falls[:-1, 1:] + falls[1:, 1:]) / 4


def _falls(
    model: Model, whole: OpenImage, hidden: Iterable[OpenImage], label: str, rest: Observed
) -> np.ndarray:
    def observe(image: OpenImage) -> Observed:
        outputs = [describing(descriptor, image) for descriptor in model.pipeline.descriptors.values()]
        return rest._replace(images=[outputs, *rest.images])

    observed = [observe(whole)]
    for image in hidden:
        try:
            observed.append(observe(image))
        except ImageError:  # With nothing to compare, the window counts as making no difference.
            observed.append(observed[0])
    answers = [answer for batch in batches(observed, _BATCH) for answer in model.predictor.predict(batch)]
    probabilities = np.array([list(answer.probabilities.values()) for answer in answers])
    odds = log_odds(probabilities, list(answers[0].probabilities).index(label))
    return odds[0] - odds[1:]


def _volume_evidence(model: Model, image: OpenImage, label: str, rest: Observed) -> np.ndarray:
    """Take each octant out of the object in turn, so that its shape counts. Less would leave a cavity."""
    mask = image.labels.array if image.labels else np.ones(image.image.shape, np.uint8)
    box = bounds(mask) or tuple(slice(0, side) for side in mask.shape)
    edges = [np.unique(np.linspace(span.start, span.stop, 3).round().astype(int)) for span in box]
    blocks = [block for block in product(*(map(slice, at, at[1:]) for at in edges)) if mask[block].any()]

    def without(block: tuple[slice, ...]) -> OpenImage:
        (rest := mask.copy())[block] = 0
        return image.with_labels(LabelMap.of_regions(rest))

    whole = image.with_labels(LabelMap.of_regions(mask))
    evidence = np.zeros(mask.shape, np.float16)
    for block, fall in zip(blocks, _falls(model, whole, map(without, blocks), label, rest), strict=True):
        evidence[block] = fall * mask[block]
    return image.planes.cut(evidence, cv2.BORDER_CONSTANT)


def _cover(side: int, first_cell: int) -> np.ndarray:
    """Return how far a window hides each row or column. Hard edges would be seen as structure."""
    place = (np.arange(side, dtype=np.float32) + 0.5) * CELLS / side - (first_cell + 1)
    return np.clip(2.5 - 2 * np.abs(place), 0, 1)


def _hidden(image: np.ndarray, corner: tuple[int, ...]) -> np.ndarray:
    """Paint over a window with the colours round it; a grey or black patch would be evidence in itself."""
    thumbnail = resized(image, _FILL_SIDE, _FILL_SIDE).astype(np.float32)
    known = (np.outer(*(_cover(_FILL_SIDE, cell) for cell in corner)) == 0).astype(np.float32)
    channels = (..., *[None] * (image.ndim - 2))
    spread = partial(cv2.GaussianBlur, ksize=(_FILL_SIDE + 1, _FILL_SIDE + 1), sigmaX=_FILL_SIDE / CELLS / 2)
    fill = spread(thumbnail * known[channels]) / spread(known)[channels]
    covers = [_cover(side, cell) for side, cell in zip(image.shape[:2], corner, strict=True)]
    rows, columns = (np.flatnonzero(cover) for cover in covers)
    if not (len(rows) and len(columns)):
        return image
    # Only the window is worked on, since the image may be a large photograph.
    places = [
        ((index + 0.5) * _FILL_SIDE / side - 0.5).astype(np.float32)
        for index, side in zip((columns, rows), image.shape[1::-1], strict=True)
    ]
    paint = cv2.remap(fill, *np.meshgrid(*places), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    window, hidden = np.ix_(rows, columns), image.copy()
    mixed = image[window] + np.outer(covers[0][rows], covers[1][columns])[channels] * (paint - image[window])
    hidden[window] = np.rint(mixed) if image.dtype == np.uint8 else mixed
    return hidden

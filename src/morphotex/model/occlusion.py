"""Which parts of an image a classifier's answer rests on, found by hiding each in turn."""

from dataclasses import replace
from functools import partial
from itertools import product

import cv2
import numpy as np

from morphotex.errors import ImageError
from morphotex.executors.local import batches
from morphotex.extraction.pipeline import describe
from morphotex.extraction.prepared import PreparedImage
from morphotex.filters.geometry import resized
from morphotex.model.calibration import log_odds
from morphotex.model.model import Model
from morphotex.model.predictors.features import Observed

#: Cells along a side. Every window of 2 x 2 of them is hidden, those that overhang the edge too.
CELLS = 8
_FILL_SIDE = 48
_BATCH = 8


def evidence_map(model: Model, prepared: PreparedImage, label: str, rest: Observed) -> np.ndarray:
    """Return, for each cell, how far the log odds of ``label`` fall when it is hidden. The mask stays.

    ``rest`` is what else the answer is for: the other images of a case, and the values of any columns.
    """

    def observe(image: np.ndarray) -> Observed:
        outputs = [describe(d, replace(prepared, image=image)) for d in model.pipeline.descriptors.values()]
        return rest._replace(images=[outputs, *rest.images])

    thumbnail = resized(prepared.image, _FILL_SIDE, _FILL_SIDE).astype(np.float32)
    observed = [observe(prepared.image)]
    for corner in product(range(-1, CELLS), repeat=2):
        try:
            observed.append(observe(_hidden(prepared.image, thumbnail, corner)))
        except ImageError:  # With nothing to compare, the window counts as making no difference.
            observed.append(observed[0])
    answers = [answer for batch in batches(observed, _BATCH) for answer in model.predictor.predict(batch)]
    probabilities = np.array([list(answer.probabilities.values()) for answer in answers])
    odds = log_odds(probabilities, list(answers[0].probabilities).index(label))
    falls = (odds[0] - odds[1:]).reshape(CELLS + 1, CELLS + 1)
    return (falls[:-1, :-1] + falls[1:, :-1] + falls[:-1, 1:] + falls[1:, 1:]) / 4


def _cover(side: int, first_cell: int) -> np.ndarray:
    """Return how far a window hides each row or column. Hard edges would be seen as structure."""
    place = (np.arange(side, dtype=np.float32) + 0.5) * CELLS / side - (first_cell + 1)
    return np.clip(2.5 - 2 * np.abs(place), 0, 1)


def _hidden(image: np.ndarray, thumbnail: np.ndarray, corner: tuple[int, ...]) -> np.ndarray:
    """Paint over a window with the colours round it; a grey or black patch would be evidence in itself."""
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

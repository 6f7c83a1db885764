"""Draw boxes on an image, for reports, predictions and the service."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from morphotex.pixels import as_image, to_bytes, to_rgb

#: Orange and sky blue stay apart for colour-blind readers.
FOUND_COLOUR, TRUE_COLOUR = (230, 159, 0), (86, 180, 233)


def draw_boxes(
    image: ArrayLike, boxes: ArrayLike, scores: ArrayLike | None = None, truth: ArrayLike | None = None
) -> np.ndarray:
    """Return an RGB copy of ``image`` with ``boxes`` and their scores in orange, and ``truth`` in blue."""
    canvas = to_rgb(to_bytes(as_image(image))).copy()
    width = max(1, round(max(canvas.shape) / 320))
    found = _pixels(boxes)
    for colour, frames in ((TRUE_COLOUR, _pixels([] if truth is None else truth)), (FOUND_COLOUR, found)):
        for top, left, bottom, right in frames:
            cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), colour, width)
    if scores is not None:
        for (top, left, _, _), score in zip(found, np.ravel(scores), strict=True):
            _caption(canvas, f"{score:.2f}", top, left, 0.35 * width)
    return canvas


def _pixels(boxes: ArrayLike) -> list[list[int]]:
    return np.rint(np.reshape(boxes, (-1, 4))).astype(int).tolist()


def _caption(canvas: np.ndarray, text: str, top: int, left: int, size: float) -> None:
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    bottom = max(top, height + descent)
    cv2.rectangle(canvas, (left, bottom - height - descent), (left + width, bottom), FOUND_COLOUR, cv2.FILLED)
    cv2.putText(
        canvas, text, (left, bottom - descent), cv2.FONT_HERSHEY_SIMPLEX, size, (0, 0, 0), 1, cv2.LINE_AA
    )

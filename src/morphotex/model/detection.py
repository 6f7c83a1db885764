"""The head of a model that finds objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from morphotex.detection.base import Detections, Detector
from morphotex.model.head import Head
from morphotex.model.imaging import Imaging
from morphotex.model.prediction import Prediction
from morphotex.model.scene import Scene
from morphotex.model.source import Source
from morphotex.pixels import Region

EDGES = ("top", "left", "bottom", "right")
#: What is predicted for an image in which no box reaches the threshold.
NOTHING = "none"


class DetectorHead(Head):
    """A fitted detector, and the ``name`` of what it finds."""

    def __init__(self, detector: Detector, name: str) -> None:
        self.detector = detector
        self.name = name

    def candidates(self, scene: Scene) -> Detections:
        """Return the detector's candidates in the pixels of the scene's file."""
        boxes, scores = self.detector.candidates(scene.image)
        # Few distinct scores also keep the resampling of curves cheap.
        return scene.boxes_in_source(boxes).round(1), scores.round(3)

    def observe(self, imaging: Imaging, source: Source) -> Detections:
        return self.candidates(imaging.prepared(source))

    def answer(self, observed: Sequence[Detections]) -> list[Prediction]:
        return [self._prediction(*detections) for detections in observed]

    def _prediction(self, boxes: np.ndarray, scores: np.ndarray) -> Prediction:
        rows = np.column_stack([boxes, scores]).tolist()
        listed = [dict(zip((*EDGES, "score"), row, strict=True)) for row in rows]
        found = [box for box in listed if box["score"] >= self.detector.threshold]
        details: dict[str, Any] = {"count": len(found), "boxes": found}
        if listed and not found:
            details["best_guess"] = listed[0]
        return Prediction(predicted=self.name if found else NOTHING, details=details)

    def found(self, prediction: Prediction, shape: tuple[int, int]) -> np.ndarray:
        """Fill the best box, however weak: a classifier must also see the images with no clear object."""
        mask = np.zeros(shape, np.uint8)
        if best := next(iter(prediction.details["boxes"]), prediction.details.get("best_guess")):
            top, left, bottom, right = (round(best[edge]) for edge in EDGES)
            mask[top:bottom, left:right] = Region.OBJECT
        return mask

    def summary(self) -> dict[str, float]:
        return self.detector.summary()

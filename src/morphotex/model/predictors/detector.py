"""A detector, whose boxes are given in the pixels of the file."""

from typing import Any, Self

import numpy as np

from morphotex.data.dataset import Dataset
from morphotex.data.targets import Target
from morphotex.detection.base import Detections
from morphotex.detection.boxes import as_boxes, clipped, sides
from morphotex.detection.drawing import draw_boxes
from morphotex.errors import abridge
from morphotex.extraction.extractor import Extractor
from morphotex.extraction.lazy_images import FilteredImages, LazyImages, filtered_pixels
from morphotex.extraction.open_image import OpenImage
from morphotex.extraction.prepared import PreparedImage
from morphotex.image import LabelMap
from morphotex.model.prediction import Prediction
from morphotex.model.predictors.base import Predictor
from morphotex.pixels import Region

_EDGES = ("top", "left", "bottom", "right")
_PLACE = "x {left:.0f}-{right:.0f} y {top:.0f}-{bottom:.0f} ({score:.2f})"
#: What is predicted for an image in which no box reaches the threshold.
NOTHING = "none"


class BoxPredictor(Predictor):
    """Holds the fitted ``detector_``, and the ``name_`` of what it finds."""

    locates = True

    def prepare(self, extractor: Extractor, dataset: Dataset) -> None:
        frames(LazyImages.of(extractor, dataset, self.recipe))

    def fit(self, inputs: LazyImages, target: Target, groups: np.ndarray) -> Self:
        (detector,) = self.catalog.build_chain(self.recipe, "detector")
        framed, samples = frames(inputs), (inputs.dataset.samples[row] for row in inputs.rows)
        ignored = [
            frame.boxes_from_source(as_boxes(s.ignored)) for frame, s in zip(framed, samples, strict=True)
        ]
        extra = {"ignored": ignored} if any(map(len, ignored)) else {}
        self.detector_ = detector.fit(FilteredImages(inputs), list(map(_visible, framed, target.y)), **extra)
        names = {name for boxes in target.y for name, _ in boxes}
        self.name_ = names.pop() if len(names) == 1 else "object"
        return self

    def candidates(self, prepared: PreparedImage) -> Detections:
        """Return the detector's candidates in the pixels of the file."""
        boxes, scores = self.detector_.candidates(prepared.image)
        # Few distinct scores also keep the resampling of curves cheap.
        return prepared.boxes_in_source(boxes).round(1), scores.round(3)

    def observe(self, image: OpenImage) -> Prediction:
        rows = np.column_stack(self.candidates(image.filtered())).tolist()
        listed = [dict(zip((*_EDGES, "score"), row, strict=True)) for row in rows]
        found = [box for box in listed if box["score"] >= self.detector_.threshold]
        details: dict[str, Any] = {"count": len(found), "boxes": found}
        if listed and not found:
            details["best_guess"] = listed[0]
        remark = abridge(map(_PLACE.format_map, found))
        return Prediction(predicted=self.name_ if found else NOTHING, details=details, remark=remark)

    def locate(self, image: OpenImage) -> LabelMap:
        """Fill the best box, however weak: a classifier must also see the images with no clear object."""
        mask = np.zeros(image.pixels.shape[:2], np.uint8)
        for box in self.candidates(image.filtered())[0][:1].tolist():
            top, left, bottom, right = map(round, box)
            mask[top:bottom, left:right] = Region.OBJECT
        return LabelMap.of_regions(mask)

    def draw(self, image: np.ndarray, prediction: Prediction) -> np.ndarray:
        if not (boxes := prediction.details.get("boxes")):
            return image
        return draw_boxes(
            image, [[box[edge] for edge in _EDGES] for box in boxes], [b["score"] for b in boxes]
        )

    def summary(self) -> dict[str, float]:
        return self.detector_.summary()


def frames(images: LazyImages) -> list[PreparedImage]:
    """Return where each filtered image lies in its file, with blanks for pixels. This caches the pixels."""
    pixels = [filtered_pixels] if images.recipe.chain("preprocess") else []
    measured = images.measured("Preparing images", _geometry, *pixels).tolist()
    return [
        PreparedImage(
            np.broadcast_to(0, (int(height), int(width))), None, tuple(frame), (int(down), int(across))
        )
        for height, width, down, across, *frame in measured
    ]


def _geometry(image: OpenImage) -> list[float]:
    prepared = image.filtered()
    return [*prepared.image.shape[:2], *prepared.source_shape, *prepared.frame]


def _visible(frame: PreparedImage, named_boxes: Any) -> np.ndarray:
    """Return a sample's boxes in its filtered image, less those that were mostly cropped away."""
    boxes = frame.boxes_from_source(as_boxes([box for _, box in named_boxes]))
    inside = clipped(boxes, frame.image.shape)
    return inside[2 * sides(inside).prod(axis=1) >= sides(boxes).prod(axis=1)]

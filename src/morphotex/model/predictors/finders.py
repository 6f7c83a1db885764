"""The first half of the chain: find an image's objects with a segmenter, or with detectors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from morphotex.data.sample import Sample
from morphotex.data.targets import Boxes
from morphotex.detection.base import Detections
from morphotex.detection.boxes import as_boxes, sides
from morphotex.detection.objects import Objects
from morphotex.detection.scoring import hits
from morphotex.detection.windows import MOST_BOXES
from morphotex.errors import ImageError
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.objects import UNMARKED, Examples, described, examples, in_source, marks_of
from morphotex.extraction.open_image import OpenImage
from morphotex.io.instances import read_instances
from morphotex.model.predictors.detector import BoxPredictor
from morphotex.model.predictors.reference_masks import by_content
from morphotex.pixels import foreground
from morphotex.segmentation.base import Segmentation
from morphotex.segmentation.matching import f1, match
from morphotex.segmentation.morphology import components
from morphotex.segmentation.trained import TrainedSegmenter

#: A segmenter learns from at most the first many fields, and the second many tell nuclei from whole cells.
_LEARNED_FIELDS, _PROBED_FIELDS = 1000, 4
#: Classes whose usual boxes differ by no more than this factor share a detector.
_ALIKE = 1.5
_MOST_LOWERED = 0.15
_TOO_MANY = (
    f"Do not rely on this count. A detector gives at most {MOST_BOXES:,} boxes; cut the image into tiles."
)


class Fields(Sequence[tuple[np.ndarray, np.ndarray]]):
    """Filtered images with their true label images, read on demand."""

    def __init__(self, images: LazyImages) -> None:
        self._images = images

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, position: Any) -> Any:
        image = self._images.open(self._images.rows[position])
        return image.filtered().image, _true_labels(image)


class SegmenterFinder:
    """Outlines the objects.

    Attributes
    ----------
    trained_ : TrainedSegmenter or None
        ``None`` when the recipe's segmenter learns nothing.
    whole_cells_ : bool
        Whether the masks outline whole cells, of which that segmenter would number the nuclei.
    """

    def fit(self, images: LazyImages) -> Self:
        segmenter, images = images.pipeline.segmenter, by_content(images)
        self.trained_, self.whole_cells_ = None, False
        if isinstance(segmenter, TrainedSegmenter):
            self.trained_ = segmenter.fit_instances(Fields(images[:_LEARNED_FIELDS]))
        elif images.dataset.has_masks and getattr(segmenter, "finds_nuclei", False):
            probed = [(image.segmentation(), _true_labels(image)) for image in images[:_PROBED_FIELDS]]
            nuclei, cells = (
                f1(match(_numbered(found, whole), labels).tally() for found, labels in probed)
                for whole in (False, True)
            )
            self.whole_cells_ = cells > nuclei
        return self

    def examples(self, images: LazyImages) -> Examples:
        """Describe the true outlines or, where there are none, those that it finds."""
        return examples(images)

    def find(self, image: OpenImage) -> Objects:
        found = self.trained_.find(image.filtered().image) if self.trained_ else image.segmentation()
        return in_source(image.filtered(), _numbered(found, self.whole_cells_), found.doubt)


class DetectorFinder:
    """Proposes boxes, with one of its ``detectors_`` for the classes of each size.

    The classifier learns to reject their false alarms, so each of the ``thresholds_`` is lowered until the
    training images give as many false alarms as they have objects.
    """

    def fit(self, images: LazyImages) -> Self:
        samples = [images.dataset.samples[row] for row in images.rows]
        self.detectors_, self.thresholds_, candidates = [], [], []
        for names in _by_size(samples):
            own = [replace(s, boxes=tuple(named for named in s.boxes if named[0] in names)) for s in samples]
            detector = BoxPredictor(images.recipe, images.extractor.catalog)
            self.detectors_.append(detector.fit(images, Boxes.of(own), images.dataset.groups[images.rows]))
            candidates.append([_candidates(detector, image) for image in images])
            self.thresholds_.append(_lowered(detector.detector_.threshold, candidates[-1], own))
        self._proposed = [self._above_thresholds(each) for each in zip(*candidates, strict=True)]
        return self

    def examples(self, images: LazyImages) -> Examples:
        """Describe the boxes that it proposes in the ``images`` that it was fitted on."""
        examined = (
            (row, objects, described(image, objects))
            for row, image, objects in zip(images.rows, images, self._proposed, strict=True)
        )
        return Examples.gathered(images.dataset, examined, UNMARKED)

    def find(self, image: OpenImage) -> Objects:
        return self._above_thresholds(detector.candidates(image.filtered()) for detector in self.detectors_)

    def _above_thresholds(self, candidates: Iterable[Detections]) -> Objects:
        boxes, margins = [], []
        for (own, scores), detector, least in zip(candidates, self.detectors_, self.thresholds_, strict=True):
            boxes.append(own[scores >= least])
            margins.append(scores[scores >= least] - detector.detector_.threshold)
        doubt = _TOO_MANY if max(map(len, boxes)) >= MOST_BOXES else None
        return Objects(np.vstack(boxes), doubt=doubt, margins=np.concatenate(margins))


def _candidates(detector: BoxPredictor, image: OpenImage) -> Detections:
    prepared = image.filtered()
    try:
        return detector.candidates(prepared)
    except ImageError:  # A training image that it cannot scan gives no examples.
        return as_boxes([]), np.empty(0)


def _lowered(threshold: float, candidates: Sequence[Detections], samples: Sequence[Sample]) -> float:
    truths = [marks_of(sample).boxes for sample in samples]
    alarms = [scores[~hits(boxes, truth)] for (boxes, scores), truth in zip(candidates, truths, strict=True)]
    beyond = np.sort(np.concatenate(alarms))[::-1][sum(map(len, truths)) :]
    return float(np.clip(beyond.max(initial=0), threshold - _MOST_LOWERED, threshold))


def _true_labels(image: OpenImage) -> np.ndarray:
    return image.filtered().mask_from_source(read_instances(image.ref, image.pipeline.decoding))


def _numbered(found: Segmentation, whole_cells: bool) -> np.ndarray:
    return components(foreground(found.mask))[0] if whole_cells else found.instances


def _by_size(samples: Iterable[Sample]) -> list[set[str]]:
    """Group the classes by the size of their boxes, the largest first.

    One detector for all would spread its trees over every size, and one for each would fail on rare classes.
    """
    boxes = defaultdict(list)
    for name, box in (named for sample in samples for named in sample.boxes):
        boxes[name].append(box)
    size = {name: np.median(sides(as_boxes(own)).prod(axis=1)) ** 0.5 for name, own in boxes.items()}
    groups: list[set[str]] = []
    for name in sorted(size, key=lambda name: (-size[name], name)):
        if not groups or max(map(size.__getitem__, groups[-1])) > _ALIKE * size[name]:
            groups.append(set())
        groups[-1].add(name)
    return groups

"""The first half of the chain: find an image's objects with a segmenter, or with detectors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from morphotex.data.sample import Sample
from morphotex.data.targets import Boxes
from morphotex.detection.boxes import as_boxes, overlaps, sides
from morphotex.detection.objects import Objects
from morphotex.detection.scoring import HIT_OVERLAP
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.objects import in_source
from morphotex.extraction.pipeline import OpenImage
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

    def find(self, image: OpenImage) -> Objects:
        found = self.trained_.find(image.filtered().image) if self.trained_ else image.segmentation()
        return in_source(image.filtered(), _numbered(found, self.whole_cells_), found.doubt)


class DetectorFinder:
    """Boxes the objects, with one of its ``detectors_`` for the classes of each size."""

    def fit(self, images: LazyImages) -> Self:
        samples, self.detectors_ = [images.dataset.samples[row] for row in images.rows], []
        for names in _by_size(samples):
            own = [replace(s, boxes=tuple(named for named in s.boxes if named[0] in names)) for s in samples]
            detector = BoxPredictor(images.recipe, images.extractor.catalog)
            self.detectors_.append(detector.fit(images, Boxes.of(own), images.dataset.groups[images.rows]))
        return self

    def find(self, image: OpenImage) -> Objects:
        boxes = as_boxes([])
        for detector in self.detectors_:
            own, scores = detector.candidates(image.filtered())
            own = own[scores >= detector.detector_.threshold]
            boxes = np.vstack([boxes, own[overlaps(own, boxes).max(axis=1, initial=0) < HIT_OVERLAP]])
        return Objects(boxes)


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

"""k-means, with its drafts corrected by what reference masks teach."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from morphotex.filters.geometry import resized_mask
from morphotex.pixels import Region, foreground
from morphotex.segmentation.clusters import SPECK, KMeansSegmenter, Side
from morphotex.segmentation.context import ABSOLUTE, pixel_features
from morphotex.segmentation.morphology import components, keep_objects, side_of
from morphotex.segmentation.reference import innermost, suited_settings, survey
from morphotex.segmentation.trained import TrainedSegmenter

#: A network is a list of (weights, biases), with a rectifier between layers.
Network = list[tuple[np.ndarray, np.ndarray]]

_PIXELS = 120_000
_NEAR_OUTLINES = 0.35
_MOST_ZOOM = 4
_SPECK_PIXELS = 40
_CHUNK = 2**13


@dataclass(kw_only=True, eq=False, repr=False)
class RefinedKMeans(KMeansSegmenter, TrainedSegmenter):
    """Two small neural networks decide each pixel from its colour, its surroundings and the k-means draft.

    One of them sees only features that are relative to the image, which keeps the pair from learning a few
    training images by heart. The other parameters are `KMeansSegmenter`'s, and set the draft.

    Parameters
    ----------
    side : int, optional
        The networks see every image at this size. By default it suits the reference masks' objects.
    """

    side: Side | None = None

    @property
    def finds_nuclei(self) -> bool:  # type: ignore[override]
        """Once trained, it finds nuclei only if its masks showed some."""
        return not hasattr(self, "regions_") or Region.NUCLEUS in self.regions_

    def examples(self, image: np.ndarray, mask: np.ndarray, images: int) -> np.ndarray:
        """Return some pixels' features, then their region. Those near an outline are drawn more often."""
        features, draft = self._features(image)
        truth = resized_mask(mask, *draft.shape)
        either = innermost(truth) + np.uint8(2) * innermost(draft)
        near = np.flatnonzero(cv2.morphologyEx(either, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)))
        random, count = np.random.default_rng(self.random_state), min(_PIXELS // images, mask.size // 2) + 32
        known = truth.ravel() != Region.IGNORE
        near, count = near[known[near]], count if known.any() else 0
        chosen = np.flatnonzero(known)[random.integers(max(known.sum(), 1), size=count)]
        if len(near):
            chosen = np.where(random.random(count) < _NEAR_OUTLINES, random.choice(near, count), chosen)
        return np.column_stack([features[:, chosen].T, truth.ravel()[chosen]])

    def learn(self, examples: np.ndarray) -> Self:
        """Train the networks."""
        features = examples[:, :-1]
        self.regions_, classes = np.unique(examples[:, -1].astype(np.uint8), return_inverse=True)
        self.mean_, self.scale_ = features.mean(axis=0), features.std(axis=0) + np.float32(0.01)
        features, random = (features - self.mean_) / self.scale_, np.random.RandomState(self.random_state)
        skips = (0, ABSOLUTE) if len(self.regions_) > 1 else ()
        self.networks_ = [_trained(features[:, skipped:], classes, random) for skipped in skips]
        return self

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask with the regions of the training masks."""
        self._require_fitted()
        features, draft = self._features(image)
        scores = np.zeros((draft.size, len(self.regions_)), np.float32)
        for start in range(0, draft.size, _CHUNK):
            rows = (features[:, start : start + _CHUNK].T - self.mean_) / self.scale_
            scores[start : start + _CHUNK] = sum(_scores(network, rows) for network in self.networks_)
        smooth = cv2.GaussianBlur(scores.reshape(*draft.shape, -1), (0, 0), 0.8)
        mask = _likeliest(self.regions_, smooth, image.shape[:2])
        return _without_specks(mask, _SPECK_PIXELS * mask.size / draft.size)

    def _fit(self, pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        self.side_ = suited_settings(np.array([survey(*pair) for pair in pairs]))["side"]
        return super()._fit(pairs)

    def _features(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        zoom = min((self.side or self.side_) / side_of(image), _MOST_ZOOM)
        size = [max(1, round(length * zoom)) for length in image.shape[1::-1]]
        seen = cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
        draft = resized_mask(self.regions(self.layers(image)), *seen.shape[:2])
        return pixel_features(seen, draft, zoom), draft


def _likeliest(regions: np.ndarray, scores: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the best region of each pixel. The scores are enlarged one at a time, to hold less."""
    planes = cv2.split(scores)
    best, mask = cv2.resize(planes[0], shape[::-1]), np.full(shape, regions[0])
    for region, plane in zip(regions[1:], planes[1:], strict=True):
        enlarged = cv2.resize(plane, shape[::-1])
        mask[enlarged > best] = region
        np.maximum(best, enlarged, out=best)
        del enlarged
    return mask


def _without_specks(mask: np.ndarray, most_area: float) -> np.ndarray:
    """Drop the specks and fill the pinholes of each region: small things, tiny beside its largest one."""
    cleaned = np.where(mask == Region.DEBRIS, mask, 0)
    for region, found in ((Region.CYTOPLASM, foreground(mask)), (Region.NUCLEUS, mask == Region.NUCLEUS)):
        area = min(most_area, SPECK * components(found)[1][:, cv2.CC_STAT_AREA].max(initial=0))
        cleaned[~keep_objects(~keep_objects(found, min_area=area), min_area=area)] = region
    return cleaned


def _trained(features: np.ndarray, classes: np.ndarray, random: np.random.RandomState) -> Network:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier((48, 24), alpha=0.05, learning_rate_init=0.003, random_state=random)
    network.set_params(batch_size=min(256, len(classes) // 100 + 1))
    every_class, states = np.unique(classes), []
    for _ in range(7):
        for part in np.array_split(random.permutation(len(classes)), 3):
            network.partial_fit(features[part], classes[part], classes=every_class)
            states.append([array.copy() for array in (*network.coefs_, *network.intercepts_)])
    # The mean of the last states lies nearer the optimum than any one of them (Polyak and Juditsky 1992).
    mean = [np.mean(arrays, axis=0) for arrays in zip(*states[-8:], strict=True)]
    return list(zip(mean[: len(network.coefs_)], mean[len(network.coefs_) :], strict=True))


def _scores(network: Network, rows: np.ndarray) -> np.ndarray:
    values = rows[:, -len(network[0][0]) :]
    for weights, biases in network[:-1]:
        values = np.maximum(values @ weights + biases, 0)
    values = values @ network[-1][0] + network[-1][1]
    return values if values.shape[1] > 1 else np.hstack([-values, values]) / 2

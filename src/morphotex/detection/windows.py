"""The sliding-window detector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.linear_model import ridge_regression
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from morphotex.detection.base import Detections, Detector
from morphotex.detection.boosting import Trees, boost, vote_shares
from morphotex.detection.boxes import as_boxes, clipped, corrected, suppress
from morphotex.detection.channels import Family
from morphotex.detection.examples import Marked, ObjectWindows, background, mirrored, object_windows
from morphotex.detection.pyramid import LEAST_SIDE, Lattice, Level, Pyramid, lattices, window_shapes
from morphotex.errors import ImageError, InputError
from morphotex.parameters import Count, Seed, Share, check_parameters
from morphotex.pixels import as_image

_FLIPS: dict[str, list[tuple[int, ...]]] = {
    "none": [()],
    "horizontal": [(), (1,)],
    "both": [(), (1,), (0,), (0, 1)],
}
#: How many object windows, and how many background windows a pass, training aims for.
_OBJECTS, _BACKGROUNDS = 2000, 2500
#: The most images that one pass searches for background.
_MOST_SEARCHED = 250
#: The features that each tree chooses from, and those that place a box's edges.
_TREE_FEATURES, _EDGE_FEATURES = 256, 1024
#: The least share of the vote that makes a window a candidate, and that makes a false alarm worth learning.
_CANDIDATE, _HARD = 0.4, 0.45
#: The most windows of one scale that go on to suppression, and the most boxes of one image.
_MOST_CANDIDATES, MOST_BOXES = 10_000, 2000
#: The windows whose features are gathered together.
_AT_ONCE = 500


@dataclass(eq=False, repr=False)
class WindowDetector(Detector):
    """Boosted trees on the windows of a multi-scale scan, after Viola and Jones (2001).

    The windows take their sizes and shapes from the training boxes. Training starts from random background
    and then adds its own false alarms. A linear model moves each reported window onto its object's edges.

    Parameters
    ----------
    features : sequence of {"hog", "lbp", "haar", "colour"}
        The families of window features.
    rounds, depth : int
        The number of trees, and their depth; 1 gives stumps.
    mining_passes : int
        How many times the training images are searched for false alarms.
    flips : {"none", "horizontal", "both"}
        The mirror images of objects that training adds.
    scale_step : float
        The ratio of one window size to the next.
    overlap : float
        Of two boxes whose IoU is above this, the weaker is suppressed.
    threshold : float
        The least score of a box that `detect` reports. A score is the share of the trees' vote, raised a
        little for each neighbouring window that agrees; it is not a probability.
    """

    features: Annotated[Sequence[Family], Field(min_length=1)] = ("hog", "haar", "colour")
    rounds: Annotated[Count, Field(le=5000)] = 200
    depth: Annotated[Count, Field(le=5)] = 2
    mining_passes: Annotated[int, Field(ge=0, le=10)] = 2
    flips: Literal["none", "horizontal", "both"] = "horizontal"
    scale_step: Annotated[float, Field(ge=1.05, le=2)] = 1.25
    overlap: Annotated[float, Field(ge=0, le=0.9)] = 0.3
    threshold: Annotated[Share, Field(ge=_CANDIDATE)] = 0.6
    random_state: Seed = 0

    def fit(
        self,
        images: Sequence[ArrayLike],
        boxes: Sequence[ArrayLike],
        ignored: Sequence[ArrayLike] | None = None,
    ) -> Self:
        check_parameters(self)
        truths = [as_boxes(each) for each in boxes]
        if len(images) != len(truths):
            raise InputError(
                f"There are {len(images)} images but {len(truths)} lists of boxes; give one each."
            )
        if not any(map(len, truths)):
            raise InputError("No training image has a box. A detector needs examples of what to find.")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        self.shapes_ = window_shapes(np.vstack(truths), self.scale_step)
        on_objects = self._object_windows(images, truths, rng)
        self._fit_edges(on_objects, rng)
        rows = [on_objects.features[on_objects.close]]
        parts = [as_boxes(each) for each in ([()] * len(truths) if ignored is None else ignored)]
        marked = [Marked(*pair) for pair in zip(truths, parts, strict=True)]
        for search in range(self.mining_passes + 1):
            rows += self._background_windows(images, marked, rng, hard=search > 0)
            # Small early ensembles are quicker, and make more false alarms to learn from.
            self._fit_trees(rows, max(1, self.rounds >> min(self.mining_passes - search, 2)), rng)
        return self

    def candidates(self, image: ArrayLike) -> Detections:
        check_is_fitted(self)
        pixels = as_image(image)
        pyramid = Pyramid(pixels, self.features)
        found = [self._of_scale(pyramid, lattice) for lattice in lattices(pixels.shape, self.shapes_)]
        if not found:
            height, width = self.shapes_[self.shapes_.prod(axis=1).argmin()]
            raise ImageError(
                f"The image is {pixels.shape[1]} x {pixels.shape[0]} pixels, but the smallest objects that "
                f"this detector finds are {width:.0f} x {height:.0f}. Give images at the scale of training."
            )
        boxes, scores = map(np.concatenate, zip(*found, strict=True))
        return suppress(clipped(boxes, pixels.shape), scores, self.overlap, MOST_BOXES)

    def summary(self) -> dict[str, float]:
        return {"trees": len(self.votes_), "window_shapes": len(self.shapes_)}

    def _of_scale(self, pyramid: Pyramid, lattice: Lattice) -> Detections:
        found = []
        for first, band in pyramid.bands(lattice):
            shares = self._shares(band)
            windows = _best(shares, _CANDIDATE, _MOST_CANDIDATES)
            shifts = [
                band.features(some, self.edge_features_) @ self.edge_weights_ + self.edge_offsets_
                for some in np.split(windows, range(_AT_ONCE, len(windows), _AT_ONCE))
            ]
            found.append((corrected(lattice.boxes(first + windows), np.vstack(shifts)), shares[windows]))
        boxes, scores = map(np.concatenate, zip(*found, strict=True))
        best = _best(scores, _CANDIDATE, _MOST_CANDIDATES)
        return boxes[best], scores[best]

    def _scan(self, image: np.ndarray) -> Iterator[tuple[Lattice, Level]]:
        pyramid = Pyramid(image, self.features)
        return ((lattice, pyramid.level(lattice)) for lattice in lattices(image.shape, self.shapes_))

    def _shares(self, level: Level) -> np.ndarray:
        trees = Trees(self.split_features_, self.split_thresholds_, self.votes_)
        return vote_shares(trees, level.values, level.starts, level.offsets)

    def _object_windows(
        self, images: Sequence[ArrayLike], truths: list[np.ndarray], rng: np.random.Generator
    ) -> ObjectWindows:
        flips = _FLIPS[self.flips]
        wanted = _OBJECTS / (len(flips) * sum(map(len, truths)))
        found = []
        for number, truth in enumerate(truths):
            kept = truth[rng.random(len(truth)) < wanted]
            if len(kept):
                image = as_image(images[number])
                grids = lattices(image.shape, self.shapes_)
                for axes in flips:
                    view, boxes = mirrored(image, kept, axes)
                    found += object_windows(
                        Pyramid(view, self.features), grids, boxes, int(np.ceil(wanted)), rng
                    )
        if not found:
            raise InputError(
                f"No box lies inside its image and is about {LEAST_SIDE} pixels a side or more. Give boxes "
                "as (top, left, bottom, right) in pixels; if the objects are that small, enlarge the images."
            )
        return ObjectWindows(*map(np.concatenate, zip(*found, strict=True)))

    def _background_windows(
        self, images: Sequence[ArrayLike], marked: list[Marked], rng: np.random.Generator, *, hard: bool
    ) -> list[np.ndarray]:
        """Return the features of random background windows or, if ``hard``, of the worst false alarms."""
        searched = np.sort(rng.permutation(len(marked))[:_MOST_SEARCHED])
        quota = _BACKGROUNDS // len(searched)
        found = []
        for number in searched:
            image = as_image(images[number])
            found += (self._false_alarms if hard else self._random_background)(
                image, marked[number], quota, rng
            )
        return found

    def _random_background(
        self, image: np.ndarray, marked: Marked, quota: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        pyramid, grids = Pyramid(image, self.features), lattices(image.shape, self.shapes_)
        drawn = [grids[number] for number in rng.permutation(len(grids))[: max(3, quota // 20)]]
        found = []
        for lattice in drawn:
            tried = rng.choice(len(lattice), min(len(lattice), 4 * quota), replace=False)
            found.append(
                pyramid.level(lattice).features(background(lattice, tried, marked)[: quota // len(drawn)])
            )
        return found

    def _false_alarms(
        self, image: np.ndarray, marked: Marked, quota: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        rows, scores = [], []
        for lattice, level in self._scan(image):
            shares = self._shares(level)
            # A few from each scale, since the best alarms of one scale are mostly one spot.
            alarms = background(lattice, _best(shares, _HARD, _MOST_CANDIDATES), marked)[: quota // 4]
            rows.append(level.features(alarms))
            scores.append(shares[alarms])
        return [np.vstack(rows)[_best(np.concatenate(scores), _HARD, quota)]] if rows else []

    def _fit_trees(self, rows: list[np.ndarray], rounds: int, rng: np.random.Generator) -> None:
        """Boost on ``rows``, whose first matrix holds the objects."""
        X = np.vstack(rows)
        if len(X) == len(rows[0]):
            raise InputError(
                "The objects fill their images, so there is no background to learn from. "
                "Use whole images, or add some that show no object."
            )
        y = np.arange(len(X)) < len(rows[0])
        trees = boost(X, y, rounds=rounds, depth=self.depth, most_features=_TREE_FEATURES, rng=rng)
        if not len(trees.votes):
            raise InputError("Nothing tells the boxes from their background. Check that they fit the images.")
        self.split_features_, self.split_thresholds_, self.votes_ = trees

    def _fit_edges(self, on_objects: ObjectWindows, rng: np.random.Generator) -> None:
        self.edge_features_ = np.sort(rng.permutation(on_objects.features.shape[1])[:_EDGE_FEATURES])
        X = on_objects.features[:, self.edge_features_]
        mean, deviation = X.mean(axis=0), X.std(axis=0) + 1e-3
        centre = on_objects.shifts.mean(axis=0)
        weights = ridge_regression((X - mean) / deviation, on_objects.shifts - centre, alpha=len(X))
        self.edge_weights_ = (weights / deviation).T.astype(np.float32)
        self.edge_offsets_ = centre - mean @ self.edge_weights_


def _best(scores: np.ndarray, least: float, most: int) -> np.ndarray:
    """Return the places of the ``most`` highest scores that reach ``least``, best first."""
    passing = np.flatnonzero(scores >= least)
    return passing[np.argsort(-scores[passing], kind="stable")[:most]]

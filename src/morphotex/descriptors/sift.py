"""SIFT descriptors, at keypoints or on a grid, and the bag of words that makes them one vector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field
from sklearn.utils import check_random_state

from morphotex.columns import Columns, block
from morphotex.descriptors.base import LearnedDescriptor
from morphotex.descriptors.support import object_box, object_pixels
from morphotex.errors import InputError
from morphotex.filters.geometry import resized, resized_mask
from morphotex.filters.tone import smoothed
from morphotex.parameters import Count, Seed
from morphotex.pixels import require_size, to_bytes, to_grey

_NONE = np.empty((0, 128), np.uint8)
#: Larger images are shrunk to this many pixels, since both kinds need over 100 bytes for each.
_MOST_PIXELS = 2048**2
#: The most descriptors from which a vocabulary is learned.
_MOST_TRAINING = 20_000
#: A patch whose gradients have a smaller norm, in grey levels a pixel, is flat and gets zeros.
_FLAT = 1e-3


@dataclass(eq=False, repr=False)
class SIFTWords(LearnedDescriptor):
    """A bag of SIFT words: the share of an image's descriptors nearest to each word.

    The words are k-means centres of the training images' descriptors. An image with no keypoint gets zeros.

    Parameters
    ----------
    words : int
        The size of the vocabulary.
    keypoints : {"sparse", "dense"}
        Lowe's (2004) detector, or a grid, which suits small or smooth images.
    step, patch : int
        The spacing and the side of the grid's patches, in pixels; ``patch`` is a multiple of 4.
    most : int
        The most descriptors an image: the strongest keypoints are kept, or the grid is widened.

    Attributes
    ----------
    vocabulary_ : (words, 128) uint8
    empty_share_ : float
        The share of training images that had no keypoint.
    """

    learned_parameters = ("words", "random_state")

    words: Annotated[int, Field(ge=2, le=4096)] = 64
    keypoints: Literal["sparse", "dense"] = "sparse"
    step: Count = 8
    patch: Annotated[int, Field(ge=4, le=256, multiple_of=4)] = 16
    most: Count = 1000
    random_state: Seed = 0

    @property
    def reach(self) -> Literal["box", "image"]:  # type: ignore[override]
        """A keypoint's patch grows with its scale, without limit."""
        return "box" if self.keypoints == "dense" else "image"

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        grey = to_grey(image)
        if grey.size > _MOST_PIXELS:
            rows, columns = (math.ceil(side * (_MOST_PIXELS / grey.size) ** 0.5) for side in grey.shape)
            grey = resized(grey, rows, columns)
            mask = None if mask is None else resized_mask(mask, rows, columns)
        if self.keypoints == "sparse":
            return sparse_sift(grey, mask, self.most)
        area = grey.size if mask is None else grey[object_box(mask)].size
        step = max(self.step, math.ceil((area / self.most) ** 0.5))
        grid = dense_sift(grey, step, self.patch)
        found = grid.reshape(-1, 128) if mask is None else self._on_object(grid, mask, step)
        return found[:: math.ceil(len(found) / self.most)].copy()

    def _on_object(self, grid: np.ndarray, mask: np.ndarray, step: int) -> np.ndarray:
        """Return the patches centred on the object; if it lies between their centres, the nearest one."""
        inside, half = object_pixels(mask), self.patch // 2
        centred = inside[half::step, half::step][: grid.shape[0], : grid.shape[1]]
        if centred.any():
            return grid[centred]
        place = np.rint((np.argwhere(inside).mean(axis=0) - half) / step).astype(int)
        row, column = np.clip(place, 0, np.subtract(grid.shape[:2], 1))
        return grid[row, column][None]

    def learn(self, described: Sequence[np.ndarray], y: np.ndarray | None) -> Self:
        from sklearn.cluster import MiniBatchKMeans

        random = check_random_state(self.random_state)
        # Images contribute alike, so that a few busy ones do not own the vocabulary.
        quota = math.ceil(max(_MOST_TRAINING, 10 * self.words) / max(len(described), 1))
        pool = np.vstack([_NONE, *(found[random.permutation(len(found))[:quota]] for found in described)])
        if len(pool) < self.words:
            raise InputError(
                f"The training images give {len(pool)} SIFT descriptors, too few for {self.words} words. "
                "Lower descriptor.words, or use descriptor=dense_sift."
            )
        search = MiniBatchKMeans(
            self.words, max_iter=5, max_no_improvement=None, compute_labels=False, random_state=random
        )
        self.vocabulary_ = to_bytes(search.fit(pool.astype(np.float32)).cluster_centers_)
        self.empty_share_ = float(np.mean([len(found) == 0 for found in described]))
        return self

    def encode(self, described: Sequence[np.ndarray]) -> np.ndarray:
        # Sums of 128 products of bytes are exact in float32, so no BLAS can change the nearest word.
        words = self.vocabulary_.astype(np.float32)
        halves = 0.5 * np.square(words).sum(axis=1)
        nearest = ((halves - found.astype(np.float32) @ words.T).argmin(axis=1) for found in described)
        return np.array([np.bincount(each, minlength=len(words)) / max(len(each), 1) for each in nearest])

    def columns(self) -> Columns:
        name = "sift" if self.keypoints == "sparse" else "dense_sift"
        return block(name, "histogram", (f"word_{index}" for index in range(self.words)))


def sparse_sift(grey: np.ndarray, mask: np.ndarray | None = None, most: int = 1000) -> np.ndarray:
    """Return OpenCV's descriptors at the ``most`` strongest keypoints, as (keypoints, 128) ``uint8``."""
    inside = None if mask is None else object_pixels(mask).view(np.uint8)
    # OpenCV applies its limit before the mask, which could leave none.
    keypoints, found = cv2.SIFT_create(most if mask is None else 0).detectAndCompute(to_bytes(grey), inside)
    if not keypoints:
        return _NONE
    order = sorted(range(len(found)), key=lambda index: (-keypoints[index].response, keypoints[index].pt))
    return found[order[:most]].astype(np.uint8)


def dense_sift(grey: np.ndarray, step: int = 8, patch: int = 16) -> np.ndarray:
    """Return upright SIFT descriptors of square patches, as (grid rows, grid columns, 128) ``uint8``.

    The patch at (i, j) starts at pixel (i * step, j * step). Its 4 x 4 bins of 8 orientations take bilinear
    votes with a flat window, so that one filtering of the image serves every patch.
    """
    require_size(grey, patch, "dense SIFT")
    side = patch // 4
    values = smoothed(grey, side / 6)
    across = cv2.Sobel(values, cv2.CV_32F, 1, 0, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
    down = cv2.Sobel(values, cv2.CV_32F, 0, 1, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
    sizes, turns = cv2.magnitude(across, down), np.arctan2(down, across) * np.float32(4 / np.pi)

    corners = (np.arange(0, length - patch + 1, step) for length in grey.shape)
    rows, columns = ((corner[:, None] + side * np.arange(4) + side // 2).ravel() for corner in corners)
    tent = (1 - np.abs(np.arange(1 - side, side)) / side) / side
    votes = np.empty((len(rows), len(columns), 8), np.float32)
    for orientation in range(8):
        apart = np.abs(turns - (orientation if orientation <= 4 else orientation - 8))
        share = np.maximum(1 - np.minimum(apart, 8 - apart), 0)
        pooled = cv2.sepFilter2D(sizes * share, -1, tent, tent, borderType=cv2.BORDER_CONSTANT)
        votes[..., orientation] = pooled[rows][:, columns]

    grid = votes.reshape(len(rows) // 4, 4, -1, 32).swapaxes(1, 2).reshape(len(rows) // 4, -1, 128)
    return to_bytes(512 * _unit(np.minimum(_unit(grid), 0.2)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(norms > _FLAT, norms, np.float32(np.inf))

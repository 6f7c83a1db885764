"""What every filter shares."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from morphotex.errors import InputError
from morphotex.parameters import check_parameters
from morphotex.pixels import as_image


class _Filtered(list[np.ndarray]):
    """Images in the standard form. The type stops `as_image` from taking a very dark one for 0..1 floats."""


def each_image(images: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Bring a caller's images into the standard form, one at a time."""
    if isinstance(images, _Filtered):
        return iter(images)
    shape: tuple[int, ...] = images.shape if isinstance(images, np.ndarray) else ()
    # The rows of a lone colour image would each pass for a narrow grey image.
    if len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4 < min(shape[:2])):
        raise InputError(f"An array of shape {shape} is one image, but a list is needed. Give [image].")
    return map(as_image, images)


class Filter(TransformerMixin, BaseEstimator):
    """A per-image stage from image to image, and a scikit-learn transformer on a list of images.

    A subclass writes `apply`. One that moves pixels sets ``geometric`` and writes `apply_to_mask` and
    `source_frame`, so that masks and boxes can follow the image.
    """

    geometric: ClassVar[bool] = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Filter one image in the standard form of `morphotex.pixels`, leaving the input as it is."""
        raise NotImplementedError

    def apply_to_mask(self, mask: np.ndarray) -> np.ndarray:
        """Move a mask as `apply` moves its image."""
        return mask

    def source_frame(self, rows: int, columns: int) -> tuple[int, int, int, int]:
        """Return the (top, left, bottom, right) part of an input of this size that the output shows."""
        return 0, 0, rows, columns

    def fit(self, X: Iterable[ArrayLike], y: Any = None) -> Self:
        """Check the parameters; there is nothing to learn."""
        check_parameters(self)
        return self

    def transform(self, X: Iterable[ArrayLike]) -> list[np.ndarray]:
        """Filter each image."""
        check_parameters(self)
        return _Filtered(map(self.apply, each_image(X)))

    def __sklearn_is_fitted__(self) -> bool:
        return True

"""What every descriptor shares."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import repeat
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from morphotex.columns import Columns
from morphotex.filters.base import each_image
from morphotex.image import Image
from morphotex.masks.regions import as_mask
from morphotex.parameters import check_parameters

Arrays = Iterable[ArrayLike]


class Descriptor(TransformerMixin, BaseEstimator):
    """A per-image stage from image to features, and a scikit-learn transformer on a list of images.

    A subclass writes `describe` and `columns`. It sees no label, so its output is cached.
    """

    needs_mask: ClassVar[bool] = False
    #: Where it looks when it is given a mask: within 16 pixels of the objects, within a margin of their
    #: bounding box, or anywhere. The audit ignores a shortcut that lies out of reach.
    reach: ClassVar[Literal["objects", "box", "image"]] = "image"
    #: Whether it writes `measure`, which a pipeline then calls in place of `describe`.
    in_units: ClassVar[bool] = False
    #: The channel that it describes. `for_channels` sets this.
    channel: str | None = None

    def describe(self, image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Return the features of one image in the standard form of `morphotex.pixels`.

        Their number must not depend on the image. Raise `ImageError` for an image that cannot be described.
        """
        raise NotImplementedError

    def columns(self) -> Columns:
        """Name each feature."""
        raise NotImplementedError

    def measure(self, image: Image, mask: np.ndarray | None = None) -> np.ndarray:
        """Return the features of one channel of a picture or a volume, in its own units and spacing."""
        raise NotImplementedError

    def in_millimetres(self, features: np.ndarray, pixel_size: float) -> np.ndarray:
        """Return what `describe` gave with its sizes converted from pixels, where the files know them."""
        return features

    def size_feature(self) -> str | None:
        """Name the column that is the object's volume. A run then says how far that alone gets."""
        return None

    def for_channels(self, channels: Sequence[str]) -> Sequence["Descriptor"]:
        """Return what takes its place for images with named channels: by default, a copy for each."""
        copies = [copy(self) for _ in channels]
        for each, channel in zip(copies, channels, strict=True):
            each.channel = channel
        return copies

    def fingerprint(self) -> str | None:
        """Return a hash of any pretrained weights, which a saved model records and checks."""
        return None

    def has_weights(self, fingerprint: str) -> bool:
        """Say whether the weights are those of which a saved model recorded this hash."""
        return fingerprint == self.fingerprint()

    def fit(self, X: Arrays, y: Any = None, masks: Arrays | None = None) -> Self:
        """Check the parameters; there is nothing to learn."""
        check_parameters(self)
        return self

    def transform(self, X: Arrays, masks: Arrays | None = None) -> np.ndarray:
        """Return the (images, features) matrix."""
        return np.array(list(self._describe_each(X, masks)))

    def fit_transform(self, X: Arrays, y: Any = None, masks: Arrays | None = None) -> np.ndarray:
        """Return the (images, features) matrix."""
        return self.transform(X, masks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column of `transform`."""
        check_is_fitted(self)
        return np.array([column.name for column in self.columns()], dtype=object)

    def _describe_each(self, images: Arrays, masks: Arrays | None) -> Iterator[np.ndarray]:
        check_parameters(self)
        each_mask = repeat(None) if masks is None else masks
        for image, mask in zip(each_image(images), each_mask, strict=masks is not None):
            yield self.describe(image, None if mask is None else as_mask(mask, image))

    def __sklearn_is_fitted__(self) -> bool:
        return True


class LearnedDescriptor(Descriptor):
    """A descriptor in two halves: `describe` is cached, and `learn` is fitted in every fold.

    Here `describe` may return an array of any shape and type, such as one row a keypoint. Parameters that
    only the learned half reads are listed in ``learned_parameters``; changing them computes nothing again.
    """

    learned_parameters: ClassVar[tuple[str, ...]] = ()

    def learn(self, described: Sequence[np.ndarray], y: np.ndarray | None) -> Self:
        """Learn from what `describe` gave for the training images."""
        raise NotImplementedError

    def encode(self, described: Sequence[np.ndarray]) -> np.ndarray:
        """Turn what `describe` gave into the (images, features) matrix."""
        raise NotImplementedError

    def fit(self, X: Arrays, y: Any = None, masks: Arrays | None = None) -> Self:
        """Describe the images and learn from them."""
        return self.learn(list(self._describe_each(X, masks)), None if y is None else np.asarray(y))

    def transform(self, X: Arrays, masks: Arrays | None = None) -> np.ndarray:
        """Return the (images, features) matrix."""
        check_is_fitted(self)
        return self.encode(list(self._describe_each(X, masks)))

    def fit_transform(self, X: Arrays, y: Any = None, masks: Arrays | None = None) -> np.ndarray:
        """Learn and encode, describing each image once."""
        described = list(self._describe_each(X, masks))
        return self.learn(described, None if y is None else np.asarray(y)).encode(described)

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

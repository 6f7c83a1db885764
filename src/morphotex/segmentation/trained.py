"""What every segmenter that learns from reference masks shares."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from morphotex.errors import ConfigError, InputError
from morphotex.masks.regions import as_mask
from morphotex.parameters import check_parameters
from morphotex.pixels import Region, as_image
from morphotex.segmentation.base import Segmenter
from morphotex.segmentation.morphology import separated


class TrainedSegmenter(Segmenter):
    """A segmenter in two halves: `examples` sees one image and is cached, and `learn` is run in every fold.

    It is trained with ``task=segment``, and put in front of a classifier with ``segment=model``.
    """

    trained_by: ClassVar[str] = "task=segment"

    def examples(self, image: np.ndarray, mask: np.ndarray, images: int) -> np.ndarray:
        """Return the rows that one image, of about so many ``images``, gives to learn from."""
        raise NotImplementedError

    def learn(self, examples: np.ndarray) -> Self:
        """Learn from the rows of all the training images. It must set ``regions_``."""
        raise NotImplementedError

    def fit(self, images: Iterable[ArrayLike], masks: Iterable[ArrayLike]) -> Self:
        """Learn from images and their masks, of `morphotex.pixels.Region` codes or a file's values."""
        check_parameters(self)
        return self._fit([(image, as_mask(mask, image)) for image, mask in self._paired(images, masks)])

    def fit_instances(self, fields: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Learn from standard images and their label images, in which negative pixels are ignored.

        By default it learns the objects as one region, with a line of background between those that touch.
        """
        rows = [
            self.examples(
                image, np.where(labels < 0, np.uint8(Region.IGNORE), separated(labels)), len(fields)
            )
            for image, labels in fields
        ]
        return self.learn(np.concatenate(rows))

    @staticmethod
    def _paired(
        images: Iterable[ArrayLike], masks: Iterable[ArrayLike]
    ) -> list[tuple[np.ndarray, ArrayLike]]:
        pictures, drawn = [as_image(image) for image in images], list(masks)
        if not pictures or len(pictures) != len(drawn):
            raise InputError(
                f"There are {len(pictures)} images and {len(drawn)} masks. Give one mask per image."
            )
        return list(zip(pictures, drawn, strict=True))

    def _fit(self, pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        return self.learn(np.concatenate([self.examples(*pair, len(pairs)) for pair in pairs]))

    def _require_fitted(self) -> None:
        if not hasattr(self, "regions_"):
            raise ConfigError(
                f"{type(self).__name__} must first learn from masks. Train it with {self.trained_by} and "
                "--masks, then use it with `predict` or as segment=model. With no masks, use segment=kmeans."
            )

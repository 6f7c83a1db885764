"""The segmenter that learns to outline each object from numbered masks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import cv2
import numpy as np
import pydantic
from numpy.typing import ArrayLike
from scipy.special import logit

from morphotex.errors import ConfigError, InputError
from morphotex.filters.geometry import resized_mask
from morphotex.parameters import Count, Share, check_parameters
from morphotex.pixels import Region, to_grey, to_rgb
from morphotex.segmentation.base import Segmentation
from morphotex.segmentation.tiles import renumbered, tiled
from morphotex.segmentation.trained import TrainedSegmenter
from morphotex.segmentation.unet import intensity
from morphotex.segmentation.unet.crops import WINDOW_SIDE, Crops, Field, windows
from morphotex.segmentation.unet.flows import MIN_CONFIDENCE, THRESHOLD, objects_in
from morphotex.segmentation.unet.network import Network
from morphotex.segmentation.unet.products import COLUMN_STEP
from morphotex.segmentation.unet.training import train

#: Fields are resized so that the typical object's diameter lies in this range; the tiles are of that size.
_DIAMETERS = 20, 26
_MOST_ZOOM = 4
_TILE_SIDE = 1024
_TILE_OVERLAP = 96
#: By default the steps grow with the square root of the objects' number, within these bounds.
_STEPS_PER_ROOT = 40
_STEPS = 200, 3000
#: Training keeps at most so many pixels, from at most so many fields.
_PIXELS = 2**24
_FIELDS = _PIXELS // WINDOW_SIDE**2


@dataclass(kw_only=True, eq=False, repr=False)
class UNetSegmenter(TrainedSegmenter):
    """A small U-Net says which pixels lie in an object, and which way that object's centre is.

    Parameters
    ----------
    steps : int, optional
        Of training. By default they grow with the objects' number,
        and easy data end early.
    width : int
        The channels of the finest level, a multiple of 32.
    diameter : float, optional
        Of the typical object, in pixels; by default that of the masks. Set it after training to segment
        images of another magnification.
    threshold : float
        The least probability of a pixel in an object.
    min_confidence : float
        An object is dropped below this mean probability times the agreement of its flows with its shape.

    Attributes
    ----------
    diameter_ : float
        Of the typical training object.
    dark_ : bool
        Whether the objects are darker than the ground.
    steps_ : int
        The steps that training took.
    """

    #: The parameters that only `instances_of` uses, so that a search need not train again for them.
    post_processing: ClassVar = ("threshold", "min_confidence")
    trained_by: ClassVar = "task=instances"

    steps: Count | None = None
    width: Annotated[int, pydantic.Field(ge=COLUMN_STEP, le=256, multiple_of=COLUMN_STEP)] = 32
    diameter: Annotated[float, pydantic.Field(ge=2, allow_inf_nan=False)] | None = None
    threshold: Annotated[float, pydantic.Field(gt=0, lt=1)] = THRESHOLD
    min_confidence: Share = MIN_CONFIDENCE
    random_state: int | None = 0

    def examples(self, image: np.ndarray, mask: np.ndarray, images: int) -> np.ndarray:
        """Refuse: this segmenter learns from whole fields, through `fit_instances`."""
        raise ConfigError("segment=unet learns from masks that number each object. Use task=instances.")

    def fit(self, images: Iterable[ArrayLike], masks: Iterable[ArrayLike]) -> Self:
        """Learn from images and label images. Each connected part of a positive value is one object."""
        pairs = self._paired(images, masks)
        return self.fit_instances([(image, _numbered(mask, image)) for image, mask in pairs])

    def fit_instances(self, fields: Sequence[Field]) -> Self:
        """Learn from standard images and their labels, in which negative pixels are ignored.

        The fields are read one at a time, twice each, so the sequence may be lazy.
        """
        check_parameters(self)
        chosen = np.linspace(0, len(fields) - 1, min(len(fields), _FIELDS)).round().astype(int).tolist()
        objects = self._survey(fields[index] for index in chosen)
        random, stored_zoom = np.random.default_rng(self.random_state), min(self._zoom(), 1)
        kept = []
        for index in chosen:
            image, labels = fields[index]
            small, levels = _resized(self._as_trained(image), stored_zoom), self._levels(image)
            parts = windows((small, resized_mask(labels, *small.shape[:2])), _PIXELS // len(chosen), random)
            kept += [(levels.applied(part), ids) for part, ids in parts]
        if not any(ids.max() > 0 for _, ids in kept):
            raise ConfigError(
                f"segment.diameter={self.diameter_:g} is far larger than the masks' objects. Leave it out."
            )
        network = self._network()
        network.initialise(random)
        steps = self.steps or int(np.clip(_STEPS_PER_ROOT * np.sqrt(objects), *_STEPS))
        crops = Crops(kept, self._zoom() / stored_zoom, random)
        self.steps_ = train(network, crops.draw, steps, may_end_early=self.steps is None)
        self.weights_ = [layer.weights for layer in network.convolutions]
        self.regions_ = np.array([Region.BACKGROUND, Region.OBJECT], np.uint8)
        return self

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return the mask of the objects, with a line of background between those that touch."""
        return self.find(image).mask

    def find(self, image: np.ndarray) -> Segmentation:
        """Return the numbered objects and their mask."""
        return Segmentation.of_instances(self.instances(image), Region.OBJECT)

    def instances(self, image: np.ndarray) -> np.ndarray:
        """Return the ``int32`` label image. A large field goes in tiles."""
        self._require_fitted()
        levels = self._levels(image)
        overlap, side = (round(length / self._zoom()) for length in (_TILE_OVERLAP, _TILE_SIDE))
        return tiled(
            lambda tile: self.instances_of(self._maps(tile, levels), tile.shape[:2]), image, overlap, side
        )

    def maps(self, image: np.ndarray) -> np.ndarray:
        """Return the network's log odds and flows for a whole field, at the working size."""
        self._require_fitted()
        return self._maps(image, self._levels(image))

    def instances_of(self, maps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Turn `maps` into the label image of a field of this shape."""
        ids = objects_in(maps, self.threshold, self.min_confidence).astype(np.float32)
        # The outline comes from the resized odds, which is smoother than that of resized labels.
        grown = np.where(ids == 0, cv2.dilate(ids, np.ones((3, 3), np.uint8)), ids).clip(0).astype(np.int32)
        inside = cv2.resize(maps[..., 0], shape[::-1]) > logit(self.threshold)
        return renumbered(resized_mask(grown, *shape) * inside)

    def _survey(self, fields: Iterable[Field]) -> int:
        """Learn the objects' size, polarity and contrast, and return their number."""
        areas, colours = [], []
        contrasts: dict[bool, list[float]] = {False: [], True: []}
        for image, labels in fields:
            colours.append(image.ndim == 3)
            if (labels > 0).any():
                areas.append(np.unique(labels[labels > 0], return_counts=True)[1])
                dark = intensity.is_dark(image, labels)
                contrasts[dark].append(intensity.relative_contrast(image, labels, dark))
        if not areas:
            raise InputError("No training mask marks an object. Give masks that number the objects from 1.")
        diameters = 2 * np.sqrt(np.concatenate(areas) / np.pi)
        # Weighted, so that specks in the masks do not set the size.
        typical = np.quantile(diameters, 0.5, weights=diameters, method="inverted_cdf")
        self.diameter_ = float(self.diameter or typical)
        self.colour_, self.dark_ = any(colours), len(contrasts[True]) > len(contrasts[False])
        self.least_contrast_ = float(np.quantile(contrasts[self.dark_], 0.1)) / 2
        return len(diameters)

    def _zoom(self) -> float:
        working = min(float(np.clip(self.diameter_, *_DIAMETERS)), _MOST_ZOOM * self.diameter_)
        return working / (self.diameter or self.diameter_)

    def _network(self) -> Network:
        return Network(3 if self.colour_ else 1, self.width)

    def _as_trained(self, image: np.ndarray) -> np.ndarray:
        return to_rgb(image) if self.colour_ else to_grey(image)

    def _levels(self, image: np.ndarray) -> intensity.Levels:
        return intensity.levels(self._as_trained(image), self.dark_, self.least_contrast_)

    def _maps(self, image: np.ndarray, levels: intensity.Levels) -> np.ndarray:
        network = self._network()
        network.load(self.weights_)
        return network.predict(
            intensity.compressed(levels.applied(_resized(self._as_trained(image), self._zoom())))
        )


def _resized(image: np.ndarray, zoom: float) -> np.ndarray:
    size = [max(1, round(length * zoom)) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _numbered(mask: ArrayLike, image: np.ndarray) -> np.ndarray:
    from skimage.measure import label

    values = np.asarray(mask)
    if values.shape != image.shape[:2] or values.dtype.kind not in "bui":
        raise InputError(
            f"A mask of shape {values.shape} and type {values.dtype} does not number the objects of an image "
            f"of shape {image.shape}. Give whole numbers as (rows, columns)."
        )
    return np.where(values < 0, -1, label(values)).astype(np.int32)

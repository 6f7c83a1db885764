"""One decoded image on its way through a pipeline, up to its features."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np

from morphotex.descriptors.base import Descriptor, LearnedDescriptor
from morphotex.errors import ImageError
from morphotex.extraction.pipeline import ImagePipeline
from morphotex.extraction.prepared import PreparedImage
from morphotex.image import Image, LabelMap
from morphotex.io.image_ref import ImageRef, drawn_planes
from morphotex.pixels import to_grey
from morphotex.planes import Planes
from morphotex.segmentation.base import Segmentation
from morphotex.segmentation.plausibility import doubt

Value = TypeVar("Value")


class OpenImage:
    """An image, and what the stages make of it. Each runs once, when it is first needed.

    ``image`` is in its own units, with the ``labels`` that came with it. `pixels` and `mask` are what stages
    that work on a picture take: for a volume, its three planes.
    """

    def __init__(self, ref: ImageRef, pipeline: ImagePipeline) -> None:
        self.ref, self.pipeline = ref, pipeline
        self.image, self.labels = ref.open(pipeline.decoding)
        self._done: dict[Any, Any] = {}
        self._paint: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def planes(self) -> Planes:
        return self._once(
            "planes", lambda: Planes.of(self.image, self.labels, self.pipeline.decoding.pixel_size)
        )

    @property
    def picture(self) -> Image:
        return (
            self._once("picture", lambda: self.planes.show(self.image))
            if self.image.is_volume
            else self.image
        )

    @property
    def pixels(self) -> np.ndarray:
        """The picture in the standard form."""
        return self._once("pixels", self.picture.standard)

    @property
    def mask(self) -> LabelMap | None:
        if not (labels := self.labels) or not self.image.is_volume:
            return labels
        return self._once("mask", lambda: self.planes.outline(labels))

    def filtered(self, channel: str | None = None) -> PreparedImage:
        """Return the picture behind the filters, with the pinned model's mask or its own.

        Of named channels it is one: by default the nuclear one.
        """
        channel = channel or self.pipeline.decoding.nuclear
        return self._once(("filtered", channel), lambda: self._filter(channel))

    def segmentation(self) -> Segmentation:
        """Return what the pipeline's own segmenter finds in the filtered picture."""
        return self._once("found", lambda: self.pipeline.segmenter.find(self.filtered().image))

    def segmented(self, channel: str | None = None) -> PreparedImage:
        """Return the picture, or one channel, and the mask that the descriptors see."""
        done = self.filtered(channel)
        if self.pipeline.segmenter is not None and not self.pipeline.pinned:
            done = replace(done, mask=self.segmentation().mask)
        return replace(done, image=self._paint(done.image)) if self._paint else done

    def in_units(self, channel: str | None = None) -> tuple[Image, np.ndarray | None]:
        """Return the same in the file's units and, unless it was filtered, on its grid.

        It is grey, or has all its named channels if none is asked for.
        """
        self.pipeline.decoding.require_like(self.image)
        if (names := self.image.named_channels) and not channel:
            parts, masks = zip(*map(self.in_units, names), strict=True)
            scalings = self.image.channel_scalings
            return replace(Image.of_channels(names, parts), channel_scalings=scalings), masks[0]
        image = self.image.channel(channel) if channel else self.image
        mask = self.labels.array if self.labels else None
        if self.pipeline.filters or self._paint:
            done = self.segmented(channel)
            image, mask = image.flat(image.in_units(done.image), done.pixel_size), done.mask
        elif self.pipeline.segmenter is not None and (done := self.segmented()).mask is not None:
            mask = done.mask_in_source(done.mask)
        if image.channels:
            grey = to_grey(image.array if image.array.dtype == np.uint8 else image.array.astype(np.float32))
            image = replace(image, array=grey, axes="YX", channels=())
        return image if self.pipeline.decoding.spacing else replace(image, spacing=None), mask

    def painted(self, paint: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Return this picture with ``paint`` applied to what the descriptors see. The mask stays."""
        other = copy(self)
        other._paint = paint
        return other

    def with_labels(self, labels: LabelMap) -> Self:
        """Return this volume with another mask, and the same planes."""
        other = copy(self)
        other.labels, other._done = labels, {"planes": self.planes, "picture": self.picture}
        return other

    def shown(self) -> np.ndarray:
        """Return the picture that the descriptors see, and a volume's with its outline."""
        if self.image.is_volume:
            return drawn_planes(self.planes, self.pixels, self.image, self.labels)
        return self.segmented().image

    def _once(self, key: Any, compute: Callable[[], Value]) -> Value:
        # functools.cached_property would make all threads wait for one lock, before Python 3.12.
        if key not in self._done:
            self._done[key] = compute()
        value: Value = self._done[key]
        return value

    def _standard(self, channel: str) -> np.ndarray:
        """Return the picture in the standard form; of named channels, that one or else the nuclear one."""
        if not (names := self.picture.named_channels):
            return self.pixels
        return self.picture.channel(
            channel if channel in names else self.pipeline.decoding.nuclear
        ).standard()

    def _filter(self, channel: str) -> PreparedImage:
        pipeline, picture = self.pipeline, self.picture
        pipeline.decoding.require_like(self.image)
        pinned: Any = pipeline.pinned
        mask = (
            self._once("located", lambda: pinned.locate(self._standard(pinned.decoding.nuclear)))
            if pinned
            else self.mask
        )
        pixels, (rows, columns) = self._standard(channel), picture.shape
        done = PreparedImage(pixels, mask.array if mask else None, (0, 0, rows, columns), (rows, columns))
        if pipeline.descriptors and (size := pipeline.decoding.pixel_size) and picture.spacing:
            done = done.resampled(picture.spacing, picture.spacing[0] if self.image.is_volume else size)
        for step in pipeline.filters:
            before = done
            if step.geometric:
                frame = tuple(done.boxes_in_source(step.source_frame(*done.image.shape[:2]))[0])
                moved = None if done.mask is None else step.apply_to_mask(done.mask)
                done = replace(done, frame=frame, mask=moved)
            done = replace(done, image=step.apply(done.image))
            if before.pixel_size:
                done = replace(done, pixel_size=before.pixel_size * done.zoom() / before.zoom())
        return done

    def found(self) -> LabelMap:
        """Return the mask that the pipeline's segmenter gave, over the filtered image."""
        mask = self.segmented().mask
        assert mask is not None
        return LabelMap.of_regions(mask, cells=getattr(self.pipeline.segmenter, "finds_nuclei", False))

    def mask_doubt(self) -> str | None:
        """Return what is implausible about that mask, if the pipeline has a segmenter."""
        if self.pipeline.segmenter is None:
            return None
        # A segmenter that says what it took the image to be has judged its own result.
        if not self.pipeline.pinned and (own := self.segmentation()).appearance:
            return own.doubt
        found = self.found()
        return doubt(self.segmented().image, found.array, found.shows_cells)


def describing(descriptor: Descriptor, image: OpenImage) -> np.ndarray:
    """Return the cacheable output of a descriptor, the same in training and in service."""
    if descriptor.in_units:
        return _checked(descriptor, descriptor.measure(*image.in_units(descriptor.channel)))
    return describe(descriptor, image.segmented(descriptor.channel))


def describe(descriptor: Descriptor, prepared: PreparedImage) -> np.ndarray:
    described = descriptor.describe(prepared.image, prepared.mask)
    if isinstance(descriptor, LearnedDescriptor):
        return described
    size = prepared.pixel_size
    return _checked(descriptor, descriptor.in_millimetres(np.asarray(described), size) if size else described)


def _checked(descriptor: Descriptor, described: np.ndarray) -> np.ndarray:
    features = np.asarray(described, np.float32)
    if np.isinf(features).any():
        raise ImageError(f"{type(descriptor).__name__} gave an infinite feature for this image.")
    return features

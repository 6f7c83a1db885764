"""The per-image stages of a recipe: decode, filter, segment, describe. They see one image and no label."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.descriptors.base import Descriptor, LearnedDescriptor
from morphotex.errors import ConfigError, ImageError
from morphotex.extraction.prepared import PreparedImage
from morphotex.hashing import libraries_hash, own_code_hash, package_hash, value_hash
from morphotex.image import LabelMap
from morphotex.io.image_ref import Decoding, ImageRef
from morphotex.segmentation.base import Segmentation
from morphotex.segmentation.plausibility import doubt


@dataclass
class PinnedModel:
    """``segment=model``: a trained segmenter or detector, such as ``cells/3``, finds the object."""

    model: str | None = None
    #: Set when the version is pinned: the hash of its bundle.
    digest: str | None = None


class ImagePipeline:
    """The per-image stages, built. ``masks`` says whether the images come with their own."""

    def __init__(self, recipe: Recipe, catalog: Catalog, decoding: Decoding, *, masks: bool = False) -> None:
        self.decoding = decoding
        self.filters = catalog.build_chain(recipe, "preprocess")
        self.segmenter: Any = next(iter(catalog.build_chain(recipe, "segment")), None)
        self.pinned = catalog.pinned.get(getattr(self.segmenter, "digest", ""))
        in_front = self.pinned.recipe.each_stage() if self.pinned else ()
        self._pinned_classes = [catalog.stage_class(group, stage.name) for group, stage in in_front]
        masks = masks or self.segmenter is not None
        names = (stage.name for stage in recipe.chain("descriptor"))
        self.descriptors = dict(
            zip(names, catalog.build_chain(recipe, "descriptor", masks=masks), strict=True)
        )
        for name, descriptor in self.descriptors.items():
            if descriptor.needs_mask and not masks:
                raise ConfigError(
                    f"descriptor={name} measures an object, so it needs masks. "
                    "Give them with --masks, or find them with an override such as segment=otsu."
                )

    def cache_key(self, *steps: Any) -> str:
        """Return the key of what ``steps`` compute behind this pipeline: every setting, and the code."""
        stages = map(_identity, [*self.filters, self.segmenter, *steps])
        pinned = map(own_code_hash, self._pinned_classes)
        return value_hash(self.decoding, package_hash(), libraries_hash(), *stages, *pinned)


class OpenImage:
    """One decoded image on its way through a pipeline. Each stage runs once, when it is first needed.

    ``pixels`` is ``image`` in the standard form, and ``mask`` the one that came with it.
    """

    def __init__(self, ref: ImageRef, pipeline: ImagePipeline) -> None:
        self.pipeline = pipeline
        self.image, self.mask = ref.open(pipeline.decoding)
        self.pixels = self.image.standard()
        self._filtered: PreparedImage | None = None
        self._segmentation: Segmentation | None = None

    def filtered(self) -> PreparedImage:
        """Return the image behind the filters, with the pinned model's mask or else its own."""
        if self._filtered is None:
            mask = self.pipeline.pinned.locate(self.pixels) if self.pipeline.pinned else self.mask
            rows, columns = self.pixels.shape[:2]
            done = PreparedImage(
                self.pixels, mask.array if mask else None, (0, 0, rows, columns), (rows, columns)
            )
            for step in self.pipeline.filters:
                if step.geometric:
                    frame = tuple(done.boxes_in_source(step.source_frame(*done.image.shape[:2]))[0])
                    moved = None if done.mask is None else step.apply_to_mask(done.mask)
                    done = replace(done, frame=frame, mask=moved)
                done = replace(done, image=step.apply(done.image))
            self._filtered = done
        return self._filtered

    def segmentation(self) -> Segmentation:
        """Return what the pipeline's own segmenter finds in the filtered image."""
        if self._segmentation is None:
            self._segmentation = self.pipeline.segmenter.find(self.filtered().image)
        return self._segmentation

    def segmented(self) -> PreparedImage:
        """Return the image and mask that the descriptors see."""
        if self.pipeline.pinned or self.pipeline.segmenter is None:
            return self.filtered()
        return replace(self.filtered(), mask=self.segmentation().mask)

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


def describe(descriptor: Descriptor, prepared: PreparedImage) -> np.ndarray:
    """Return the cacheable output of a descriptor, the same in training and in service."""
    described = descriptor.describe(prepared.image, prepared.mask)
    if isinstance(descriptor, LearnedDescriptor):
        return described
    features = np.asarray(described, np.float32)
    if np.isinf(features).any():
        raise ImageError(f"{type(descriptor).__name__} gave an infinite feature for this image.")
    return features


def _identity(stage: Any) -> Any:
    if not hasattr(stage, "get_params"):
        return stage
    unread = getattr(stage, "learned_parameters", ())
    params = sorted(item for item in stage.get_params(deep=False).items() if item[0] not in unread)
    fingerprint = stage.fingerprint() if isinstance(stage, Descriptor) else None
    return type(stage).__qualname__, params, fingerprint, own_code_hash(stage.__class__)

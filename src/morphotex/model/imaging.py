"""The per-image stages of a recipe: decode, filter, segment, describe. They see one image and no label."""

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from morphotex.code import own_code_hash, package_hash
from morphotex.columns import Column
from morphotex.data.dataset import Decoding
from morphotex.descriptors.base import Descriptor, LearnedDescriptor
from morphotex.errors import ConfigError, ImageError
from morphotex.model.catalog import Catalog
from morphotex.model.recipe import Recipe
from morphotex.model.scene import Scene
from morphotex.model.source import Source

if TYPE_CHECKING:
    from morphotex.model.model import Model

_PER_IMAGE_CODE = (
    *("data", "filters", "learners/clustering", "segmentation", "descriptors", "detection"),
    *("pixels.py", "model/imaging.py", "model/source.py", "model/scene.py"),
)


@dataclass
class PinnedModel:
    """``segment=model``: a trained segmenter or detector, such as ``cells/3``, finds the object."""

    model: str | None = None
    #: Set when the version is pinned: the hash of its bundle.
    digest: str | None = None


class Imaging:
    """The per-image stages, built. ``finder`` is the model behind ``segment=model``."""

    def __init__(
        self,
        recipe: Recipe,
        catalog: Catalog,
        decoding: Decoding,
        *,
        given_masks: bool = False,
        finder: "Model | None" = None,
    ) -> None:
        def built(group: str, **offered: Any) -> list[Any]:
            stages = recipe.chain(group)
            return [catalog.build(group, stage, random_state=recipe.seed, **offered) for stage in stages]

        self.decoding = decoding
        self.names = [stage.name for stage in recipe.chain("descriptor")]
        self.filters = built("preprocess")
        self.segmenter = next(iter(built("segment")), None)
        self.finder = finder if isinstance(self.segmenter, PinnedModel) else None
        has_masks = given_masks or self.segmenter is not None
        self.descriptors: list[Descriptor] = built("descriptor", masks=has_masks)
        for stage, descriptor in zip(recipe.chain("descriptor"), self.descriptors, strict=True):
            if descriptor.needs_mask and not has_masks:
                raise ConfigError(
                    f"descriptor={stage.name} measures an object, so it needs masks. "
                    "Give them with --masks, or find them with an override such as segment=otsu."
                )

    def columns(self) -> list[Column]:
        """Name the descriptors' features, once any that learn have learned. Equal blocks are told apart."""
        joined: list[Column] = []
        for name, descriptor in zip(self.names, self.descriptors, strict=True):
            own = descriptor.columns()
            if {column.block for column in own} & {column.block for column in joined}:
                own = [replace(c, name=f"{name}.{c.name}", block=f"{name}.{c.block}") for c in own]
            joined += own
        return joined

    def prepared(self, source: Source) -> Scene:
        """Decode and filter one image; its mask is the one that came with it, or the finder's."""
        image, mask = source.open(self.decoding)
        if self.finder:
            mask = self.finder.find(image)
        rows, columns = image.shape[:2]
        scene = Scene(image, mask, (0, 0, rows, columns), (rows, columns))
        for step in self.filters:
            frame, mask = scene.frame, scene.mask
            if step.geometric:
                frame = tuple(scene.boxes_in_source(step.source_frame(*scene.image.shape[:2]))[0])
                mask = None if mask is None else step.apply_to_mask(mask)
            scene = replace(scene, image=step.apply(scene.image), mask=mask, frame=frame)
        return scene

    def scene(self, source: Source) -> Scene:
        """Decode, filter and segment one image."""
        scene = self.prepared(source)
        if self.segmenter is None or self.finder:
            return scene
        return replace(scene, mask=self.segmenter.segment(scene.image))

    def setting(self, *stages: Any) -> str:
        """Return the cache key of what ``stages`` compute from a scene: every setting, and the code."""
        chain = [*self.filters, self.segmenter, *stages]
        parts = (
            self.decoding,
            package_hash(*_PER_IMAGE_CODE),
            cv2.__version__,
            [_identity(stage) for stage in chain],
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def describe(descriptor: Descriptor, scene: Scene) -> np.ndarray:
    """Return the cacheable output of a descriptor, the same in training and in service."""
    described = descriptor.describe(scene.image, scene.mask)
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
    params = sorted(
        (name, value) for name, value in stage.get_params(deep=False).items() if name not in unread
    )
    fingerprint = stage.fingerprint() if hasattr(stage, "fingerprint") else ""
    return type(stage).__qualname__, params, fingerprint, own_code_hash(type(stage))

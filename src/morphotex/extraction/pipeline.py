"""The per-image stages of a recipe: decode, filter, segment, describe. They see one image and no label."""

from dataclasses import dataclass
from typing import Any

from morphotex.config.catalog import Catalog
from morphotex.config.recipe import Recipe
from morphotex.descriptors.base import Descriptor
from morphotex.errors import ConfigError
from morphotex.hashing import libraries_hash, own_code_hash, package_hash, value_hash
from morphotex.io.decoding import Decoding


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
        finds_objects = self.segmenter is not None or bool(recipe.chain("detector"))
        masks = masks or finds_objects
        if decoding.shape and finds_objects:
            raise ConfigError(
                "Objects are found in pictures, not in volumes. Give their outlines with --masks."
            )
        offered = {
            "dimensions": decoding.dimensions,
            "usual_spacing": decoding.spacing,
            "usual_shape": decoding.shape,
        }
        self.descriptors: dict[str, Descriptor] = {}
        built = catalog.build_chain(recipe, "descriptor", masks=masks, **offered)
        for name, descriptor in zip((stage.name for stage in recipe.chain("descriptor")), built, strict=True):
            if descriptor.needs_mask and not masks:
                raise ConfigError(
                    f"descriptor={name} measures an object, so it needs masks. "
                    "Give them with --masks, or find them with an override such as segment=otsu."
                )
            if descriptor.in_units and decoding.shape and self.filters:
                raise ConfigError(
                    f"descriptor={name} measures a volume, which no filter takes. Remove 'preprocess'."
                )
            for each in descriptor.for_channels(decoding.channels) if decoding.channels else [descriptor]:
                part = each.channel or (type(each).__name__ if type(each) is not type(descriptor) else "")
                self.descriptors[f"{part}.{name}" if part else name] = each

    def cache_key(self, *steps: Any) -> str:
        """Return the key of what ``steps`` compute behind this pipeline: every setting, and the code."""
        stages = map(_identity, [*self.filters, self.segmenter, *steps])
        pinned = map(own_code_hash, self._pinned_classes)
        return value_hash(self.decoding, package_hash(), libraries_hash(), *stages, *pinned)


def _identity(stage: Any) -> Any:
    if not hasattr(stage, "get_params"):
        return stage
    unread = getattr(stage, "learned_parameters", ())
    params = sorted(item for item in stage.get_params(deep=False).items() if item[0] not in unread)
    fingerprint = (stage.fingerprint(), stage.channel) if isinstance(stage, Descriptor) else None
    return type(stage).__qualname__, params, fingerprint, own_code_hash(stage.__class__)

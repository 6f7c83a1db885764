"""The finding that lists implausible segmentations."""

from collections.abc import Mapping

from morphotex.data.findings import Finding
from morphotex.extraction.lazy_images import LazyImages
from morphotex.extraction.open_image import OpenImage


def doubt_finding(doubts: Mapping[str, str | None]) -> Finding | None:
    """Gather the doubts about each sample's segmentation; an empty one is no doubt."""
    if not (files := tuple(sample for sample, doubt in doubts.items() if doubt)):
        return None
    message = f"{len(files)} of {len(doubts)} segmentations are implausible. '{files[0]}': {doubts[files[0]]}"
    return Finding("implausible_segmentation", message, files)


def implausible_masks(images: LazyImages) -> Finding | None:
    """Check the masks that a recipe's segmenter gives to its descriptors, if it has both."""
    if not (images.recipe.chain("segment") and images.recipe.chain("descriptor")):
        return None
    doubts = images.map("Checking masks", OpenImage.mask_doubt)
    return doubt_finding(dict(zip(images.dataset.ids, doubts, strict=True)))

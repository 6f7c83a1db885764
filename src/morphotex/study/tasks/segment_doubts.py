"""The finding that lists implausible segmentations."""

from functools import partial

import numpy as np

from morphotex.data.dataset import Finding
from morphotex.model.features import FeatureStore
from morphotex.model.imaging import Imaging
from morphotex.model.recipe import Recipe
from morphotex.model.segmentation import scene_doubt
from morphotex.model.source import Source


def doubt_finding(doubts: dict[str, str]) -> Finding | None:
    """Gather the doubts about each sample's segmentation; an empty one is no doubt."""
    files = tuple(sample for sample, doubt in doubts.items() if doubt)
    if not files:
        return None
    message = f"{len(files)} of {len(doubts)} segmentations are implausible. '{files[0]}': {doubts[files[0]]}"
    return Finding("implausible_segmentation", message, files)


def segmenter_finding(store: FeatureStore, recipe: Recipe) -> Finding | None:
    """Check the masks that a classifier's descriptors were given by the segmenter in front of them."""
    if not recipe.stage("segment"):
        return None
    imaging, ids = store.imaging(recipe), store.dataset.ids
    doubts = dict.fromkeys(ids, "")
    for row, _, text in store.each("Checking masks", [imaging.setting("doubt")], partial(_doubt, imaging)):
        doubts[ids[row]] = text.tobytes().decode()
    return doubt_finding(doubts)


def _doubt(imaging: Imaging, source: Source, wanted: list[int]) -> list[np.ndarray]:
    return [np.frombuffer((scene_doubt(imaging, imaging.scene(source)) or "").encode(), np.uint8)]

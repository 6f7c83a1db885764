"""Images as a recipe's model sees them: filtered, and blanked wherever its descriptors do not look."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from morphotex.code import code_hash
from morphotex.descriptors.support import object_box
from morphotex.errors import ImageError
from morphotex.model import glances
from morphotex.model.features import FeatureStore
from morphotex.model.glances import Glances, glance
from morphotex.model.imaging import Imaging, describe
from morphotex.model.recipe import Recipe
from morphotex.model.scene import Scene
from morphotex.model.source import Source
from morphotex.pixels import foreground

#: Given a mask that shows an object, returns where a descriptor may look.
Reach = Callable[[np.ndarray], np.ndarray]
_TRIALS = 3
_SPARE_PIXELS = 16


def alters_sight(store: FeatureStore, recipe: Recipe) -> bool:
    """Say whether the model may see anything but the whole images as they are."""
    return bool(recipe.chain("preprocess") or recipe.chain("segment")) or store.given_masks


def seen_glances(store: FeatureStore, recipe: Recipe, rows: np.ndarray) -> Glances:
    """Glance at what the recipe's model sees of the samples at ``rows``."""
    imaging = store.imaging(recipe)
    reach = _reach(store, imaging, rows) if store.given_masks or imaging.segmenter else None
    setting = imaging.setting(glances.code(), code_hash(Path(__file__)), reach and reach.__name__)
    return Glances.take(store, rows, setting, partial(_glance_at_scene, imaging, reach))


def _objects(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(foreground(mask).view(np.uint8), np.ones((2 * _SPARE_PIXELS + 1,) * 2, np.uint8)) > 0


def _neighbourhood(mask: np.ndarray) -> np.ndarray:
    near, spans = np.zeros(mask.shape, bool), object_box(mask)
    margins = [max((span.stop - span.start) // 4 + 1, _SPARE_PIXELS) for span in spans]
    near[tuple(slice(max(s.start - m, 0), s.stop + m) for s, m in zip(spans, margins, strict=True))] = True
    return near


def _reach(store: FeatureStore, imaging: Imaging, rows: np.ndarray) -> Reach | None:
    """Find by trial how far from the mask the descriptors look, which serves a user's own too."""
    possible: list[Reach] = [_objects, _neighbourhood]
    tried = 0
    for row in rows[:: max(1, len(rows) // 12)]:
        try:
            scene = imaging.scene(store.source(row))
            if all(_blanked(scene, reach) is scene for reach in possible):
                continue
            possible = [reach for reach in possible if _same_features(imaging, scene, _blanked(scene, reach))]
        except ImageError:
            continue
        if (tried := tried + 1) == _TRIALS or not possible:
            break
    return possible[0] if possible and tried else None


def _same_features(imaging: Imaging, first: Scene, second: Scene) -> bool:
    pairs = ((describe(each, first), describe(each, second)) for each in imaging.descriptors)
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


def _blanked(scene: Scene, reach: Reach) -> Scene:
    if scene.mask is None or not foreground(scene.mask).any() or (inside := reach(scene.mask)).all():
        return scene
    image = scene.image.copy()
    image[~inside] = 127
    return replace(scene, image=image)


def _glance_at_scene(
    imaging: Imaging, reach: Reach | None, source: Source, wanted: list[int]
) -> list[np.ndarray]:
    scene = _blanked(imaging.scene(source), reach) if reach else imaging.prepared(source)
    return [glance(scene.image).view(np.uint8)]

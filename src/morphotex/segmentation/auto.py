"""The segmenter that needs no settings."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from morphotex.segmentation.base import Appearance, Segmentation, Segmenter
from morphotex.segmentation.crop import one_cell
from morphotex.segmentation.markings import Specimen
from morphotex.segmentation.morphology import shrunk, side_of
from morphotex.segmentation.recognition import Polarity, scene_of
from morphotex.segmentation.scenes import BloodFilm, Scene
from morphotex.segmentation.tiles import mosaic

#: A larger image is read from a thumbnail and from a mosaic, each of about this side.
_VIEW = 1024
_NOTHING = "Nothing was found."


@dataclass(kw_only=True, eq=False, repr=False)
class AutoSegmenter(Segmenter):
    """Finds each nucleus of a fluorescence field, a tissue section, a smear or a crop of one cell.

    It reads the kind of image, the polarity, the stain and the size of the nuclei from the image itself, and
    `find` says what it took them to be.

    Parameters
    ----------
    polarity : {"auto", "dark", "bright"}
        Whether nuclei are darker than their ground, as in bright field, or brighter, as in fluorescence.
    diameter : float, optional
        The typical nucleus's, in pixels; in a blood film, a red cell's. It marks the image as a field.
    """

    finds_nuclei: ClassVar = True

    polarity: Polarity = "auto"
    diameter: Annotated[float, Field(ge=3, le=1000)] | None = None

    def segment(self, image: np.ndarray) -> np.ndarray:
        """Return a mask of nuclei; in a smear or a crop, of cytoplasm too."""
        return self.find(image).mask

    def find(self, image: np.ndarray) -> Segmentation:
        """Return the mask, the numbered nuclei, what the image was taken to be, and any doubt."""
        specimen = Specimen.of(image)
        return specimen.in_picture(self._find(specimen.image))

    def _find(self, image: np.ndarray) -> Segmentation:
        view = shrunk(image, _VIEW) if side_of(image) > 1.25 * _VIEW else image
        scene = self._scene(image, view)
        if self.diameter is None and (scene or image.ndim == 3) and (cell := one_cell(image, view, scene)):
            return cell
        if scene is None:
            blank = np.zeros(image.shape[:2], np.int32)
            return Segmentation.of_instances(blank, appearance=Appearance(None, "none", None), doubt=_NOTHING)
        found = scene.find(image)
        return found if found.instances.any() else replace(found, doubt=_NOTHING)

    def _scene(self, image: np.ndarray, view: np.ndarray) -> Scene | None:
        zoom = side_of(image) / side_of(view)
        whole = scene_of(view, self.polarity, self.diameter and self.diameter / zoom)
        if view is image:
            return whole
        resolved = whole is not None and whole.typical.diameter >= 10
        whole = whole and whole.enlarged(zoom)
        if resolved and isinstance(whole, BloodFilm):  # A mosaic might hold no white cell.
            return whole
        near = scene_of(mosaic(image, _VIEW), self.polarity, self.diameter)
        # The thumbnail may show colonies, and the mosaic chromatin. Either is paler than the nuclei.
        if whole and near and resolved and whole.typical.contrast > 1.1 * near.typical.contrast:
            return whole
        return near or whole

"""The kinds of field that labs bring, and how each is segmented."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from morphotex.pixels import Region, to_grey
from morphotex.segmentation import smear, stains, tissue
from morphotex.segmentation.base import Appearance, Segmentation
from morphotex.segmentation.blobs import Typical
from morphotex.segmentation.clumps import parted
from morphotex.segmentation.morphology import blurred, fill_small_holes, separated, side_of
from morphotex.segmentation.stains import Slide
from morphotex.segmentation.thresholded import thresholded
from morphotex.segmentation.tiles import tiled

BLOOD_FILM = "blood film"
_SURROUND = "One object fills most of the image. If that is the whole specimen, crop away what surrounds it."
_SHEET = "The nuclei fill the field with no clear gaps between them, so the count may be low."


@dataclass(frozen=True)
class Scene:
    """A reading of an image, which holds all that its tiles must agree on."""

    typical: Typical
    doubt: str | None

    def appearance(self) -> Appearance:
        """Say what the image was taken to be."""
        raise NotImplementedError

    def label(self, tile: np.ndarray) -> np.ndarray:
        """Number the objects of a part of the image."""
        raise NotImplementedError

    def find(self, image: np.ndarray) -> Segmentation:
        """Segment the whole image."""
        labels = self._labels(image)
        return Segmentation.of_instances(labels, appearance=self.appearance(), doubt=self._doubt(labels))

    def _doubt(self, labels: np.ndarray) -> str | None:
        diameter = self.typical.diameter
        if self.doubt:
            return self.doubt
        if diameter < 6:
            return f"The objects are only about {diameter:.0f} pixels wide, so they may be specks or noise."
        step = max(int(diameter / 6), 1)
        areas = np.bincount(labels[::step, ::step].ravel())[1:] * step**2
        if (share := areas[areas > 8 * diameter**2].sum() / max(areas.sum(), 1)) > 0.25:
            return f"{share:.0%} of the area is in clumps that could not be parted, so the count is low."
        return None

    def enlarged(self, zoom: float) -> Self:
        """Carry what was read from a thumbnail over to the image."""
        return replace(self, typical=self.typical._replace(diameter=self.typical.diameter * zoom))

    def _labels(self, image: np.ndarray) -> np.ndarray:
        return tiled(self.label, image, round(4 * self.typical.diameter))


@dataclass(frozen=True)
class OneStain(Scene):
    """Nuclei on a plain ground, in a grey image or in one ``channel``, as in fluorescence."""

    channel: int | None
    dark: bool
    noise: float

    def appearance(self) -> Appearance:
        stain = "grey" if self.channel is None else ("red", "green", "blue")[self.channel]
        return Appearance("dark" if self.dark else "bright", stain, self.typical.diameter)

    def enlarged(self, zoom: float) -> Self:
        return replace(super().enlarged(zoom), noise=self.noise * zoom)

    def label(self, tile: np.ndarray) -> np.ndarray:
        signal = plane_of(tile, self.channel).astype(np.float32, copy=False)
        return thresholded(-signal if self.dark else signal, self.typical, self.noise)

    def _doubt(self, labels: np.ndarray) -> str | None:
        if self.typical.diameter > max(0.6 * side_of(labels), 200):
            return _SURROUND
        is_sheet = self.typical.edge < 0.8 and np.count_nonzero(labels) > 0.65 * labels.size
        return super()._doubt(labels) or (_SHEET if is_sheet else None)


@dataclass(frozen=True)
class Section(Scene):
    """Tissue stained with haematoxylin. With DAB, ``brown`` is the contrast of that stain's blobs."""

    slide: Slide
    brown: float | None = None

    def appearance(self) -> Appearance:
        stain = "grey section" if self.slide.nuclear == stains.GREY else "haematoxylin"
        return Appearance("dark", stain if self.brown is None else f"{stain} and DAB", self.typical.diameter)

    def label(self, tile: np.ndarray) -> np.ndarray:
        found = [tissue.candidates(self.slide.density(tile, self.slide.nuclear), self.typical)]
        if self.brown is not None:
            brown = self.typical._replace(contrast=self.brown)
            found.append(tissue.candidates(self.slide.density(tile, stains.DAB), brown, strict=True))
        return tissue.painted(found, tile.shape)


@dataclass(frozen=True)
class BloodFilm(Scene):
    """A blood film, whose ``typical`` object is the red cell."""

    slide: Slide

    def appearance(self) -> Appearance:
        return Appearance("dark", BLOOD_FILM, self.typical.diameter)

    def label(self, tile: np.ndarray) -> np.ndarray:
        return smear.white_cells(tile, self.slide, self.typical.diameter)

    def find(self, image: np.ndarray) -> Segmentation:
        labels = self._labels(image)
        mask = smear.cut_to_nuclei(labels, image, self.slide, self.typical.diameter)
        return Segmentation(mask, labels, self.appearance(), self._doubt(labels))


@dataclass(frozen=True)
class Cytology(Scene):
    """Separate cells on glass, as in a Papanicolaou smear. A cell is ``cell_ratio`` nuclei wide."""

    slide: Slide
    cytoplasm: float
    cell_ratio: float

    def appearance(self) -> Appearance:
        return Appearance("dark", "cytology", self.typical.diameter)

    def label(self, tile: np.ndarray) -> np.ndarray:
        stain = np.maximum(self.slide.density(tile, stains.GREY) - np.float32(self.cytoplasm), 0)
        return tissue.painted([tissue.candidates(stain, self.typical)], tile.shape)

    def find(self, image: np.ndarray) -> Segmentation:
        found, width = super().find(image), self.cell_ratio * self.typical.diameter

        def cells(tile: np.ndarray) -> np.ndarray:
            stained = blurred(self.slide.density(tile, stains.GREY), width / 50 + 0.5) > self.cytoplasm / 2
            return parted(fill_small_holes(stained, 0.1 * width**2), None, width, width / 3, parting=0.15)

        found.mask[separated(tiled(cells, image, round(2 * width))) & (found.mask == 0)] = Region.CYTOPLASM
        return found


def plane_of(image: np.ndarray, channel: int | None) -> np.ndarray:
    """Return one channel, or by default the grey."""
    return np.ascontiguousarray(to_grey(image) if channel is None else image[..., channel])

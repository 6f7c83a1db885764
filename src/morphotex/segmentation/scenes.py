"""The kinds of field that labs bring, and how to tell which one an image is."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import cv2
import numpy as np

from morphotex.pixels import to_grey
from morphotex.segmentation import smear, stains, tissue
from morphotex.segmentation.base import Appearance, Segmentation
from morphotex.segmentation.blobs import Blobs, Typical, find_blobs, noise_of
from morphotex.segmentation.morphology import side_of
from morphotex.segmentation.stains import Slide
from morphotex.segmentation.thresholded import thresholded
from morphotex.segmentation.tiles import tiled

Polarity = Literal["auto", "dark", "bright"]
BLOOD_FILM = "blood film"

#: A nucleus of 7 micrometres, scanned between 20x and 40x.
_LIKELY_IN_TISSUE = 18
#: Blobs of less optical density than this are no nuclei.
_FAINTEST_STAIN = 0.04


@dataclass(frozen=True)
class Scene:
    """A reading of an image, which holds all that its tiles must agree on."""

    typical: Typical
    doubt: str | None

    def appearance(self) -> Appearance:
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
        signal = _plane(tile, self.channel).astype(np.float32, copy=False)
        return thresholded(-signal if self.dark else signal, self.typical, self.noise)


@dataclass(frozen=True)
class Section(Scene):
    """Tissue stained with haematoxylin. With DAB, ``brown`` is the contrast of that stain's blobs."""

    slide: Slide
    brown: float | None = None

    def appearance(self) -> Appearance:
        stain = "haematoxylin" if self.brown is None else "haematoxylin and DAB"
        return Appearance("dark", stain, self.typical.diameter)

    def label(self, tile: np.ndarray) -> np.ndarray:
        found = [tissue.candidates(self.slide.density(tile, self.slide.nuclear), self.typical)]
        if self.brown is not None:
            brown = self.typical._replace(contrast=self.brown)
            found.append(tissue.candidates(self.slide.density(tile, stains.DAB), brown, strict=True))
        return tissue.painted(found, tile.shape)


@dataclass(frozen=True)
class Smear(Scene):
    """A blood film, whose ``typical`` object is the red cell."""

    slide: Slide

    def appearance(self) -> Appearance:
        return Appearance("dark", BLOOD_FILM, self.typical.diameter)

    def label(self, tile: np.ndarray) -> np.ndarray:
        return smear.white_cells(tile, self.slide, self.typical.diameter)

    def find(self, image: np.ndarray) -> Segmentation:
        labels = self._labels(image)
        mask = smear.cut_to_nuclei(labels, image, self.slide, self.typical.diameter)
        return Segmentation(mask, labels, self.appearance(), self.doubt)


def scene_of(view: np.ndarray, polarity: Polarity, diameter: float | None) -> Scene | None:
    """Read an image of a megapixel or so; ``None`` if it shows nothing."""
    if view.ndim == 2:
        return _one_stain(view, None, polarity, diameter)
    step = min(2 if side_of(view) < 400 else 4, *view.shape[:2])
    small = cv2.resize(view, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    least, most = (
        extreme.reduce(cv2.split(small)).astype(np.float32) for extreme in (np.minimum, np.maximum)
    )
    if (most - least).max() <= 0.05 * np.ptp(most):
        return _one_stain(view, None, polarity, diameter)
    top = most.max()
    if polarity == "bright" or (
        polarity == "auto" and ((most < 0.3 * top).mean() > 0.5 or (least < 0.1 * top).mean() > 0.5)
    ):
        dyes = [_one_stain(view, channel, polarity, diameter) for channel in (2, 1, 0)]
        bright = [dye for dye in dyes if dye and not dye.dark]
        if bright or polarity == "bright":
            # Nuclear dyes are blue, so that channel gives way only to a far clearer one.
            return max(
                bright, key=lambda dye: dye.typical.contrast * (4 if dye.channel == 2 else 1), default=None
            )
    return _stained(view, Slide.of(small), diameter)


def _one_stain(
    view: np.ndarray, channel: int | None, polarity: Polarity, diameter: float | None
) -> OneStain | None:
    plane = _plane(view, channel)
    noise = noise_of(plane)
    blobs = find_blobs(_without_glare(_despeckled(plane), noise), noise, dark_too=polarity != "bright")
    bright, dark = blobs.only(blobs.contrast > 0).capped(), blobs.only(blobs.contrast < 0).capped()
    for_bright, for_dark = bright.evidence(), dark.evidence()
    is_dark = for_dark > for_bright if polarity == "auto" else polarity == "dark"
    if (typical := (dark if is_dark else bright).typical(diameter)) is None:
        return None
    doubt = None
    if polarity == "auto" and min(for_bright, for_dark) > 0.2 * max(for_bright, for_dark):
        doubt = (
            "Bright and dark spots are about as clear, so they may be texture. If not, set segment.polarity."
        )
    elif typical.contrast < 1.5 * noise:
        doubt = "The objects hardly stand out from the noise."
    # Noise of any grain is as often bright as dark, and has no outlines as clear as even a faint nucleus's.
    if doubt and typical.edge < 0.74:
        return None
    return OneStain(typical, doubt, channel, is_dark, noise)


def _stained(view: np.ndarray, slide: Slide, diameter: float | None) -> Scene | None:
    def blobs_of(stain: stains.Stain, where: np.ndarray | None = None) -> Blobs:
        signal = slide.density(view, stain)
        blobs = find_blobs(signal if where is None else signal * where, noise_of(signal))
        return blobs.only(blobs.contrast > _FAINTEST_STAIN)

    if slide.blood:
        red_cells = blobs_of(stains.HAEMOGLOBIN, slide.density(view, slide.nuclear) < smear.CYTOPLASM)
        red_cell = red_cells.only(red_cells.diameter < side_of(view) / 3).capped().typical(diameter)
        return red_cell and Smear(red_cell, None, slide)
    blue = blobs_of(slide.nuclear).typical(diameter, likely=_LIKELY_IN_TISSUE)
    brown = slide.dab and blobs_of(stains.DAB).typical(
        diameter or (blue and blue.diameter), likely=_LIKELY_IN_TISSUE
    )
    if not (typical := blue or brown):
        return None
    doubt = (
        "The stain is so faint that nuclei may be missed."
        if typical.contrast < 1.5 * _FAINTEST_STAIN
        else None
    )
    return Section(typical, doubt, slide, brown.contrast if brown else None)


def _plane(image: np.ndarray, channel: int | None) -> np.ndarray:
    return np.ascontiguousarray(to_grey(image) if channel is None else image[..., channel])


def _despeckled(plane: np.ndarray) -> np.ndarray:
    return cv2.medianBlur(plane, 3).astype(np.float32, copy=False)


def _without_glare(plane: np.ndarray, noise: float) -> np.ndarray:
    """Clip what lies far beyond the objects, if they fill enough of the field to say where that is."""
    low, middle, high = np.percentile(plane.ravel()[:: plane.size // 2**12 | 1], [2, 50, 98])
    reach = 3 * max(middle - low, high - middle)
    return (
        np.clip(plane, np.float32(middle - reach), np.float32(middle + reach))
        if reach > 15 * noise
        else plane
    )

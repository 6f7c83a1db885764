"""Tell which kind of field an image is, and read its polarity, stain and size."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from morphotex.segmentation import smear, stains
from morphotex.segmentation.blobs import Blobs, Typical, find_blobs, noise_of
from morphotex.segmentation.morphology import side_of
from morphotex.segmentation.scenes import BloodFilm, Cytology, OneStain, Scene, Section, plane_of
from morphotex.segmentation.stains import Slide

Polarity = Literal["auto", "dark", "bright"]

#: A nucleus of 7 micrometres, scanned between 20x and 40x.
_LIKELY_IN_TISSUE = 18
#: Blobs of less optical density than this are no nuclei.
_FAINTEST_STAIN = 0.04
_COLOURLESS = "The ground has texture, and without colour nuclei are hard to tell from other dark matter."
_CHROMATIN = "The spots may be the chromatin of far larger nuclei. If so, set segment.diameter."
_AMBIGUOUS = "Bright and dark spots are about as clear, so they may be texture. If not, set segment.polarity."


def scene_of(view: np.ndarray, polarity: Polarity, diameter: float | None) -> Scene | None:
    """Read an image of a megapixel or so; ``None`` if it shows nothing."""
    if view.ndim == 2:
        return _one_stain(view, None, polarity, diameter)
    small = _quietened(view)
    least, most = (extreme.reduce(cv2.split(small)) for extreme in (np.minimum, np.maximum))
    if (most - least).max() <= 0.05 * np.ptp(most):
        return _one_stain(view, None, polarity, diameter)
    dark_ground = max((most < 0.3 * most.max()).mean(), (least < 0.1 * most.max()).mean()) > 0.5
    if polarity == "bright" or (polarity == "auto" and dark_ground):
        dyes = (_one_stain(view, channel, polarity, diameter) for channel in (2, 1, 0))
        bright = [dye for dye in dyes if isinstance(dye, OneStain) and not dye.dark]
        if bright or polarity == "bright":
            return max(bright, key=_as_nuclear_dye, default=None)
    slide = Slide.of(small)
    if slide.blood:
        return _blood_film(view, slide, diameter)
    return _cytology(view, slide, diameter) or _section(view, slide, diameter)


def _as_nuclear_dye(dye: OneStain) -> tuple[bool, float]:
    """Nuclear dyes are blue, so that channel gives way only to a far clearer one."""
    return dye.doubt is None, dye.typical.contrast * (10 if dye.channel == 2 else 1)


def _one_stain(
    view: np.ndarray, channel: int | None, polarity: Polarity, diameter: float | None
) -> Scene | None:
    plane = plane_of(view, channel)
    noise = noise_of(plane)
    signal = cv2.medianBlur(plane, 3).astype(np.float32, copy=False)
    low, middle, high = np.percentile(signal.ravel()[:: signal.size // 2**12 | 1], [2, 50, 98]).tolist()
    # If the objects fill enough of the field to show how bright they are, what is far brighter is glare.
    if (reach := 3 * max(middle - low, high - middle)) > 15 * noise:
        np.clip(signal, middle - reach, middle + reach, out=signal)
    blobs = find_blobs(signal, noise, dark_too=polarity != "bright")
    bright, dark = blobs.only(blobs.contrast > 0).capped(), blobs.only(blobs.contrast < 0).capped()
    for_bright, for_dark = bright.evidence(), dark.evidence()
    is_dark = for_dark > for_bright if polarity == "auto" else polarity == "dark"
    if (typical := (dark if is_dark else bright).typical(diameter)) is None:
        return None
    doubt = None
    if polarity == "auto" and min(for_bright, for_dark) > 0.2 * max(for_bright, for_dark):
        doubt = _AMBIGUOUS
    elif typical.contrast < 1.5 * noise:
        doubt = "The objects hardly stand out from the noise."
    # Dark spots in a pale ground that has texture too are a section photographed in grey.
    textured = for_bright > for_dark / 15 and (is_dark or doubt == _AMBIGUOUS)
    if textured and channel is None and middle > high / 2 and high - low > high / 4:
        section = _section(plane, Slide(np.full(3, high), stains.GREY), diameter)
        return section and replace(section, doubt=doubt or _COLOURLESS)
    # Noise of any grain is as often bright as dark, and has no outlines as clear as even a faint nucleus's.
    # Steep shading makes blobs at the border, which have hardly any.
    is_outlined = typical.edge >= (0.74 if doubt else 0.55)
    return OneStain(typical, doubt, channel, is_dark, noise) if is_outlined else None


def _blood_film(view: np.ndarray, slide: Slide, diameter: float | None) -> BloodFilm | None:
    haemoglobin = slide.density(view, stains.HAEMOGLOBIN) * (
        slide.density(view, slide.nuclear) < smear.CYTOPLASM
    )
    blobs = _stained_blobs(haemoglobin)
    red_cell = blobs.only(blobs.diameter < side_of(view) / 3).capped().typical(diameter)
    return red_cell and BloodFilm(red_cell, None, slide)


def _cytology(view: np.ndarray, slide: Slide, diameter: float | None) -> Cytology | None:
    """Look for well outlined cells on glass, and within them for smaller and darker bodies."""
    if slide.cytoplasm is None:
        return None
    level = np.float32(slide.cytoplasm)
    cells = _stained_blobs(np.minimum(slide.density(cv2.pyrDown(view), stains.GREY), level)).typical()
    if cells is None or cells.edge < 0.79:
        return None
    nuclei = _stained_blobs(np.maximum(slide.density(view, stains.GREY), 1.2 * level)).typical(diameter)
    if nuclei is None or nuclei.contrast < 0.3 * level or nuclei.diameter < 6:
        return None
    ratio = 2 * cells.diameter / nuclei.diameter
    # Loose tissue has nuclei with a little pale matter round them, but it is less well outlined.
    if (ratio > 2.6 and nuclei.edge > 0.77) or (ratio > 1.4 and min(cells.edge, nuclei.edge) > 0.84):
        return Cytology(nuclei, None, slide, slide.cytoplasm, ratio)
    return None


def _section(view: np.ndarray, slide: Slide, diameter: float | None) -> Section | None:
    blobs = _stained_blobs(slide.density(view, slide.nuclear))
    blue, brown = blobs.typical(diameter, _LIKELY_IN_TISSUE), None
    if slide.dab:
        known = blue.diameter if blue else diameter
        brown = _stained_blobs(slide.density(view, stains.DAB)).typical(known, _LIKELY_IN_TISSUE)
    if (typical := blue or brown) is None:
        return None
    faint = typical.contrast < 1.5 * _FAINTEST_STAIN
    doubt = "The stain is so faint that nuclei may be missed." if faint else None
    if diameter is None and blue and _may_be_chromatin(blue, blobs):
        doubt = _CHROMATIN
    return Section(typical, doubt, slide, brown.contrast if brown else None)


def _may_be_chromatin(typical: Typical, blobs: Blobs) -> bool:
    """Say whether several far larger blobs are better outlined than the typical one."""
    larger = (blobs.diameter > 4 * typical.diameter) & (blobs.edge > typical.edge + 0.1)
    return int(larger.sum()) >= 3


def _stained_blobs(density: np.ndarray) -> Blobs:
    blobs = find_blobs(density, noise_of(density))
    return blobs.only(blobs.contrast > _FAINTEST_STAIN)


def _quietened(view: np.ndarray) -> np.ndarray:
    """Shrink an image enough to be rid of its noise, and little enough to keep its cells' colours."""
    zoom = 1 / min(2 if side_of(view) < 400 else 4, *view.shape[:2])
    return cv2.resize(view, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)

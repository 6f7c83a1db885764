"""Tell the stains of a bright-field image by their optical density (Ruifrok and Johnston 2001)."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from morphotex.pixels import to_rgb

#: A stain is measured by weights of the red, green and blue densities.
Stain = tuple[float, float, float]

#: It all but cancels eosin and blood.
HAEMATOXYLIN: Stain = (1.0, 0.0, -0.35)
#: It cancels haematoxylin.
DAB: Stain = (-0.4, 0.0, 0.9)
#: Nothing else in a blood film absorbs much blue.
HAEMOGLOBIN: Stain = (0.0, 0.0, 1.0)
GREY: Stain = (1 / 3, 1 / 3, 1 / 3)
#: A pixel of less density than this is bare glass.
_GLASS = 0.05


class Slide(NamedTuple):
    """What the colours of a bright-field image show.

    Attributes
    ----------
    white : ndarray
        The colour of bare glass.
    nuclear : tuple
        The nuclei's stain, with the counterstain cancelled. In a blood film the usual nucleus measures 1.
    blood : bool
        Whether purple nuclei lie among cells of quite another colour, as in a blood film.
    dab : bool
        Whether there is brown stain.
    cytoplasm : float or None
        The usual `GREY` density of what is not glass, if a good part of the image is.
    """

    white: np.ndarray
    nuclear: Stain = HAEMATOXYLIN
    blood: bool = False
    dab: bool = False
    cytoplasm: float | None = None

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        """Read an RGB image that is shrunk enough to be free of noise."""
        pixels = image.reshape(-1, 1, 3).astype(np.float32)
        light = cv2.transform(pixels, np.ones((1, 3))).ravel()
        slide = cls(np.maximum(pixels[light >= _top(light, 0.05)].mean(axis=(0, 1)), 1e-3))
        densities = np.log(slide.white + slide._stray) - slide._logs(pixels)[:, 0]
        red, green, blue = densities.T.copy()
        grey, purple = (red + green + blue) / 3, green - blue
        # About 1.5 for a film's nuclei, 0.8 for haematoxylin and eosin, 0.3 for red cells, -0.4 for DAB.
        hue, top = purple / np.maximum(grey, _GLASS), _top(purple, 0.0004)
        nuclei = purple > 0.6 * top
        rest = (grey > _GLASS) & ~nuclei
        if top > 0.2 and 0.02 < rest.mean() < 0.9:
            of_nuclei = np.median(hue[nuclei])
            if of_nuclei > 0.9 and -0.2 < np.median(hue[rest]) < of_nuclei - 0.4:
                red_cells = rest & (blue >= np.median(blue[rest]))
                return slide._replace(nuclear=_unlike_red_cells(densities, red_cells), blood=True)
        brown = (hue < -0.2) & (blue - 0.45 * red > 0.3)
        # Beside more eosin, what looks brown is blood or pigment.
        if brown.mean() > 0.0005 and brown.sum() > np.count_nonzero((green > 1.5 * red) & (purple > 0.1)):
            leak = np.clip(np.median(red[brown] / blue[brown]), 0.3, 0.6)
            # A counterstain is about half as strong as the haematoxylin of H&E.
            return slide._replace(nuclear=(2, 0, -2 * leak), dab=True)
        stained = grey > 2 * _GLASS
        return slide._replace(cytoplasm=_top(grey[stained], 0.5)) if 0 < stained.mean() < 0.7 else slide

    def density(self, image: np.ndarray, stain: Stain) -> np.ndarray:
        """Return how much of a stain each pixel of an image holds."""
        weights = np.array(stain, float)
        return cv2.transform(
            self._logs(image), np.r_[-weights, weights @ np.log(self.white + self._stray)][None]
        )

    @property
    def _stray(self) -> float:
        """Stray light keeps the darkest pixels from being infinitely dense."""
        return float(self.white.max()) / 32

    def _logs(self, image: np.ndarray) -> np.ndarray:
        return cv2.log(np.add(to_rgb(image), np.float32(self._stray), dtype=np.float32))


def _unlike_red_cells(densities: np.ndarray, red_cells: np.ndarray) -> Stain:
    """Return the green density, less what the red and the blue foretell of it in a red cell."""
    red, green, blue = np.median(densities[red_cells], axis=0)
    foretold = green / max(red**2 + blue**2, 1e-6)
    weights = np.array([-foretold * red, 1, -foretold * blue])
    stain = densities @ weights
    usual = np.median(stain[stain >= min(stain.max() / 3, stain.max())])
    return tuple(weights / max(usual, 0.1))


def _top(values: np.ndarray, share: float) -> float:
    place = -1 - int(share * len(values))
    return float(np.partition(values, place)[place])

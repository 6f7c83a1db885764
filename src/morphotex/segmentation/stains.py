"""Tell the stains of a bright-field image by their optical density (Ruifrok and Johnston 2001)."""

from typing import NamedTuple, Self

import cv2
import numpy as np

#: A stain is measured by weights of the red, green and blue densities.
Stain = tuple[float, float, float]

#: It all but cancels eosin and blood.
HAEMATOXYLIN: Stain = (1.0, 0.0, -0.35)
#: It cancels haematoxylin.
DAB: Stain = (-0.4, 0.0, 0.9)
#: Nothing else in a blood film absorbs much blue.
HAEMOGLOBIN: Stain = (0.0, 0.0, 1.0)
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
    """

    white: np.ndarray
    nuclear: Stain = HAEMATOXYLIN
    blood: bool = False
    dab: bool = False

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        """Read an RGB image that is shrunk enough to be free of noise."""
        pixels = image.reshape(-1, 1, 3).astype(np.float32)
        light = cv2.transform(pixels, np.ones((1, 3))).ravel()
        slide = cls(np.maximum(pixels[light >= _top(light, 0.05)].mean(axis=(0, 1)), 1e-3))
        red, green, blue = (slide.density(pixels, tuple(stain)).ravel() for stain in np.eye(3))
        grey, purple = (red + green + blue) / 3, green - blue
        # About 1.5 for a film's nuclei, 0.8 for haematoxylin and eosin, 0.3 for red cells, -0.4 for DAB.
        hue, top = purple / np.maximum(grey, _GLASS), _top(purple, 0.0004)
        nuclei = purple > 0.6 * top
        rest = (grey > _GLASS) & ~nuclei
        if top > 0.2 and 0.02 < rest.mean() < 0.9:
            of_rest = np.median(hue[rest])
            if of_rest > -0.2 and np.median(hue[nuclei]) > max(0.9, of_rest + 0.4):
                red_cells = rest & (blue >= np.median(blue[rest]))
                r, g, b = (np.median(channel[red_cells]) for channel in (red, green, blue))
                # The green density, less what the red and the blue foretell of it in a red cell.
                weights = np.array([-g * r, r * r + b * b, -g * b]) / max(r * r + b * b, 1e-6)
                stain = weights @ (red, green, blue)
                usual = max(np.median(stain[stain >= min(stain.max() / 3, stain.max())]), 0.1)
                return slide._replace(nuclear=tuple(weights / usual), blood=True)
        brown = (hue < -0.2) & (blue - 0.45 * red > 0.3)
        if brown.mean() > 0.0005:
            return slide._replace(
                nuclear=(1, 0, -np.clip(np.median(red[brown] / blue[brown]), 0.3, 0.6)), dab=True
            )
        return slide

    def density(self, image: np.ndarray, stain: Stain) -> np.ndarray:
        """Return how much of a stain each pixel of an RGB image holds."""
        # Stray light keeps the darkest pixels from being infinitely dense.
        stray, weights = float(self.white.max()) / 32, np.array(stain, float)
        logs = cv2.log(np.add(image, np.float32(stray), dtype=np.float32))
        return cv2.transform(logs, np.r_[-weights, weights @ np.log(self.white + stray)][None])


def _top(values: np.ndarray, share: float) -> float:
    place = -1 - int(share * len(values))
    return float(np.partition(values, place)[place])

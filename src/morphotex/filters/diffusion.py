"""Edge-preserving diffusion. Borders are replicated, channels filtered apart, and the result is float."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from morphotex.errors import ImageError
from morphotex.filters.base import Filter
from morphotex.jit import kernel
from morphotex.parameters import Positive, Share

Steps = Annotated[int, Field(ge=1, le=1000)]
#: The most windows from which the speckle's strength is estimated at each step.
_WINDOWS = 4096


def _by_channel(work: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    values = image.astype(np.float32)
    return work(values) if image.ndim == 2 else cv2.merge([work(plane) for plane in cv2.split(values)])


def _exchange(values: np.ndarray, downward: np.ndarray, rightward: np.ndarray) -> None:
    """Give each pixel the flow from the one below it and the one to its right, which keeps the sum."""
    values[:-1] += downward
    values[1:] -= downward
    values[:, :-1] += rightward
    values[:, 1:] -= rightward


@dataclass(eq=False, repr=False)
class PeronaMalik(Filter):
    """The anisotropic diffusion of Perona and Malik (1990).

    Parameters
    ----------
    kappa : float
        The contrast, as a share of the grey scale, above which an edge stops diffusing.
    rate : float
        The step size; above 0.25 the scheme is unstable.
    conduction : {"exponential", "rational"}
        exp(-(d / kappa)²), which favours sharp edges, or 1 / (1 + (d / kappa)²), which favours wide areas.
    """

    steps: Steps = 20
    kappa: Annotated[Positive, Field(ge=1e-6)] = 0.1
    rate: Annotated[float, Field(gt=0, le=0.25)] = 0.2
    conduction: Literal["exponential", "rational"] = "exponential"

    def apply(self, image: np.ndarray) -> np.ndarray:
        return _by_channel(self._diffuse, image)

    def _diffuse(self, values: np.ndarray) -> np.ndarray:
        for _ in range(self.steps):
            _exchange(values, self._flow(np.diff(values, axis=0)), self._flow(np.diff(values, axis=1)))
        return values

    def _flow(self, difference: np.ndarray) -> np.ndarray:
        contrast = np.square(difference / np.float32(255 * self.kappa))
        conducts = np.exp(-contrast) if self.conduction == "exponential" else 1 / (1 + contrast)
        return np.float32(self.rate) * conducts * difference


@dataclass(eq=False, repr=False)
class SRAD(Filter):
    """The speckle-reducing anisotropic diffusion of Yu and Acton (2002), for log-compressed ultrasound.

    Parameters
    ----------
    rate : float
        The step size.
    region : (top, left, bottom, right) or None
        A patch of even tissue, in shares of the image, whose variation is the speckle's. Without one, it is
        the median variation of 5 x 5 windows, leaving out the black beyond the scan sector.
    """

    steps: Steps = 50
    rate: Annotated[float, Field(gt=0, le=1)] = 0.5
    region: tuple[Share, Share, Share, Share] | None = None

    def apply(self, image: np.ndarray) -> np.ndarray:
        return _by_channel(self._diffuse, image)

    def _diffuse(self, values: np.ndarray) -> np.ndarray:
        low, span = values.min(), np.ptp(values)
        if span == 0:
            return values
        windows = self._even_windows(values)
        echo = np.exp((values - low) / span)
        for step in range(self.steps):
            samples = echo.ravel()[windows]
            speckle = float(np.median(samples.var(axis=1) / samples.mean(axis=1) ** 2)) if samples.size else 0
            if speckle < 1e-12:  # What rounding leaves of no variation at all.
                if step == 0:
                    return values
                break
            srad_step(echo, speckle, self.rate)
        return np.log(echo).clip(0, 1) * span + low

    def _even_windows(self, values: np.ndarray) -> np.ndarray:
        """Return the flat pixel numbers of the windows that measure the speckle, one window per row."""
        rows, columns = values.shape
        numbers = np.arange(values.size).reshape(rows, columns)
        if self.region is not None:
            top, left, bottom, right = np.rint(np.multiply(self.region, (rows, columns) * 2)).astype(int)
            patch = numbers[top:bottom, left:right]
            if patch.size < 2:
                raise ImageError(
                    f"SRAD's region {list(self.region)} holds under two pixels of this {columns} x {rows} "
                    "image. Give a larger one, as shares: [top, left, bottom, right]."
                )
            return patch.reshape(1, -1)
        # A window is beyond the sector if even its brightest pixel is within compression noise of black.
        lit = cv2.dilate(values, np.ones((5, 5), np.uint8)) > values.min() + 0.02 * np.ptp(values)
        corners = numbers[:-4, :-4][lit[2:-2, 2:-2]]
        return corners[:: corners.size // _WINDOWS + 1, None] + numbers[:5, :5].ravel()


def srad_step(echo: np.ndarray, speckle: float, rate: float) -> None:
    """Diffuse a positive ``float32`` image once, in place; ``speckle`` is the paper's q₀²."""
    padded = cv2.copyMakeBorder(echo, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    conducts = _srad_conduction(padded, np.float32(speckle)) * np.float32(rate / 4)
    _exchange(echo, conducts[1:] * np.diff(echo, axis=0), conducts[:, 1:] * np.diff(echo, axis=1))


@kernel
def _srad_conduction(padded: np.ndarray, speckle: np.float32) -> np.ndarray:
    conducts = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    one, half, quarter = np.float32(1), np.float32(0.5), np.float32(0.25)
    for row in range(conducts.shape[0]):
        above, line, below, out = padded[row], padded[row + 1], padded[row + 2], conducts[row]
        for i in range(out.size):
            centre = line[i + 1]
            north, south = above[i + 1] - centre, below[i + 1] - centre
            west, east = line[i] - centre, line[i + 2] - centre
            squares = north * north + south * south + west * west + east * east
            shift = quarter * (north + south + west + east)
            variation = (half * squares - shift * shift) / ((centre + shift) * (centre + shift))
            out[i] = min(one, speckle * (one + speckle) / (speckle * speckle + variation))
    return conducts

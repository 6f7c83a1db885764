"""The switching median: find the impulses, then replace them and nothing else.

The kernels run along the padded image as one flat array, in which a neighbour is a fixed offset, so that
their loops are long enough for vector instructions. The casts keep those instructions one byte wide.
"""

from dataclasses import dataclass
from math import comb
from typing import Any

import cv2
import numpy as np
from numpy import uint8

from morphotex.filters.base import Filter
from morphotex.jit import kernel

_REACH = 3
_BLOCK = 4096
#: The chance that noise alone may make an impulse look like part of a real area.
_FALSE_AREA = 1e-5
#: Lone impulses that fix their rate to about 2%.
_ENOUGH_HITS = 2500


def _tolerated_rates() -> np.ndarray:
    """Return, for each k, the impulse rate up to which k equal pixels among 24 are too many for chance."""
    rates = np.geomspace(1e-9, 0.999, 2000)
    exactly = np.array([comb(24, k) * rates**k * (1 - rates) ** (24 - k) for k in range(25)])
    at_least = np.cumsum(exactly[::-1], axis=0)[::-1]
    return np.where(at_least <= _FALSE_AREA, rates, 0).max(axis=1)


_TOLERATED_RATES = _tolerated_rates()


@dataclass(eq=False, repr=False)
class SwitchingMedian(Filter):
    """Remove salt-and-pepper noise, and leave every other pixel as it is.

    Only a pixel at 0 or in level 255 can be an impulse. It becomes the median of the sound pixels in the
    smallest window, up to 7 x 7, that has any, and stays if none has. Channels are filtered apart.

    Parameters
    ----------
    keep_areas : bool
        Keep real black and white: a pixel is sound if more of its 5 x 5 window has its value than the
        image's own rate of lone impulses explains. An image with no lone impulse is then unchanged.
        Otherwise every 0 and 255 is an impulse.
    """

    keep_areas: bool = True

    def apply(self, image: np.ndarray) -> np.ndarray:
        interior = np.s_[_REACH:-_REACH, _REACH:-_REACH]
        padded = cv2.copyMakeBorder(image, *[_REACH] * 4, cv2.BORDER_CONSTANT, value=(128,) * 3)
        sound = np.zeros(padded.shape, uint8)
        sound[interior] = 1
        right = 1 if image.ndim == 2 else image.shape[2]
        layout = padded.ravel(), sound.ravel(), right, right * padded.shape[1]

        company = len(_TOLERATED_RATES)
        if self.keep_areas:
            company = int(_TOLERATED_RATES.searchsorted(_impulse_rate(*layout)))
        if company == 0:
            return image
        _mark_impulses(*layout, company)

        ceiling = uint8(255) if image.dtype == uint8 else np.float32(np.inf)
        _fill(*layout, ceiling)
        return padded[interior].copy()


@kernel
def _around(values: np.ndarray, start: int, right: int, down: int) -> tuple[np.ndarray, ...]:
    """Return the eight views whose element i is a neighbour of element ``start + i``."""
    above, below = start - down, start + down
    return (
        values[above - right :], values[above:], values[above + right :], values[start - right :],
        values[start + right :], values[below - right :], values[below:], values[below + right :],
    )  # fmt: skip


@kernel(forceinline=True)
def _white(value: Any) -> bool:
    """Say whether a value is in the top grey level; the white of a 16-bit array is 255.996."""
    return (value >= 255) & (value < 256)


@kernel
def _impulse_rate(pixels: np.ndarray, inside: np.ndarray, right: int, down: int) -> float:
    """Estimate half the noise density: how often a pixel is white amid darker ones, or black amid lighter.

    Noise ignores a pixel's surroundings, whereas real areas, lines and highlights never stand alone.
    """
    chances = hits = 0
    end = pixels.size - down - right
    for sweep in range(8):  # Each samples the whole image, so heavy noise is known after one.
        for start in range(down + right + sweep * _BLOCK, end, 8 * _BLOCK):
            a, b, c, d, e, f, g, h = _around(pixels, start, right, down)
            centre, real = pixels[start:], inside[start:]
            more_chances = more_hits = np.uint16(0)
            for i in range(min(_BLOCK, end - start)):
                dark = (max(a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]) < 192) & (real[i] != 0)
                light = (min(a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]) >= 64) & (real[i] != 0)
                more_chances = np.uint16(more_chances + dark + light)
                more_hits = np.uint16(more_hits + ((dark & _white(centre[i])) | (light & (centre[i] == 0))))
            chances += int(more_chances)
            hits += int(more_hits)
        if hits > _ENOUGH_HITS:
            break
    return hits / max(chances, 1)


@kernel
def _tally(value: Any) -> Any:
    """Count a black pixel in the low half of a byte, and a white one in the high half."""
    return uint8(1) if value == 0 else uint8(16) if _white(value) else uint8(0)


@kernel
def _mark_impulses(pixels: np.ndarray, sound: np.ndarray, right: int, down: int, company: int) -> None:
    """Clear ``sound`` at each extreme pixel with fewer than ``company`` equals in its 5 x 5 window."""
    tallies = np.empty(_BLOCK + 4 * right, uint8)
    end = pixels.size - 2 * (down + right)
    for start in range(2 * (down + right), end, _BLOCK):
        count = min(_BLOCK, end - start)
        left = start - 2 * right
        p, q, r = pixels[left - 2 * down :], pixels[left - down :], pixels[left:]
        s, t = pixels[left + down :], pixels[left + 2 * down :]
        for i in range(count + 4 * right):
            tallies[i] = _tally(p[i]) + _tally(q[i]) + _tally(r[i]) + _tally(s[i]) + _tally(t[i])
        b, c, d, e = tallies[right:], tallies[2 * right :], tallies[3 * right :], tallies[4 * right :]
        centre, flags = pixels[start:], sound[start:]
        for i in range(count):
            v, w, x, y, z = tallies[i], b[i], c[i], d[i], e[i]
            blacks = uint8((v & 15) + (w & 15) + (x & 15) + (y & 15) + (z & 15))
            whites = uint8((v >> 4) + (w >> 4) + (x >> 4) + (y >> 4) + (z >> 4))
            pepper = (centre[i] == 0) & (blacks <= uint8(company))
            salt = _white(centre[i]) & (whites <= uint8(company))
            flags[i] &= uint8(not (pepper | salt))


@kernel
def _ordered(a: Any, b: Any) -> tuple[Any, Any]:
    return min(a, b), max(a, b)


@kernel
def _halfway(a: Any, b: Any) -> Any:
    if isinstance(a, np.float32):
        return np.float32(0.5) * (a + b)
    return uint8((np.uint16(a) + np.uint16(b) + 1) >> 1)


@kernel
def _median_of_first(count: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any) -> Any:
    """Return the median of the ``count`` smallest of eight values, by a sorting network."""
    (a, c), (b, d), (e, g), (f, h) = _ordered(a, c), _ordered(b, d), _ordered(e, g), _ordered(f, h)
    (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    (a, b), (c, d), (e, f), (g, h) = _ordered(a, b), _ordered(c, d), _ordered(e, f), _ordered(g, h)
    (c, e), (d, f) = _ordered(c, e), _ordered(d, f)
    (b, e), (d, g) = _ordered(b, e), _ordered(d, g)
    (b, c), (d, e) = _ordered(b, c), _ordered(d, e)
    low = d if count > 6 else c if count > 4 else b if count > 2 else a
    high = e if count > 7 else d if count > 5 else c if count > 3 else b if count > 1 else a
    return _halfway(low, high)


@kernel
def _fill(pixels: np.ndarray, sound: np.ndarray, right: int, down: int, ceiling: Any) -> None:
    """Replace the impulses, in place."""
    sortable = np.empty_like(pixels)  # Impulses at the ceiling sort last.
    for i in range(pixels.size):
        value = pixels[i]
        sortable[i] = value if sound[i] else ceiling
    counts, stranded = np.empty(_BLOCK, uint8), np.zeros(_BLOCK, uint8)
    words, found = stranded.view(np.uint64), np.empty((2 * _REACH + 1) ** 2, pixels.dtype)
    end = pixels.size - _REACH * (down + right)
    for start in range(_REACH * (down + right), end, _BLOCK):
        flags, out = sound[start:], pixels[start : min(start + _BLOCK, end)]
        a, b, c, d, e, f, g, h = _around(sound, start, right, down)
        for i in range(out.size):
            counts[i] = a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i]
        for i in range(out.size):
            stranded[i] = ((counts[i] | flags[i]) == 0) & (_tally(out[i]) != 0)
        s, t, u, v, w, x, y, z = _around(sortable, start, right, down)
        for i in range(out.size):
            value, middle = (
                out[i],
                _median_of_first(counts[i], s[i], t[i], u[i], v[i], w[i], x[i], y[i], z[i]),
            )
            out[i] = value if flags[i] or counts[i] == 0 else middle
        # Impulses with no sound neighbour are rare, so they are sought eight at a time.
        for word in range(-(-out.size // 8)):
            if words[word]:
                for i in range(8 * word, min(8 * word + 8, out.size)):
                    if stranded[i]:
                        _fill_from_afar(pixels, sound, start + i, right, down, found)


@kernel
def _fill_from_afar(
    pixels: np.ndarray, sound: np.ndarray, place: int, right: int, down: int, found: np.ndarray
) -> None:
    """Replace an impulse from its 5 x 5 or 7 x 7 window; if nothing there is sound, leave it."""
    count = 0
    for reach in range(2, _REACH + 1):
        for row in range(-reach, reach + 1):
            for column in range(-reach, reach + 1):
                other = place + row * down + column * right
                if sound[other]:
                    slot = count
                    while slot and found[slot - 1] > pixels[other]:
                        found[slot] = found[slot - 1]
                        slot -= 1
                    found[slot] = pixels[other]
                    count += 1
        if count:
            pixels[place] = _halfway(found[(count - 1) // 2], found[count // 2])
            return

"""Part touching objects: cut a mask at every narrowing, then rejoin the pieces that make one ellipse."""

import cv2
import numpy as np

from morphotex.jit import kernel
from morphotex.segmentation.morphology import as_bytes, blurred
from morphotex.segmentation.tiles import relabelled
from morphotex.segmentation.watershed import watershed

#: What a worse fit to an ellipse counts for, beside a neck or a valley in the signal of the same share.
_MISFIT = 1.5
#: A larger union is a little likelier to be two objects: this is added for each factor of e.
_SIZE = 0.1


def parted(
    binary: np.ndarray, signal: np.ndarray | None, diameter: float, least: float, parting: float
) -> np.ndarray:
    """Number the objects of a mask from 1, without those of a diameter under ``least``.

    Parameters
    ----------
    signal
        0 on the ground and about 1 in the objects. Without it, shape alone decides.
    diameter
        The typical object's, in pixels.
    parting
        Two pieces are one object unless the signs of a border between them add up to this. A neck counts as
        the share by which it is narrower than the smaller piece.
    """
    depth = cv2.distanceTransform(as_bytes(binary), cv2.DIST_L2, cv2.DIST_MASK_5)
    np.minimum(depth, max(binary.shape), out=depth)  # It is infinite if there is no ground.
    signal = np.ones_like(depth) if signal is None else np.maximum(signal, np.float32(0.02))
    # Each peak of depth or of signal starts a piece.
    height = cv2.addWeighted(np.sqrt(depth), diameter**-0.5, np.log(signal) * binary, 0.3, 0)
    height = blurred(height, max(diameter / 25, 0.6))
    height = (height + 9) * binary  # Lifted clear of the ground, so that every object has a peak.
    peaks = binary & (height == cv2.dilate(height, np.ones((3, 3), np.uint8)))
    count, markers = cv2.connectedComponents(as_bytes(peaks))
    pieces = watershed(cv2.addWeighted(height, -100, height, 0, 1050, dtype=cv2.CV_8U), markers, binary)
    sums, peak_depths, borders = _survey(pieces, signal, depth, count)
    owners = _rejoined(sums, peak_depths, borders, diameter, parting)
    kept = sums[:, 0] >= max(np.pi / 4 * least**2, 4)
    return relabelled(pieces, (np.cumsum(kept) * kept)[owners])


def _rejoined(
    sums: np.ndarray, peak_depths: np.ndarray, borders: np.ndarray, diameter: float, parting: float
) -> np.ndarray:
    """Return the piece that each one joins, and move its ``sums`` there.

    In each round, two pieces join if each is the other's best neighbour.
    """
    count = len(sums)
    owners, ends = np.arange(count), borders[:, :2].T.astype(np.int64)
    lengths: np.ndarray
    lengths, levels, widths = np.ones(len(borders)), borders[:, 2], borders[:, 3]
    while len(lengths):
        codes, pair = np.unique(ends.min(axis=0) * count + ends.max(axis=0), return_inverse=True)
        ends, widest = np.array(np.divmod(codes, count)), np.zeros(len(codes))
        np.maximum.at(widest, pair, widths)
        lengths, levels, widths = np.bincount(pair, lengths), np.bincount(pair, levels), widest
        parts = sums[ends]
        union = parts.sum(axis=0)
        neck = 1 - np.minimum(widths / peak_depths[ends].min(axis=0), 1)
        means = parts[..., 6] / parts[..., 0]
        valley = np.maximum(1 - levels / lengths / means.min(axis=0), -0.1)
        valley *= np.minimum(0.2 + 6 * neck, 1)  # With no notch in the outline, it is likely chromatin.
        misfit = (_ellipse_area(union) - _ellipse_area(parts).sum(axis=0)) / union[:, 0]
        size = np.log(union[:, 0] / (np.pi / 4 * diameter**2))
        merit = parting - neck - valley - _MISFIT * misfit - _SIZE * size
        merit += 1e-12 * np.arange(len(merit))  # No ties, so that no piece joins two at once.
        best = np.zeros(count)
        np.maximum.at(best, ends.ravel(), np.tile(merit, 2))
        joining = (best[ends] == merit).all(axis=0)
        if not joining.any():
            break
        (first, second), moved = ends[:, joining], np.arange(count)
        moved[second], sums[first], sums[second] = first, union[joining], 0
        peak_depths[first] = np.maximum(peak_depths[first], peak_depths[second])
        owners, ends = moved[owners], moved[ends[:, ~joining]]
        lengths, levels, widths = lengths[~joining], levels[~joining], widths[~joining]
    return owners


def _ellipse_area(sums: np.ndarray) -> np.ndarray:
    """Return the area of the ellipse of the same moments. Any other shape is smaller than that."""
    y, x, yy, xy, xx = np.moveaxis(sums[..., 1:6] / sums[..., :1], -1, 0)
    return 4 * np.pi * np.sqrt((yy - y * y + 1 / 12) * (xx - x * x + 1 / 12) - (xy - x * y) ** 2)


@kernel
def _survey(
    pieces: np.ndarray, signal: np.ndarray, depth: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each piece's moments and summed signal, its greatest depth, and the pixels of the borders.

    A pixel of a border has the numbers of both pieces, the signal and the depth.
    """
    # The first item only tells Numba the type of the list.
    sums, peak_depths, borders = np.zeros((count, 7)), np.zeros(count), [0.0]
    rows, columns = pieces.shape
    for y in range(rows):
        for x in range(columns):
            piece = pieces[y, x]
            if not piece:
                continue
            for place, term in enumerate((1, y, x, y * y, x * y, x * x)):
                sums[piece, place] += term
            sums[piece, 6] += signal[y, x]
            peak_depths[piece] = max(peak_depths[piece], depth[y, x])
            for v, u in ((min(y + 1, rows - 1), x), (y, min(x + 1, columns - 1))):
                if pieces[v, u] and pieces[v, u] != piece:
                    level, width = min(signal[y, x], signal[v, u]), max(depth[y, x], depth[v, u])
                    borders.extend([np.float64(piece), np.float64(pieces[v, u]), level, width])
    return sums, peak_depths, np.array(borders[1:]).reshape(-1, 4)

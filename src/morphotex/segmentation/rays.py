"""Trace the outline of a blob: the closed path round a seed along which the signal falls most steeply.

The path crosses each ray from the seed once, and is found by dynamic programming. It needs no threshold,
so it follows the dark rim of a pale nucleus as well as the edge of a solid one.
"""

from typing import NamedTuple

import numpy as np

from morphotex.jit import kernel

RAYS = 32
#: Each radius is this many times the last. An outline moves by two radii a ray at most.
_STEP = 1.12
#: The cost of moving by one radius, in units of a perfect edge.
_BEND = 0.02
#: The share of an edge that counts against every path outside it, so that the innermost outline wins a tie.
_ENCLOSED = 0.02
_SINES, _COSINES = (
    wave(np.linspace(0, 2 * np.pi, RAYS, endpoint=False, dtype=np.float32)) for wave in (np.sin, np.cos)
)


class Traces(NamedTuple):
    """The outline round each seed.

    Attributes
    ----------
    points : ndarray of shape (seeds, RAYS, 2)
        Rows and columns.
    edge : ndarray
        From -1 to 1, which is a steep fall outwards all the way round.
    inside : ndarray
        The mean of the signal within the outline.
    """

    points: np.ndarray
    diameter: np.ndarray
    edge: np.ndarray
    inside: np.ndarray


def trace(signal: np.ndarray, seeds: np.ndarray, slopes: np.ndarray, least: float, most: float) -> Traces:
    """Outline a blob of a radius from ``least`` to ``most`` round each (row, column) seed.

    ``slopes`` is for each seed the fall in a pixel that counts as half an edge; negative for a dark blob.
    """
    radii = least * _STEP ** np.arange(np.log(most / least) // np.log(_STEP) + 1)
    points, measures = _trace(signal, *(np.ascontiguousarray(a, np.float32) for a in (seeds, slopes, radii)))
    return Traces(points, *measures)


@kernel
def steps(signal: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """Return the mean fall of the signal across each outline, over a share of its radius either side."""
    falls = np.zeros(len(points))
    for blob, outline in enumerate(points):
        row, column = outline[:, 0].mean(), outline[:, 1].mean()
        for y, x in outline:
            for sign in (1, -1):
                v = min(max(round(y - sign * reach * (y - row)), 0), signal.shape[0] - 1)
                u = min(max(round(x - sign * reach * (x - column)), 0), signal.shape[1] - 1)
                falls[blob] += sign * signal[v, u] / RAYS
    return falls


@kernel
def _trace(
    signal: np.ndarray, seeds: np.ndarray, slopes: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    points, measures = np.empty((len(seeds), RAYS, 2), np.float32), np.zeros((3, len(seeds)))
    edges, values = np.empty((2, RAYS, len(radii)), np.float32)
    for seed in range(len(seeds)):
        row, column = seeds[seed]
        # A seed off the centre sees the far side badly, so it moves to the centroid and looks again.
        for _ in range(3):
            _sample(signal, row, column, slopes[seed], radii, edges, values)
            path, squares, down, across = _best_path(edges), 0.0, 0.0, 0.0
            for ray in range(RAYS):
                radius = radii[path[ray]]
                points[seed, ray] = row + radius * _SINES[ray], column + radius * _COSINES[ray]
                squares += radius**2
                down += radius**3 * _SINES[ray] * 2 / 3
                across += radius**3 * _COSINES[ray] * 2 / 3
            if np.hypot(down, across) < squares:
                break
            row, column = np.float32(row + down / squares), np.float32(column + across / squares)
        inside = weights = 0.0
        for ray in range(RAYS):
            measures[1, seed] += edges[ray, path[ray]] / RAYS
            for step in range(path[ray] + 1):
                inside += values[ray, step] * radii[step] ** 2
                weights += radii[step] ** 2
        measures[0, seed], measures[2, seed] = 2 * np.sqrt(squares / RAYS), inside / weights
    return points, measures


@kernel(fastmath=True)
def _sample(
    signal: np.ndarray,
    row: float,
    column: float,
    slope: float,
    radii: np.ndarray,
    edges: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill in the signal and its outward fall along each ray. The fall saturates: no one edge decides."""
    sign, half = np.float32(np.sign(slope)), np.float32(2 * abs(slope))
    for ray in range(RAYS):
        for step in range(len(radii)):
            y, x = int(row + 0.5 + radii[step] * _SINES[ray]), int(column + 0.5 + radii[step] * _COSINES[ray])
            if 0 < y < signal.shape[0] - 1 and 0 < x < signal.shape[1] - 1:
                down, across = signal[y - 1, x] - signal[y + 1, x], signal[y, x - 1] - signal[y, x + 1]
                outward = sign * (down * _SINES[ray] + across * _COSINES[ray])
                edges[ray, step] = outward / (np.sqrt(down * down + across * across) + half)
            else:
                # The frame of the image is a weak edge, which lets it close an outline that it cuts.
                y, x = min(max(y, 0), signal.shape[0] - 1), min(max(x, 0), signal.shape[1] - 1)
                edges[ray, step] = 0.25
            values[ray, step] = signal[y, x]


@kernel(fastmath=True)
def _best_path(edges: np.ndarray) -> np.ndarray:
    """Return a step for each ray. The middle turn of a path of one and a half all but closes on itself."""
    turns, steps = RAYS + RAYS // 2, edges.shape[1]
    near, far = np.float32(_BEND), np.float32(3 * _BEND)
    totals = np.full((turns + 1, steps + 4), -1e9, np.float32)
    totals[0, 2:-2] = 0
    for turn in range(turns):
        ray, enclosed = turn % RAYS, np.float32(0)
        for step in range(steps):
            moved = max(totals[turn, step + 1], totals[turn, step + 3]) - near
            jumped = max(totals[turn, step], totals[turn, step + 4]) - far
            totals[turn + 1, step + 2] = (
                edges[ray, step] - enclosed + max(totals[turn, step + 2], moved, jumped)
            )
            enclosed += np.float32(_ENCLOSED) * max(edges[ray, step], np.float32(0))
    path, place = np.empty(RAYS, np.int64), int(np.argmax(totals[turns]))
    for turn in range(turns - 1, RAYS // 4 - 1, -1):
        path[turn % RAYS], origin, best = place - 2, place, totals[turn, place]
        for move, cost in ((-1, near), (1, near), (-2, far), (2, far)):
            if totals[turn, origin + move] - cost > best:
                place, best = origin + move, totals[turn, origin + move] - cost
    return path

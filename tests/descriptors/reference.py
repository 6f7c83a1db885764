"""Slow, obvious versions of the local patterns, in exact arithmetic, and images on which to compare."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
from hypothesis import strategies as st

SQUARE = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


@st.composite
def images(draw, smallest=7, largest=11):
    """Grey images: with few levels, so that ties abound, or with many; 8-bit, or 16-bit as floats."""
    shape = draw(st.tuples(*[st.integers(smallest, largest)] * 2))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    levels = draw(st.sampled_from([2, 4, 12, 256]))
    image = random.integers(0, levels, shape) + random.integers(0, 257 - levels)
    if draw(st.booleans()):
        return image.astype(np.uint8)
    return (image + random.integers(0, 2, shape) / 256).astype(np.float32)


@cache
def _corners(points, radius):
    """For each neighbour, the pixels that it lies between and their weights."""
    ring = []
    for point in range(points):
        angle = 2 * math.pi * point / points
        y, x = Fraction(f"{-radius * math.sin(angle):.5f}"), Fraction(f"{radius * math.cos(angle):.5f}")
        places = {(r, c) for r in (math.floor(y), math.ceil(y)) for c in (math.floor(x), math.ceil(x))}
        ring.append([(r, c, (1 - abs(y - r)) * (1 - abs(x - c))) for r, c in places])
    return ring


def differences(image, points, radius):
    """Return each coded pixel's value and its neighbours minus it, as fractions."""
    exact = [[Fraction(value) for value in row] for row in image.tolist()]
    reach = math.ceil(radius)
    return [
        (
            exact[row][column],
            [
                sum(weight * exact[row + r][column + c] for r, c, weight in corners) - exact[row][column]
                for corners in _corners(points, radius)
            ],
        )
        for row in range(reach, image.shape[0] - reach)
        for column in range(reach, image.shape[1] - reach)
    ]


def code(bits):
    return sum(int(bit) << place for place, bit in enumerate(bits))


def smallest_rotation(value, points):
    text = f"{value:0{points}b}"
    return min(int(text[turn:] + text[:turn], 2) for turn in range(points))


@cache
def uniform_codes(points):
    runs = ["1" * ones + "0" * (points - ones) for ones in range(points + 1)]
    return sorted({int(run[turn:] + run[:turn], 2) for run in runs for turn in range(points)})


@cache
def _rotation_classes(points):
    return sorted({smallest_rotation(value, points) for value in range(2**points)})


def place(value, points, mapping):
    """Return a code's bin and the number of bins."""
    uniform = uniform_codes(points)
    if mapping == "u2":
        return uniform.index(value) if value in uniform else len(uniform), len(uniform) + 1
    if mapping == "riu2":
        return value.bit_count() if value in uniform else points + 1, points + 2
    if mapping == "ri":
        classes = _rotation_classes(points)
        return classes.index(smallest_rotation(value, points)), len(classes)
    return value, 2**points


def histogram(codes, points=8, mapping="u2", kinds=None, kind_count=1):
    """Return the shares of the codes' bins, jointly with ``kinds`` if given."""
    counts = np.zeros((kind_count, place(0, points, mapping)[1]))
    for value, kind in zip(codes, kinds or [0] * len(codes), strict=True):
        counts[int(kind), place(value, points, mapping)[0]] += 1
    return counts.ravel() / len(codes)


def lbp(image, points, radius, mapping):
    rings = [ring for _, ring in differences(image, points, radius)]
    return histogram([code(d >= 0 for d in ring) for ring in rings], points, mapping)


def ltp(image, points, radius, threshold):
    rings = [ring for _, ring in differences(image, points, radius)]
    upper = [code(d >= threshold for d in ring) for ring in rings]
    lower = [code(d <= -threshold for d in ring) for ring in rings]
    return np.concatenate([histogram(upper, points), histogram(lower, points)])


def _bright(centres):
    return [centre * len(centres) >= sum(centres) for centre in centres]


def clbp(image, points, radius, parts):
    centres, rings = zip(*differences(image, points, radius), strict=True)
    mean = sum(abs(d) for ring in rings for d in ring) / (len(rings) * points)
    signs = [code(d >= 0 for d in ring) for ring in rings]
    sizes = [code(abs(d) >= mean for d in ring) for ring in rings]
    bright = _bright(centres)
    both = [c * (points + 2) + place(s, points, "riu2")[0] for c, s in zip(bright, signs, strict=True)]
    found = {
        "S": histogram(signs, points, "riu2"),
        "M": histogram(sizes, points, "riu2"),
        "CS": histogram(signs, points, "riu2", bright, 2),
        "CM": histogram(sizes, points, "riu2", bright, 2),
        "CSM": histogram(sizes, points, "riu2", both, 2 * (points + 2)),
    }
    return np.concatenate([found[part] for part in parts.split("_")])


def brint(image, points, radius):
    centres, rings = zip(*differences(image, points, radius), strict=True)
    signs, sizes = [], []
    for ring in rings:
        arcs = np.reshape(np.array(ring, dtype=object), (8, -1))
        means = abs(arcs).sum(axis=1) / arcs.shape[1]
        signs.append(code(arcs.sum(axis=1) >= 0))
        sizes.append(code(means >= means.sum() / 8))
    return np.concatenate([histogram(codes, 8, "ri", _bright(centres), 2) for codes in (signs, sizes)])


def nrlbp(image, points, radius, threshold):
    votes = np.zeros(points + 2)
    for _, ring in differences(image, points, radius):
        certain, signs = code(abs(d) >= threshold for d in ring), code(d >= 0 for d in ring)
        agreeing = [value for value in uniform_codes(points) if value & certain == signs & certain]
        for value in agreeing:
            votes[value.bit_count()] += 1 / len(agreeing)
        votes[-1] += not agreeing
    return votes / votes.sum()


def ldp(image):
    values = image.astype(float)
    found = []
    for up, right in SQUARE[:4]:
        slope = values - np.roll(values, (-up, -right), (0, 1))
        codes = [
            code(slope[row, column] * slope[row + r, column + c] <= 0 for r, c in SQUARE)
            for row in range(2, image.shape[0] - 1)
            for column in range(2, image.shape[1] - 2)
        ]
        found.append(histogram(codes))
    return np.concatenate(found)


def tetra(image, directions):
    values = image.astype(float)

    def direction_and_size(row, column):
        h, v, d = (values[row + r, column + c] - values[row, column] for r, c in [(0, 1), (-1, 0), (-1, 1)])
        quadrant = {(True, True): 1, (False, True): 2, (False, False): 3, (True, False): 4}[h >= 0, v >= 0]
        return (
            (quadrant, h * h + v * v) if directions == 4 else (quadrant + 4 * (d < 0), h * h + v * v + d * d)
        )

    kinds = range(1, directions + 1)
    patterns = [(own, other) for own in kinds for other in kinds if other != own]
    counts = np.zeros((len(patterns) + 1, 59))
    for row in range(2, image.shape[0] - 1):
        for column in range(1, image.shape[1] - 2):
            own, size = direction_and_size(row, column)
            around = [direction_and_size(row + r, column + c) for r, c in SQUARE]
            for other in set(kinds) - {own}:
                value = code(theirs == other for theirs, _ in around)
                counts[patterns.index((own, other)), place(value, 8, "u2")[0]] += 1
            counts[-1, place(code(theirs >= size for _, theirs in around), 8, "u2")[0]] += 1
    return counts.ravel() / counts[-1].sum()

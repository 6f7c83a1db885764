"""The blocks that read pixels, in plain NumPy and OpenCV. Stored models were trained on these values."""

from math import ceil, sqrt

import cv2
import numpy as np
from scipy import stats

from morphotex.descriptors import CLBP
from morphotex.descriptors.standard.compass import symmetries
from morphotex.filters.geometry import resized, resized_mask
from morphotex.pixels import to_bytes, to_grey, to_rgb


def blurred(plane, sigma):
    return cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def derivative(plane, across, down, sigma=1):
    scale = sigma ** (across + down) / 2 ** (across % 2 + down % 2)
    size = 3 if across and down else 1
    return cv2.Sobel(plane, -1, across, down, ksize=size, scale=scale, borderType=cv2.BORDER_REFLECT)


def compressed(responses):
    return np.sign(responses) * np.log1p(3 * np.abs(responses))


def polar(rows, columns):
    down, across = ((2 * np.arange(side) + 1) / side - 1 for side in (rows, columns))
    radius = np.hypot(down[:, None], across) + 1e-6
    return radius, across / radius, down[:, None] / radius


def compass_planes(plane):
    across, down, planes = derivative(plane, 1, 0), derivative(plane, 0, 1), []
    for _ in range(4):
        planes += [across - np.abs(down), np.minimum(across, down) * sqrt(2)]
        across, down = down, -across
    return np.maximum(planes, 0)


def log_vector(covariance, floor):
    variances, axes = np.linalg.eigh(covariance)
    logarithm = (axes * np.log1p(np.maximum(variances, 0) / floor)) @ axes.T
    rows, columns = np.triu_indices(len(covariance))
    return logarithm[rows, columns] * np.where(rows == columns, 1, sqrt(2))


def gaussian(maps, weights):
    table, weights = maps.reshape(len(maps), -1).astype(float), np.ravel(weights).astype(float)
    extended = np.append(np.average(table, axis=1, weights=weights) / 2, 1)
    covariance = np.cov(table, aweights=weights, bias=True)
    return log_vector(np.outer(extended, extended) + np.pad(covariance, (0, 1)), 1e-3)


def neighbourhoods(planes, side, spacing):
    rows, columns = (length - (side - 1) * spacing for length in planes.shape[1:])
    step = ceil(sqrt(rows * columns / 2000))
    windows = np.lib.stride_tricks.sliding_window_view(planes, (rows, columns), axis=(1, 2))
    return windows[:, ::spacing, ::spacing, ::step, ::step].reshape(len(planes) * side * side, -1)


def unit(table, noise):
    return table / np.sqrt(np.square(table, dtype=float).sum(axis=0) + noise)


def pooled(tables):
    mean = np.mean([table.mean(axis=1) for table in tables], axis=0)
    return np.mean([table @ table.T / table.shape[1] for table in tables], axis=0) - 0.9 * np.outer(
        mean, mean
    )


def blocks(image, mask=None):
    """Return each block of an image that has the working size already, by name."""
    values = image.astype(np.float32)
    lightness = to_grey(values) * (100 / 255)
    red, green, blue = cv2.split(to_rgb(values))
    grid = [max(side // ceil(max(lightness.shape) / 96), 1) for side in lightness.shape]
    planes = lightness, 0.45 * (red - green), 0.45 * ((red + green) / 2 - blue)
    colours = np.array([resized(plane, *grid) for plane in planes])
    return {
        "colour": _colour(image),
        "palette": _palette(colours),
        **_textures(lightness),
        **_covariances(lightness, colours, mask),
        **_layout(resized(lightness, 64, 64)),
    }


def _colour(image):
    found = []
    for plane in cv2.split(cv2.cvtColor(to_rgb(to_bytes(image[::2, ::2].copy())), cv2.COLOR_RGB2Lab)):
        values = plane.ravel().astype(float)
        shape = (stats.skew(values), stats.kurtosis(values)) if np.ptp(values) else (0, 0)
        entropy = stats.entropy(np.bincount(plane.ravel()), base=2)
        percentiles = np.sort(values)[[-(-tenths * len(values) // 10) - 1 for tenths in (1, 5, 9)]]
        found += [values.mean(), values.std(), *shape, entropy, *percentiles]
    return np.array(found)


def _palette(colours):
    tints, votes = (-40, -20, -8, 0, 8, 20, 40), []
    for plane, centres in zip(colours, (range(0, 101, 20), tints, tints), strict=True):
        votes.append(
            [np.interp(resized(plane, 48, 48).ravel(), centres, own) for own in np.eye(len(centres))]
        )
    return np.einsum("ap,bp,cp->abc", *votes) / 48**2


def _textures(lightness):
    levels = [lightness]
    for level in range(1, 7):
        size = [round(side / 2 ** (level / 2)) for side in lightness.shape[::-1]]
        if min(size) >= 12:
            levels.append(cv2.resize(blurred(levels[-1], 0.6), size))

    waves = np.cos(np.pi * np.arange(5)[:, None] * (np.arange(5) + 0.5) / 5)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    filters = (np.kron(waves, waves) * np.minimum(np.hypot(*np.indices((5, 5))).reshape(-1, 1), 3) ** 1.3)[1:]
    responses = [unit(filters @ neighbourhoods(level[None], 5, 1), 10) for level in levels]

    cells = [np.array([cv2.pyrDown(plane) for plane in compass_planes(level)]) for level in levels]
    motifs = pooled([unit(neighbourhoods(np.sqrt(each), 3, 1), 1.35) for each in cells])
    orders = symmetries(3)
    motifs = log_vector(np.mean([motifs[np.ix_(order, order)] for order in orders], axis=0), 1e-4)
    pairs = np.sort([orders[:, index] for index in np.triu_indices(72)], axis=0)
    _, kept, repeats = np.unique(
        (72 * pairs[0] + pairs[1]).min(axis=0), return_index=True, return_counts=True
    )

    unsigned = [np.array([blurred(plane, 0.6) for plane in each[:4] + each[4:]]) for each in cells]
    patterns = CLBP(points=8, radius=1, parts="CSM")
    return {
        "texture": np.mean([patterns.describe(np.rint(level * 100)) for level in levels], axis=0),
        "patches": log_vector(pooled([np.maximum(np.vstack([r, -r]), 0) for r in responses]), 1e-4),
        "motifs": motifs[kept] * np.sqrt(repeats),
        "contours": log_vector(
            pooled([unit(neighbourhoods(np.sqrt(u), 3, 2), 1.35) for u in unsigned]), 1e-4
        ),
    }


def _covariances(lightness, colours, mask):
    grid, responses, outward, around = colours.shape[1:], [], [], []
    radius, across, down = polar(*grid)
    for sigma, shrink in ((0.7, 1), (1.5, 1), (3, 2), (6, 4)):
        smooth = blurred(resized(lightness, *(side // shrink for side in lightness.shape)), sigma / shrink)
        method = cv2.INTER_NEAREST if len(smooth) > grid[0] else cv2.INTER_LINEAR
        x, y, xx, yy, xy = (
            cv2.resize(derivative(smooth, *orders, sigma / shrink), grid[::-1], interpolation=method)
            for orders in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
        )
        middle, line = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        responses += [np.hypot(x, y), middle + line, middle - line, line]
        outward.append(compressed(x * across + y * down))
        around.append(compressed(np.abs(x * down - y * across)))
    responses = np.array(responses)
    maps = np.concatenate([compressed(responses), colours / 10])
    relative = (colours[:1] - colours[0].mean(dtype=float)) / (colours[0].std(dtype=float) + 0.5)
    exposed = np.concatenate([compressed(responses / (responses[4].mean() + 0.05)), relative, maps[-2:]])
    border = np.hstack([colours[:, 0], colours[:, -1], colours[:, :, 0], colours[:, :, -1]])
    unlike = np.linalg.norm(colours - np.median(border, axis=1)[:, None, None], axis=0)
    found = {
        "filters": gaussian(exposed, np.ones(grid)),
        "centre": gaussian(np.array([*maps, 2 * radius, *outward[1:], *around[1:]]), np.exp(-2 * radius**2)),
        "foreground": gaussian(maps, (blurred(unlike, 2) ** 2 + 0.01) * np.exp(-(radius**2))),
    }
    if mask is not None:
        found["regions"] = np.array([gaussian(maps, resized_mask(mask, *grid) == code) for code in (1, 2)])
    return found


def _layout(square):
    radius, across, down = polar(64, 64)
    relative, smooth = (
        (square - square.mean(dtype=float)) / (square.std(dtype=float) + 0.5),
        blurred(square, 1),
    )
    x, y = derivative(smooth, 1, 0), derivative(smooth, 0, 1)
    edge, outward = np.hypot(x, y), x * across + y * down
    curvature = derivative(smooth, 2, 0) + derivative(smooth, 0, 2)
    maps = [
        relative,
        relative**2,
        edge,
        outward,
        abs(outward),
        outward / (edge + 0.02),
        curvature,
        abs(curvature),
    ]
    rings = np.minimum((radius * 8 / 1.2).astype(int), 7)
    profiles = np.array([[each[rings == ring].mean() for ring in range(8)] for each in maps])
    profiles[[2, 3, 4, 6, 7]] /= edge.mean() + 0.01
    profiles[1] = np.sqrt(np.maximum(profiles[1] - profiles[0] ** 2, 0))
    profiles[4] /= profiles[2] + 0.01

    shares = np.maximum(1 - np.abs((np.arange(64) + 0.5) / 8 - 0.5 - np.arange(8)[:, None]), 0)
    shares /= shares.sum(axis=1, keepdims=True)
    cells = shares @ compass_planes(blurred(square, 0.7)) @ shares.T
    energy = cells.sum(axis=0)
    return {"radial": profiles, "gradients": cells / (cv2.blur(energy, (3, 3)) + 0.2 * energy.mean() + 1e-3)}

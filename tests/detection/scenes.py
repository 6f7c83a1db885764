"""Images with known objects."""

import numpy as np


def speckled(rng, centres, radii, shape=(72, 96)):
    """Return dark ellipses of (down, across) ``radii`` in speckle, and their boxes."""
    rows, columns = np.indices(shape) + 0.5
    echo = np.full(shape, 140.0)
    for (row, column), (down, across) in zip(centres, radii, strict=True):
        echo[((rows - row) / down) ** 2 + ((columns - column) / across) ** 2 <= 1] = 45
    image = np.clip(echo * rng.gamma(16, 1 / 16, shape), 0, 255).astype(np.uint8)
    centres, radii = np.reshape(centres, (-1, 2)), np.reshape(radii, (-1, 2))
    return image, np.hstack([centres - radii, centres + radii]).astype(float)


def discs(count, seed, stretch=1.0):
    """Return images that each show one dark disc, or ellipse, and their boxes."""
    rng = np.random.default_rng(seed)
    scenes = []
    for _ in range(count):
        radii = rng.uniform(9, 13) * np.array([1 / stretch, stretch])
        scenes.append(speckled(rng, [rng.uniform(radii + 2, (72, 96) - radii - 2)], [radii]))
    return tuple(map(list, zip(*scenes, strict=True)))


def marked(hit, objects):
    """Return boxes, each on the next of a row of objects or else astray, and the objects' own boxes."""
    truth = np.array([0, 0, 10, 10]) + np.outer(np.arange(objects), [0, 20, 0, 20])
    unfound = iter(truth)
    return np.reshape([next(unfound) if found else [50, 50, 60, 60] for found in hit], (-1, 4)), truth

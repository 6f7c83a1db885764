"""Drawn fields of many nuclei, whose true labels are known."""

import cv2
import numpy as np

from morphotex.segmentation.matching import f1, match

#: Optical densities in red, green and blue.
HAEMATOXYLIN, EOSIN, DAB = np.array([(0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)])
RED_CELL, GIEMSA = np.array([(0.1, 0.35, 0.3), (0.7, 1.2, 0.2)])


def nuclei(seed, diameter=22, side=256, spacing=1.6, share=1.0):
    """Return the labels of ellipses on a shaken honeycomb. Under a ``spacing`` of 1.3, many touch."""
    random, labels, count = np.random.default_rng(seed), np.zeros((side, side), np.int32), 0
    step = spacing * diameter
    for line, y in enumerate(np.arange(0.6 * step, side - step / 2, 0.87 * step)):
        for x in np.arange((0.6 + line % 2 / 2) * step, side - step / 2, step):
            if random.random() < share:
                width, stretch = diameter * random.uniform(0.85, 1.15), random.uniform(1, 1.25)
                centre, count = (x, y) + random.uniform(-0.1, 0.1, 2) * step, count + 1
                cv2.ellipse(
                    labels, (centre, (width * stretch, width / stretch), random.uniform(0, 180)), count, -1
                )
    return labels


def filled(labels, seed=0, spread=0.3):
    """Return about 1 in each object, slightly blurred, and 0 on the ground."""
    levels = np.random.default_rng(seed).uniform(1 - spread, 1 + spread, labels.max() + 1).astype(np.float32)
    levels[0] = 0
    return cv2.GaussianBlur(levels[labels], (0, 0), 0.8)


def grain(shape, sigma, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape, np.float32), (0, 0), sigma)
    return noise / noise.std()


def fluorescence(labels, seed=0, noise=0.05, light=1.0):
    """Return floats with a ground of 20 and nuclei about 100 over it."""
    signal = filled(labels, seed) * (1 + 0.08 * grain(labels.shape, 1.5, seed))
    image = light * (20 + 100 * signal) + 100 * noise * grain(labels.shape, 0.3, seed + 1)
    return np.clip(image, 0, 255).astype(np.float32)


def bright_field(*stains, seed=0):
    """Return 8-bit RGB from (amount at each pixel, densities) pairs, by the Beer-Lambert law."""
    density = sum(amount[..., None] * colour for amount, colour in stains)
    noise = np.random.default_rng(seed).normal(0, 2.5, density.shape)
    return np.clip(240 * np.exp(-density) + noise, 0, 255).astype(np.uint8)


def section(labels, seed=0):
    stroma = np.maximum(0.35 + 0.12 * grain(labels.shape, 3, seed), 0)
    chromatin = filled(labels, seed) * (1 + 0.15 * grain(labels.shape, 1, seed))
    return bright_field((1.2 * chromatin + stroma / 2, HAEMATOXYLIN), (stroma, EOSIN), seed=seed)


def film(seed, diameter=24, white=6):
    """Return a blood film with platelets, and its white cells' nuclei. Every other one has two lobes."""
    random, cells = np.random.default_rng(seed), nuclei(seed, diameter, 14 * diameter)
    leucocytes, labels, platelets = np.zeros((3, *cells.shape), np.int32)
    for number, place in enumerate(random.permutation(9)[:white], start=1):
        x, y = (np.array(divmod(place, 3)) * 4.5 + 2.5) * diameter
        cv2.circle(leucocytes, (int(x), int(y)), round(0.85 * diameter), number, -1)
        for shift, radius in ((-0.38, 0.33), (0.38, 0.33)) if number % 2 else ((0, 0.6),):
            cv2.circle(labels, (int(x + shift * diameter), int(y)), round(radius * diameter), number, -1)
    for x, y in random.integers(0, len(cells), (12, 2)).tolist():
        cv2.circle(platelets, (x, y), diameter // 8, 1, -1)
    purple = filled(labels, seed, 0.1) * 0.7 + filled(leucocytes, seed, 0.1) * 0.3
    purple += 0.6 * filled(platelets * (leucocytes == 0), seed, 0)
    return bright_field((filled(cells * (leucocytes == 0)), RED_CELL), (purple, GIEMSA), seed=seed), labels


def f1_of(found, true):
    return f1([match(found, true).tally()])

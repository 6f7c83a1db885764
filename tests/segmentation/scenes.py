"""Drawn cells whose true masks are known."""

import cv2
import numpy as np

from tests.studies import save_image

BLUE_STAIN = np.array([(235, 235, 240), (120, 150, 210), (40, 40, 120), (60, 70, 150)])
RED_STAIN = np.array([(240, 235, 236), (220, 130, 160), (140, 30, 70), (60, 70, 150)])


def disc(centre, radius, side=96):
    rows, columns = np.ogrid[:side, :side]
    return (rows - centre[0]) ** 2 + (columns - centre[1]) ** 2 <= radius**2


def drawn(cells, nuclei, side=96):
    """Return the mask of some (centre, radius) cells and nuclei."""
    mask = np.zeros((side, side), np.uint8)
    for region, discs in ((1, cells), (2, nuclei)):
        for centre, radius in discs:
            mask[disc(centre, radius, side)] = region
    return mask


def stained(mask, stain=BLUE_STAIN, noise=4, seed=0):
    image = cv2.GaussianBlur(stain[mask].astype(np.float32), (0, 0), 0.6)
    return np.clip(image + np.random.default_rng(seed).normal(0, noise, image.shape), 0, 255).astype(np.uint8)


def one_cell(seed, side=64):
    random = np.random.default_rng(seed)
    centre = side * random.uniform(0.42, 0.58, 2)
    return drawn(
        [(centre, side * random.uniform(0.3, 0.38))], [(centre, side * random.uniform(0.1, 0.2))], side
    )


def dice(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def cell_folder(root, count=9, levels=(0, 128, 255), seed=0, stain=BLUE_STAIN):
    """Write a flat folder of NN.bmp with masks NN.png, in which each region has one of ``levels``."""
    for number in range(count):
        mask = one_cell((seed, number))
        # Specks of dust keep the drawings from looking like copies of one another.
        image = stained(mask, stain, seed=(seed, number))
        for row, column in np.random.default_rng((seed, number)).integers(0, 62, (12, 2)):
            image[row : row + 2, column : column + 2] //= 2
        save_image(root / f"{number:02}.bmp", image[..., ::-1])
        save_image(root / f"{number:02}.png", np.array(levels, np.uint8)[mask])
    return root


def ragged_labels(seed):
    """Objects that touch, have holes and loose parts, and meet themselves and the border at corners."""
    random = np.random.default_rng(seed)
    fields = cv2.GaussianBlur(random.normal(size=(19, 23, 4)), (0, 0), random.uniform(0.3, 3))
    labels = np.array([0, 3, 4, 90], np.int32)[fields.argmax(axis=2)]
    labels[random.integers(19), random.integers(23)] = 8
    return labels


def sputum_field(seed, sign=None, side=384):
    """Return the mask of a field of cells, some of which touch. ``sign`` names a rule that it is to fire."""
    random, mask = np.random.default_rng(seed), np.zeros((side, side), np.uint8)
    centres = np.empty((0, 2))
    for centre in random.uniform(30, side - 30, (side**2 // 3000, 2)):
        if (np.hypot(*(centres - centre).T) > 44).all():
            centres = np.vstack([centres, centre])
            mask[disc(centre, random.uniform(23, 27), side)] = 1
    for number, centre in enumerate(centres):
        radii, places = random.uniform(6.5, 7.5, 2), [centre + random.uniform(-4, 4, 2)]
        if sign == "size" and number % 3 == 0:
            radii *= 1.7
        if sign == "distortion" and number == 0:
            radii *= 1.7, 0.6
        if sign == "multinucleation" and number == 0:
            places = centre + np.array([(-11, 0), (7, -10), (7, 10)])
        for row, column in places:
            cv2.ellipse(mask, ((column, row), 2 * radii, random.uniform(0, 180)), 2, cv2.FILLED)
    return mask

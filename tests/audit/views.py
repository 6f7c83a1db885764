"""Other pictures of one subject, as they leak into data sets. Each function gives the views of an image."""

import cv2
import numpy as np

from tests.audit.runs import recompressed
from tests.studies import save_image


def window(image, share, angle=0.0, shift=(0.0, 0.0)):
    """Return ``share`` of each side, turned by ``angle`` degrees and moved by shares of the sides."""
    size = np.array(image.shape[1::-1])
    kept = np.round(size * share).astype(int)
    matrix = cv2.getRotationMatrix2D(tuple((size - 1) / 2 + size * shift), angle, 1)
    matrix[:, 2] -= (size - kept) / 2 + size * shift
    return cv2.warpAffine(image, matrix, kept.tolist(), borderMode=cv2.BORDER_REFLECT)


def _field(rng, image):
    """Return a smooth random surface of the image's size."""
    return cv2.resize(rng.normal(size=(4, 4)).astype(np.float32), image.shape[1::-1], interpolation=2)


def _bent(image, across, down):
    rows, columns = np.indices(image.shape[:2], np.float32)
    return cv2.remap(image, columns + across, rows + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _noisy(rng, image, noise):
    return (image + rng.normal(0, noise, image.shape)).clip(0, 255).round().astype(np.uint8)


def turned(rng, image, count=3):
    for _ in range(count):
        view = window(image, rng.uniform(0.75, 0.9), rng.uniform(-15, 15), rng.uniform(-0.04, 0.04, 2))
        yield recompressed(view, 85)


def shifted(rng, image, count=3):
    for _ in range(count):
        yield window(image, 0.75, shift=rng.uniform(-0.125, 0.125, 2))


def mirrored(rng, image, count=3):
    for number in range(count):
        view = window(image, rng.uniform(0.85, 1), rng.uniform(-5, 5))
        yield (view, view[:, ::-1], view[::-1])[number % 3].copy()


def photographed(rng, image, count=3):
    """At any angle and another distance, slightly bent, and with other light, focus and noise."""
    side = max(image.shape[:2])
    for _ in range(count):
        view = _bent(image, *(0.005 * side * _field(rng, image) for _ in "xy"))
        view = window(view, rng.uniform(0.7, 0.95), rng.uniform(0, 360), rng.uniform(-0.04, 0.04, 2))
        light = 1 + 0.05 * _field(rng, view).reshape(view.shape[:2] + (1,) * (view.ndim - 2))
        view = cv2.GaussianBlur(view, (0, 0), side * rng.uniform(0.001, 0.004))
        yield recompressed(_noisy(rng, 255 * (view / 255) ** rng.uniform(0.85, 1.2) * light, 2), 85)


def drifting(rng, image, count=12):
    """Slices: each is the one before, moved and bent a little, with part of its detail replaced."""
    side, step = max(image.shape[:2]), 0.015 * np.exp(2j * np.pi * rng.random())
    across, down, change = np.zeros((3, *image.shape[:2]), np.float32)
    grey = image.reshape(*image.shape[:2], -1).mean(axis=2, dtype=np.float32)
    detail = np.abs(grey - cv2.GaussianBlur(grey, (0, 0), side / 50))
    strength = cv2.GaussianBlur(np.minimum(detail, np.quantile(detail, 0.8)), (0, 0), side / 50)
    for _ in range(count):
        across += side * (float(step.real) + 0.004 * _field(rng, image))
        down += side * (float(step.imag) + 0.004 * _field(rng, image))
        fresh = cv2.GaussianBlur(rng.normal(size=grey.shape).astype(np.float32), (0, 0), side / 120)
        change = 0.8 * change + 0.6 * strength * fresh / fresh.std()
        view = image + change.reshape(grey.shape + (1,) * (image.ndim - 2))
        yield _noisy(rng, _bent(view, across, down), 2)


KINDS = {kind.__name__: kind for kind in (turned, shifted, mirrored, photographed, drifting)}


def write_views(folder, images, kind, seed=0, names="{token}.png"):
    """Write each image's views under an arbitrary label, and return each file's source.

    Half the sources, chosen by chance, get each label. By default the names tell nothing.
    """
    rng, sources, images = np.random.default_rng(seed), {}, list(images)
    labels = rng.permutation(np.resize(["heads", "tails"], len(images)))
    for source, image in enumerate(images):
        for view, picture in enumerate(kind(rng, image)):
            name = names.format(token=rng.bytes(6).hex(), source=source, view=view, number=len(sources) + 1)
            save_image(folder / labels[source] / name, picture)
            sources[f"{labels[source]}/{name}"] = source
    return sources

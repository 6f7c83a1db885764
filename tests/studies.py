"""Run the product's own loop without MLflow, and make small image folders to run it on."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from morphotex.workflows._prepare import running
from morphotex.workflows.reading import read, settings_for
from morphotex.workflows.train import full_study, prepare
from morphotex.workflows.workspace import Workspace


@contextmanager
def opened(data, *overrides, tune=False, workspace=None, **options):
    """Give a workspace, an extractor, the data as it was read, and the settings."""
    with TemporaryDirectory() as scratch:
        place = Workspace(workspace or scratch)
        (settings,) = settings_for(place, data, overrides, tune=tune)
        with running(place, settings, None) as extractor:
            yield place, extractor, read(place, settings, data, options), settings


def cross_validated(data, *overrides, **options):
    """Return the `Result` that `train` or `tune` would log."""
    with opened(data, *overrides, **options) as (place, extractor, dataset, settings):
        return full_study(extractor, *prepare(place, extractor, dataset, [settings]))


def texture(blur, seed, side=40):
    """Return noise whose grain grows with ``blur``."""
    noise = np.random.default_rng(seed).normal(size=(side, side))
    smooth = cv2.GaussianBlur(noise, (0, 0), blur)
    return np.clip(128 + 40 * smooth / smooth.std(), 1, 254).astype(np.uint8)


def save_image(path, image):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def texture_folder(root, classes=("coarse", "fine"), count=15, seed=0):
    """Write class folders that any texture descriptor tells apart."""
    for k, name in enumerate(classes):
        for n in range(count):
            save_image(root / name / f"image{n:03}.png", texture(2.0 / (k + 1) ** 1.5, (seed, k, n)))
    return root

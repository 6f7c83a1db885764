"""Audit and train on small folders and tables, without MLflow."""

import shlex
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from morphotex.study.audit import review
from morphotex.workflows import datasets
from morphotex.workflows.train import cross_validate, prepare
from morphotex.workflows.workspace import Workspace

QUICK = ("descriptor=lbp", "classifier=min_distance", "task.importance=none")


@contextmanager
def _opened(data, overrides, options):
    with TemporaryDirectory() as scratch:
        place = Workspace(scratch)
        (settings,) = datasets.settings_for(place, data, overrides)
        dataset = datasets.read_for_task(place, settings, data, options)
        with datasets.feature_store(place, settings, dataset, None) as store:
            yield place, store, settings


@contextmanager
def audited_store(data, *overrides, **options):
    with _opened(data, overrides, options) as (_, store, settings):
        yield datasets.audited(store, settings.recipe)[1]


def reviewed(data, *overrides, **options):
    """Return the `Result` that `train` would log, with the audit's review."""
    with _opened(data, overrides, options) as (place, store, settings):
        (prepared,) = prepare(place, store, [settings])
        return review(prepared[0], cross_validate(*prepared))


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def advice(finding):
    """Return the words that a shell would make of the options at the end of a finding."""
    return shlex.split(finding.message.rpartition(": ")[2])


def recompressed(image, quality=60):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)


def cell(rng, side=96, radius=None, noise=6):
    """Return a dark disc in the middle of a noisy field."""
    distances = np.hypot(*(np.indices((side, side)) - (side - 1) / 2))
    inside = np.clip((radius or rng.uniform(0.2, 0.3)) * side - distances, 0, 1)
    return (200 - 130 * inside + rng.normal(0, noise, inside.shape)).clip(0, 255).astype(np.uint8)

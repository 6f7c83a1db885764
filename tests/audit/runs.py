"""Small images to audit, and ways to read the findings."""

import shlex

import cv2
import numpy as np

QUICK = ("descriptor=lbp", "classifier=min_distance", "task.importance=none")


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
